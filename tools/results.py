"""Keep docs/results.csv, and write the pages that quote it from the templates beside this file.

python tools/results.py             rewrite docs/results.md and the README's findings
python tools/results.py FILE.csv    first take in the headlines that chapter 09 recorded
"""

import re
import sys
from pathlib import Path

import jinja2
import pandas as pd
from filelock import FileLock

ROOT = Path(__file__).resolve().parents[1]
TABLE = ROOT / "docs" / "results.csv"
COLUMNS = ["source", "data", "what", "value", "low", "high", "first", "second"]
FINDINGS = re.compile(r"(?s)(?<=<!-- From docs/results.csv, by tools/results.py -->\n).*?(?=<!-- end -->)")


def update(source, rows):
    """Replace what this source last said about these rows' data."""
    (ROOT / "build").mkdir(exist_ok=True)
    with FileLock(ROOT / "build" / "results.lock"):
        old = pd.read_csv(TABLE) if TABLE.exists() else pd.DataFrame(columns=COLUMNS)
        old = old[(old["source"] != source) | ~old["data"].isin(rows["data"])]
        table = pd.concat([old, rows.assign(source=source).reindex(columns=COLUMNS)])
        table = table.astype(dict.fromkeys(COLUMNS[3:], float)).sort_values(COLUMNS[:2], kind="stable")
        table.to_csv(TABLE, index=False, float_format="%.5g", lineterminator="\n")


def pages():
    """Each page's path, with the text that it should have."""
    table = pd.read_csv(TABLE).set_index(["data", "what"])
    filters = {
        "times": times,
        "change": lambda row: "{} ({} to {})".format(*map(percent, row[COLUMNS[3:6]])),
        "percent": percent,
        "span": lambda rows: f"{percent(rows['value'].min())} to {percent(rows['value'].max())}",
    }
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("pages"))
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters |= filters

    def best_rival(data):
        rows = table.loc[data].filter(regex=r"^over .*, likes$", axis=0)
        return rows.loc[rows["value"].idxmin()]

    templates.globals |= {
        "at": lambda data, what: table.loc[(data, what)],
        "best_rival": best_rival,
        "best_rivals": lambda sets: pd.DataFrame(map(best_rival, sets)),
        "has": lambda data, what: (data, what) in table.index,
        "every": lambda what: table.xs(what, level="what"),
    }
    readme, findings = ROOT / "README.md", templates.get_template("findings.md").render()
    return {
        readme: FINDINGS.sub(lambda _: findings, readme.read_text("utf-8")),
        ROOT / "docs" / "results.md": templates.get_template("results.md").render(),
    }


def times(row, digits=2):
    value, low, high = (f"{row[name]:.{digits}f}" for name in COLUMNS[3:6])
    return f"{value} (unbounded)" if high == "inf" else f"{value} ({low}–{high})"


def percent(ratio):
    return f"{ratio - 1:+z.1%}".replace("-", "−")


def write_pages():
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    for recorded in sys.argv[1:]:
        update("chapter 09", pd.read_csv(recorded))
    write_pages()
