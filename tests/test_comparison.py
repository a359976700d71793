"""The comparison of a notebook with its committed outputs fails when a result has changed."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest
from nbformat.v4 import new_code_cell, new_output

from persona_lib.plots.saving import digest
from tests.nbval_plugin import agree, agree_after_a_search, compare_outputs


@pytest.mark.parametrize(
    ("committed", "computed", "passes"),
    [
        ("MAP 0.02", "MAP 0.03", False),
        ("p = 0.05", "p = 0.06", False),
        ("p = 0.049", "p = 0.050", False),
        ("0.02", "0.021", False),
        ("37% more", "38% more", False),
        ("37.4% more", "37.5% more", True),
        ("-8.0% to", "-7.9% to", True),
        ("-8.0% to", "-7.8% to", False),
        ("MAP 0.1234", "MAP 0.1235", True),
        ("MAP 0.1234", "MAP 0.1236", False),
        ("0.1234567", "0.1234589", True),
        ("0.02  -0.000", " 0.02 0.000", True),
        ("a gain of +0.012.", "a gain of −0.012.", False),
        ("1.23e-05", "1.24e-05", True),
        ("1.23e-05", "1.23e-04", False),
        ("ends at 600 likes", "ends at 601 likes", False),
        ("0.5 holds", "0.5 fails", False),
        ("0.5", "NaN", False),
        ("item_1.201", "item_1.202", False),
    ],
)
def test_the_tolerance_admits_rounding_only(committed, computed, passes):
    assert agree(committed, computed) == agree(computed, committed) == passes


def test_a_search_may_move_a_gain_by_a_point_or_so_and_no_more():
    assert agree_after_a_search("radio: +3.2%, holds", "radio: +2.4%, cannot tell")
    assert not agree_after_a_search("radio: +3.2%, holds", "radio: +1.2%, holds")
    assert not agree_after_a_search("higher by 3.2%", "lower by 3.2%")


USUAL = {"line": 0.02, "band": 0.04, "bar": 0.05, "rule": 0.06, "span": 0.07, "dot": 0.08, "cell": 0.09}
WORDS = {"name": "ours", "label": "MAP@10", "row": "jazz"}


def drawn(**changes):
    given = SimpleNamespace(**USUAL | WORDS | changes)
    figure, (left, right) = plt.subplots(1, 2)
    left.plot([0, 1, 2], [0.1, given.line, float("nan")], label=given.name)
    left.fill_between([0, 1], [0, 0], [0.1, given.band])
    left.bar([1], [given.bar])
    left.axhline(given.rule)
    left.axhspan(0, given.span)
    left.scatter([1], [given.dot])
    left.set_ylabel(given.label)
    left.legend()
    right.imshow([[0, given.cell]])
    right.set_yticks([0], [given.row])
    plt.close(figure)
    return [new_output("display_data", {"text/plain": "a figure"}, metadata={"drawn": digest(figure)})]


@pytest.mark.parametrize("part", USUAL)
def test_a_figure_may_move_by_rounding_only(part):
    assert compare_outputs(
        SimpleNamespace(cell=new_code_cell()), drawn(**{part: USUAL[part] + 1e-5}), drawn()
    )
    assert not compare_outputs(
        SimpleNamespace(cell=new_code_cell()), drawn(**{part: USUAL[part] + 0.001}), drawn()
    )


@pytest.mark.parametrize("part", WORDS)
def test_a_figures_words_may_not_change(part):
    cell = SimpleNamespace(cell=new_code_cell())
    assert not compare_outputs(cell, drawn(**{part: "another"}), drawn())
    assert "another" in "".join(cell.comparison_traceback)
