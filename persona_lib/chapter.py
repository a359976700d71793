"""What every notebook needs: the house style, computed sentences, and a place for its outputs."""

import base64
import html
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display

from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.plots.curves import OF_A_LIST
from persona_lib.plots.saving import digest, save
from persona_lib.plots.style import use_style
from persona_lib.storage.writing import atomic_path, write_table

_USUAL_LENGTH = re.compile(rf"\b({'|'.join(OF_A_LIST.values())})@{LIST_LENGTH}\b")


class Chapter:
    """The outputs of one notebook. Files are written only to folders that are given.

    Where lists are not of ten, set `list_length`, and the figures' labels follow.
    """

    def __init__(self, number: str, figures_dir: str = "", results_dir: str = "") -> None:
        self.number, self.figures_dir, self.results_dir = number, figures_dir, results_dir
        self.list_length = LIST_LENGTH
        use_style()
        pd.set_option("display.html.use_mathjax", False)  # a $ in an item's name is text
        pd.set_option("display.max_colwidth", None)

    def say(self, *sentences: str, metadata: dict[str, bool] | None = None) -> None:
        """Show a paragraph that quotes results. It is plain text: nothing in it is read as markup."""
        text = " ".join(sentence for sentence in sentences if sentence)
        paragraph = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</p>'
        display({"text/html": paragraph, "text/plain": text}, raw=True, metadata=metadata)

    def skip(self, why: str) -> None:
        """Say that a section did not run. In a report, it then takes one line."""
        self.say("Skipped.", why, metadata={"skipped": True})

    def figure(self, name: str, *caption: str) -> None:
        """Show the current figure with a caption that says what to see, and save it as PNG and PDF."""
        figure = plt.gcf()
        for label in (axis.label for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
            label.set_text(_USUAL_LENGTH.sub(rf"\1@{self.list_length}", label.get_text()))
        shown = {"text/plain": f"<Figure: {name}>"}
        picture = save(figure, Path(self.figures_dir, f"{self.number}_{name}") if self.figures_dir else None)
        shown["image/png"] = base64.b64encode(picture).decode()
        display(
            shown, raw=True, metadata={"image/png": {"alt": name.replace("_", " ")}, "drawn": digest(figure)}
        )
        plt.close(figure)
        self.say(*caption)

    def record(self, name: str, table: pd.DataFrame | str) -> None:
        """Write a tidy table of aggregates to `results_dir` as CSV, or a table's LaTeX as `name`.tex.

        A sweep gathers the CSV files across its runs.
        """
        if not self.results_dir:
            return
        if isinstance(table, str):
            with atomic_path(Path(self.results_dir, f"{name}.tex")) as draft:
                draft.write_text(table, encoding="utf-8")
        else:
            write_table(table, Path(self.results_dir, f"{name}.csv"))
