"""Each plot draws its table's numbers under the right words, and a chapter saves it."""

import base64
import io
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import persona_lib as persona
from persona_lib import plots
from persona_lib.plots import plot_real_sets, plot_worth


@pytest.fixture(autouse=True)
def own_figures():
    with plt.rc_context():
        yield
    plt.close("all")


def with_ends(table, *columns):
    """Intervals that reach 1 down and 2 up, so that no end can pass for the other."""
    ends = {name + end: table[name] + by for name in columns for end, by in (("_low", -1), ("_high", 2))}
    return table.assign(**ends)


def lines(ax):
    """The points of each line that has a name."""
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines if line.get_label()[0] != "_"}


def bands(ax):
    """The corners of each band, or the ends of each set of bars."""
    return [{tuple(point) for path in band.get_paths() for point in path.vertices} for band in ax.collections]


def around(*points):
    return {(x, y + by) for x, y in points for by in (-1, 2)}


def words(texts):
    return [text.get_text() for text in texts]


def assert_curves(ax, curves):
    assert lines(ax) == curves
    assert bands(ax) == [around(*points) for points in curves.values()]


SUMMARY = with_ends(
    pd.DataFrame({"model": list("bbaa"), "size": [0, 5, 0, 5], "map": [10, 20, 30, 40], "hlu": [4, 3, 2, 1]}),
    "map",
    "hlu",
)
MAP = {"b": [[0, 10], [5, 20]], "a": [[0, 30], [5, 40]]}
RATIOS = with_ends(pd.DataFrame({"ratio": [3, 5]}, index=[0, 7]), "ratio")


def test_curves_are_those_of_the_chosen_metric():
    assert_curves(plots.plot_curves(SUMMARY), MAP)
    ax = plots.plot_curves(SUMMARY, "hlu")
    assert_curves(ax, {"b": [[0, 4], [5, 3]], "a": [[0, 2], [5, 1]]})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Likes known", "Half-life utility")
    assert words(ax.get_legend().get_texts()) == ["b", "a"]
    with pytest.raises(persona.InputError, match=r"'ndcg'.*hlu"):
        plots.plot_curves(SUMMARY, "ndcg")


@pytest.mark.parametrize(
    ("metric", "label"),
    [
        ("ndcg", "NDCG@20"),
        ("recall", "Recall@20"),
        ("precision", "Precision@20"),
        ("mrr", "MRR@20"),
        ("coverage", "Coverage@20"),
        ("map_gain", "Gain in MAP@20 from the questions"),
        (r"$\my{n}$ score", r"$\my{n}$ score"),
    ],
)
def test_a_label_names_the_metric_and_the_list_length(metric, label):
    summary, ratios = with_ends(SUMMARY.assign(**{metric: 1}), metric), RATIOS.copy()
    told = plots.plot_curves(summary, metric, n=20), plots.plot_gains({"a": ratios}, "b", metric=metric, n=20)
    summary.attrs, ratios.attrs = {"n": 20}, {"n": 20, "metric": metric}
    for curves, gains in (told, (plots.plot_curves(summary, metric), plots.plot_gains({"a": ratios}, "b"))):
        assert (curves.get_ylabel(), gains.get_ylabel()) == (label, f"{label} relative to b")
    curves.yaxis.label.get_window_extent()  # as TeX, the user's name would fail here


def test_gains_are_ratios_less_one_in_per_cent():
    ax = plots.plot_gains({"ours": RATIOS}, "theirs")
    assert_curves(ax, {"ours": [[0, 2], [7, 4]]})
    assert ax.get_ylabel() == "MAP@10 relative to theirs" and ax.yaxis.get_major_formatter()(2) == "200%"


def test_pairs_have_a_row_for_each_target():
    one = with_ends(SUMMARY.assign(map=SUMMARY["hlu"]), "map").assign(source="tv", target="music")
    panels = plots.plot_pairs(pd.concat([one, SUMMARY.assign(source="music", target="books")]))
    assert [[ax.get_title() for ax in row] for row in panels] == [["music → books"], ["tv → music"]]
    assert_curves(panels[0, 0], MAP)
    assert lines(panels[1, 0])["a"] == [[0, 2], [5, 1]]


def test_the_other_curves_take_their_own_columns():
    assert_curves(plots.plot_by_shared(SUMMARY.rename(columns={"size": "shared"})), MAP)
    ax = plots.plot_stages(SUMMARY.rename(columns={"size": "stage"}), ["a"], "map")
    assert_curves(ax, {"a": MAP["a"]})
    plans = with_ends(pd.DataFrame({"plan": ["items", "mine"], "questions": [1, 2], "gain": [5, 6]}), "gain")
    assert_curves(plots.plot_plans(plans), {"Items only": [[1, 5]], "mine": [[2, 6]]})
    ax = plots.plot_knob(pd.DataFrame({"mean": [5], "low": [4], "high": [7]}, index=[3]), "across", "up")
    assert_curves(ax, {"Personality MF": [[3, 5]]})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("across", "up")


def dots(ax):
    return [line for line in ax.lines if line.get_linestyle() == "None"]


def test_rows_put_each_estimate_beside_its_name():
    marked = plots.plot_rows(RATIOS - 1, "ratio", "Gain", marked=[True, False])
    for ax in (marked, plots.plot_ratios(RATIOS, "Gain"), plots.plot_estimates(RATIOS - 1, "ratio", "Gain")):
        assert [dot.get_xydata().tolist() for dot in dots(ax)] == [[[2, 0]], [[4, 1]]]
        assert bands(ax) == [{(1, 0), (4, 0)}, {(3, 1), (6, 1)}]
        assert words(ax.get_yticklabels()) == ["0", "7"] and ax.get_xlabel() == "Gain"
    assert [dot.get_markerfacecolor() == "white" for dot in dots(marked)] == [False, True]


def test_bars_are_the_scores_under_the_items_names():
    data = SimpleNamespace(item_name=str.upper)
    ax = plots.plot_list(pd.DataFrame({"item": ["x", "y"], "score": [3, 1]}), data, "Ann")
    assert [bar.get_width() for bar in ax.patches] == [3, 1] and ax.yaxis_inverted()
    assert words(ax.get_yticklabels()) == ["X", "Y"] and ax.get_title() == "Ann"
    reasons = pd.DataFrame({"kind": ["trait", "like"], "reason": ["openness", "x"], "contribution": [2, -1]})
    ax = plots.plot_reasons(reasons, data, "Why")
    assert [bar.get_width() for bar in ax.patches] == [2, -1]
    assert words(ax.get_yticklabels()) == ["openness", "like: X"]
    assert ax.patches[0].get_facecolor() != ax.patches[1].get_facecolor()


def test_pictures_of_data_count_it():
    ax = plots.plot_long_tail([2, 0, 9, 4], "item", mark=3)
    assert ax.lines[0].get_xydata().tolist() == [[1, 9], [2, 4], [3, 2]] and lines(ax)["3 likes"][0][1] == 3
    panels = plots.plot_traits(pd.DataFrame({"openness": [1, 1, 3, 5], "other": [2, 2, 2, np.nan]}))
    bars = [
        {round(bar.get_x(), 2): bar.get_height() for bar in ax.patches if bar.get_height()} for ax in panels
    ]
    assert bars == [{1: 0.5, 3: 0.25, 5: 0.25}, {2: 1}] and panels[0].get_xlabel() == "Openness"
    names = [trait[:3] + level for trait in persona.TRAITS for level in "12"]
    ax = plots.plot_levels(pd.DataFrame([[1, 0] * 5, [0, 1] + [1, 0] * 4], columns=names), "Two levels")
    assert ax.images[0].get_array().tolist() == [[0.5, 0.5]] + [[1, 0]] * 4
    assert words(ax.texts) == ["50%", "50%"] + ["100%", "0%"] * 4
    assert words(ax.get_yticklabels()) == ["ope", "con", "ext", "agr", "neu"]


TESTS = pd.DataFrame({"stage": [1, 2], "difference": [-4, 3], "low": [-5, 2], "high": [-2, 5], "p": [0, 0.5]})


def test_the_boundary_is_drawn_with_its_tests_margin_and_interval():
    boundary = SimpleNamespace(tests=TESTS, margin=0.25, stage=2, interval=(1, 4))
    ax = plots.plot_boundary(boundary, "ours", SimpleNamespace(stage=7))
    assert lines(ax) == {
        "ours": [[1, -4], [2, 3]],
        "Boundary": [[2, 0], [2, 1]],
        "Published test": [[7, 0], [7, 1]],
    }
    assert bands(ax) == [around((1, -4), (2, 3))]
    margin, interval = (patch.get_bbox() for patch in ax.patches)
    assert (margin.y0, margin.y1, interval.x0, interval.x1) == (-0.25, 0.25, 1, 4)
    ax = plots.plot_p_values(TESTS)
    assert lines(ax) == {
        "Higher mean": [[2, 0.5]],
        "Lower mean": [[1, 1e-8]],
        "p = 0.05": [[0, 0.05], [1, 0.05]],
    }
    assert ax.get_ylabel() == "p-value (floor at 1e-08)"


def test_differences_and_choices_reach_as_far_as_their_intervals():
    tests = TESTS.assign(
        low=[-6, 1], verdict=["worse", "better"], rival=["Ours", "Theirs"], choice=["k", "m"]
    )
    ax = plots.plot_differences(tests, 0.1)
    assert [(bar.get_label(), bar[0].get_xydata().tolist()) for bar in ax.containers] == [
        ("Worse", [[1, -4]]),
        ("Better", [[2, 3]]),
    ]
    assert bands(ax) == [{(1, -6), (1, -2)}, {(2, 1), (2, 5)}]
    ax = plots.plot_choices(tests, "Theirs")
    assert ax.lines[0].get_xydata().tolist() == [[3, 0]] and bands(ax) == [{(1, 0), (5, 0)}]
    assert words(ax.get_yticklabels()) == ["m"] and ax.get_title() == "Over theirs"


def test_calibration_and_shuffles_show_the_truth_among_the_runs():
    runs = {"shape": ["flat", "steep"], "method": "paper", "users": 50, "truth": [1, 6], "stage": [2, 9]}
    ax = plots.plot_calibration(with_ends(pd.DataFrame(runs), "stage").assign(median_stage=[2, 9]), "steep")
    assert lines(ax) == {"Truth": [[0, 6], [1, 6]], "Published test": [[50, 9]]}
    assert bands(ax) == [around((50, 9))]
    ax = plots.plot_shuffles(SimpleNamespace(shuffled=[0, 0, 15], real=20))
    assert {bar.get_x(): bar.get_height() for bar in ax.patches if bar.get_height()} == {0: 2, 14: 1}
    assert lines(ax)["Real traits"][0][0] == 20


def test_a_chapter_saves_a_png_and_a_reproducible_pdf_with_its_fonts(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr("persona_lib.chapter.display", lambda data, **_: shown.append(data))
    for folder in ("first", "second"):
        chapter = persona.Chapter("01", str(tmp_path / folder))
        chapter.list_length = 20
        ax = plots.plot_curves(SUMMARY.assign(model="MAP@10 of mine"))
        chapter.figure("a.b", "A caption.")
        assert (ax.get_ylabel(), words(ax.get_legend().get_texts())) == ("MAP@20", ["MAP@10 of mine"])
    pdf = (tmp_path / "first/01_a.b.pdf").read_bytes()
    assert pdf == (tmp_path / "second/01_a.b.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"CreationDate" not in pdf
    with Image.open(tmp_path / "first/01_a.b.png") as printed:
        assert printed.size == (2100, 1200) and round(printed.info["dpi"][0]) == 300
    assert Image.open(io.BytesIO(base64.b64decode(shown[0]["image/png"]))).size == (700, 400)


def test_a_chapter_records_text_as_latex(tmp_path):
    chapter = persona.Chapter("01", results_dir=str(tmp_path / "results"))
    chapter.record("scores", "λ & 1 \\\\")
    chapter.record("scores", pd.DataFrame({"a": [1]}))
    written = {path.name: path.read_text("utf-8") for path in tmp_path.glob("results/*")}
    assert written == {"scores.tex": "λ & 1 \\\\", "scores.csv": "a\n1\n"}


def test_worth_is_drawn_where_the_table_says_with_ticks_that_differ():
    columns = [gain + end for gain in ("alone", "on_top") for end in ("", "_low", "_high")]
    rows = [[0.004, 0.001, 0.007, 0.002, -0.001, 0.005], [0.01, -np.inf, np.inf, 0.008, 0.006, 0.012]]
    ax = plot_worth(pd.DataFrame(rows, columns=columns).assign(signal=["traits", "age"]))
    ax.figure.canvas.draw()
    dots = [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == "None"]
    bars = [tuple(bar.get_segments()[0][:, 0]) for bar in ax.collections]
    assert dots == [0.004, 0.002, 0.01, 0.008]
    assert bars == [(0.001, 0.007), (-0.001, 0.005), (0.006, 0.012)]
    assert [list(line.get_ydata()) for line in ax.lines].count([0.85, 0.85]) == 1  # the one with no ends
    assert [label.get_text() for label in ax.get_yticklabels()] == ["all traits", "age"]
    ticks = [label.get_text() for label in ax.get_xticklabels()]
    assert len(set(ticks)) == len(ticks) and "0%" in ticks


def test_real_sets_are_drawn_under_their_kind_of_traits_and_unknown_gains_are_left_out():
    rows = [["asked", "a", 1200, 0.1, 0.02, 0.3], ["inferred", "b", 9, 0.4, np.nan, np.nan]]
    table = pd.DataFrame(rows, columns=["traits", "dataset", "users", "alone", "on_top", "attributes"])
    for name in table.columns[3:]:
        table[f"{name}_low"], table[f"{name}_high"] = table[name] / 2, table[name] * 2
    ax = plot_real_sets(table)
    bars = [tuple(bar.get_segments()[0][:, 0]) for bar in ax.collections]
    assert bars == [(0.05, 0.2), (0.01, 0.04), (0.15, 0.6), (0.2, 0.8)]
    assert [text.get_text() for text in ax.texts] == [
        "asked",
        "+10.0%",
        "+2.0%",
        "+30.0%",
        "inferred",
        "+40.0%",
    ]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a (1,200)", "b (9)"]
    assert len(ax.get_legend().get_texts()) == 3
