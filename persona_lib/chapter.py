"""What every notebook needs: the house style, computed sentences, and a place for its outputs."""

import html
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.text import Text

from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.plots.style import use_style
from persona_lib.storage.writing import write_table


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
        """Show the current figure with a caption that says what to see, and save it at print quality."""
        for text in plt.gcf().findobj(Text):
            text.set_text(text.get_text().replace("MAP@10", f"MAP@{self.list_length}"))
        if self.figures_dir:
            Path(self.figures_dir).mkdir(parents=True, exist_ok=True)
            plt.savefig(Path(self.figures_dir, f"{self.number}_{name}.png"), dpi=300)
        display(plt.gcf(), metadata={"image/png": {"alt": name.replace("_", " ")}})
        plt.close()
        self.say(*caption)

    def record(self, name: str, table: pd.DataFrame) -> None:
        """Write a tidy table of aggregates to `results_dir`. A sweep gathers these across its runs."""
        if self.results_dir:
            write_table(table, Path(self.results_dir, f"{name}.csv"))
