"""A table of results as LaTeX. It needs the package booktabs, and no other."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from persona_lib.errors import InputError

_BETTER, _WORSE = r"$^{\ast}$", r"$^{\dagger}$"
_AT_N = {"map": "MAP", "hlu": "HLU", "ndcg": "NDCG", "recall": "Recall", "precision": "Precision"}
_AT_N |= {"mrr": "MRR", "coverage": "Coverage"}
_HEADS = {"mpr": "MPR", "average_popularity": "Popularity", "spread": "Spread", "size": "Likes"}
_HEADS |= {"likes_elicited": "Likes elicited", "f": "F"}

_ESCAPES = {char: "\\" + char for char in "&%$#_{}"}
# A bracket or star at the start of a row would be read as part of the line break before it.
_ESCAPES |= {char: "{" + char + "}" for char in "[]*`"} | {'"': "''", "−": "$-$"}
_WORDS = "backslash asciitilde asciicircum less greater bar"
_ESCAPES |= {char: rf"\text{word}{{}}" for char, word in zip("\\~^<>|", _WORDS.split(), strict=True)}
# pdfLaTeX reads accented Latin letters as they are, but not the symbols in names such as "λ = 10".
_ESCAPES |= {"≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$", "∞": r"$\infty$"}
_ESCAPES |= {
    letter: "$\\" + (str.title if letter.isupper() else str.lower)(name.replace("LAMDA", "LAMBDA")) + "$"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in unicodedata.name(letter).split()[-1:]
}


def escape(text: str) -> str:
    """Text that LaTeX prints as it stands, on one line."""
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(str.maketrans(_ESCAPES)))


def booktabs(
    table: pd.DataFrame,
    against: str | None,
    n: int | None,
    digits: int | None,
    notes: Iterable[str],
    label: str,
) -> str:
    """`table` is indexed by size, method and metric. Its `lead` over `against` is zero unless significant."""
    if not re.fullmatch(r"[A-Za-z0-9:_./-]*", label):
        raise InputError(
            f"label may hold letters, digits and : _ . / - only, as 'tab:main' does, not {label!r}."
        )
    columns = {str(metric): _cells(rows, digits) for metric, rows in table.groupby("metric", sort=False)}
    cells = pd.concat({name: column.droplevel("metric") for name, column in columns.items()}, axis=1)
    heads = [_HEADS.get(name, name.title()) for name in cells.index.names] + [
        _head(name, n) for name in cells
    ]
    lines = [r"\toprule", " & ".join(map(escape, heads)) + r" \\"]
    for size, rows in cells.groupby(level=0, sort=False):
        lines.append(r"\midrule")
        for place, ((_, name), *values) in enumerate(rows.itertuples()):
            lines.append(" & ".join(["" if place else str(size), escape(name), *values]) + r" \\")
    caption = [*map(escape, filter(None, notes)), r"Means with 95\% intervals."]
    if against is not None:
        caption.append(
            f"{_BETTER}Better and {_WORSE}worse than {escape(against)} "
            "(paired $t$-tests, $p < 0.05$ after Holm's correction over the table)."
        )
    opening = [r"\begin{table}", r"\centering\small", r"\caption{" + " ".join(caption) + "}"]
    opening += [rf"\label{{{label}}}"] * bool(label) + [rf"\begin{{tabular}}{{rl{'r' * len(columns)}}}"]
    return "\n".join([*opening, *lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _head(metric: str, n: int | None) -> str:
    name, stage = re.findall("(?s)(.*?)(_before$|_after$|_gain$|$)", metric)[0]
    if name in _AT_N:
        return _AT_N[name] + (f"@{n}" if n else "") + stage.replace("_", " ")
    return _HEADS[name] + stage.replace("_", " ") if name in _HEADS else metric


def _cells(rows: pd.DataFrame, digits: int | None) -> pd.Series:
    """One metric's cells. By default they show three figures of the largest mean, and one of an interval."""
    reach = (rows["high"] - rows["low"]) / 2
    if digits is None:
        steps = np.array([rows["mean"].abs().max() / 100, reach[reach > 1e-9].median()])
        digits = int(np.clip(-np.floor(np.log10(steps[steps > 0].min(initial=1))), 0, 6))

    def cell(mean: float, reach: float, lead: float) -> str:
        interval = rf" \pm {reach:.{digits}f}" if np.isfinite(reach) else ""
        # A mark takes no width, so that the numbers stay in line.
        mark = rf"\rlap{{{_BETTER if lead > 0 else _WORSE}}}" if abs(lead) > 0 else ""
        return f"${mean:z.{digits}f}{interval}${mark}" if np.isfinite(mean) else "--"

    return pd.Series(map(cell, rows["mean"], reach, rows["lead"]), rows.index)
