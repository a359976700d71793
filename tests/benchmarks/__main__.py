"""Print the tables of docs/speed.md: `make bench`, or `make bench ARGS="fits lists"` for some of them."""

import argparse
import os

os.environ["TQDM_DISABLE"] = "1"

from persona_lib.threads import THREADS
from tests.benchmarks.against_peers import cross_domain, fits, lists
from tests.benchmarks.on_its_own import limits, newcomer, scale, start_up
from tests.benchmarks.waits import beside_the_release, defaults, growth, long_tail
from tests.benchmarks.whole_study import studies

SECTIONS = {run.__name__: run for run in (beside_the_release, long_tail, defaults, growth)}
SECTIONS |= {
    run.__name__: run for run in (fits, cross_domain, studies, lists, newcomer, start_up, scale, limits)
}


def markdown(table):
    def cell(value):
        return str(value) if not isinstance(value, float) else "" if value != value else f"{value:.3g}"

    lines = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
wanted = parser.parse_args().sections or SECTIONS
if unknown := set(wanted) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")
print(f"Threads: {THREADS}")
for name in wanted:
    for title, table in SECTIONS[name]():
        print(f"\n### {title}\n\n{markdown(table)}", flush=True)
