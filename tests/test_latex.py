"""The LaTeX table: its numbers, its marks, and names that stay text."""

import re

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import persona_lib as persona
from persona_lib.data.dataset import GENERATED
from persona_lib.studies.latex import escape


@pytest.fixture(scope="module")
def study():
    models = {"MF_4 & co": persona.PersonalityMF(4, 10, 1, 3), "popular": persona.MostPopular()}
    data = persona.load_dataset("synthetic", users=400)
    models["random"] = persona.RandomItems()
    return persona.cold_start_study(data, models, [0, 2, 10], metrics=["ndcg", "mpr", "coverage"], n=20)


def body(table):
    head, *rows = (
        line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if line.endswith(r"\\")
    )
    return head, np.array(rows)


def test_the_table_holds_the_summary(study):
    table = study.to_latex(digits=4, caption="50% off", label="tab:main")
    head, rows = body(table)
    assert head == ["Likes", "Model", "NDCG@20", "MPR", "Coverage@20"]
    assert rows[:3, :2].tolist() == [["0", r"MF\_4 \& co"], ["", "popular"], ["", "random"]]
    summary = study.summary().sort_values("size", kind="stable")
    for metric, cells in zip(study.settings["metrics"], rows.T[2:], strict=True):
        shown = np.array([re.findall(r"\d\.\d{4}", cell) for cell in cells], float)
        expected = [summary[metric], summary[f"{metric}_high"] - summary[metric]]
        np.testing.assert_allclose(shown.T, expected, atol=5e-5)
    assert all(part in table for part in (r"50\% off", GENERATED, r"\label{tab:main}", r"\toprule"))


def test_marks_are_holms_over_the_table_and_mind_the_direction(study):
    _, rows = body(study.to_latex(against="popular"))
    marks, p, expected = [], [], []
    for row, (size, name) in zip(rows, [(s, name) for s in study.sizes for name in study.names], strict=True):
        for cell, metric in zip(row[2:], ("ndcg", "mpr", "coverage"), strict=True):
            mark = ("ast" in cell) - ("dagger" in cell)
            if name == "popular":
                assert mark == 0
                continue
            test = stats.ttest_rel(study.curve(name, metric)[size], study.curve("popular", metric)[size])
            marks.append(mark)
            p.append(test.pvalue)
            expected.append(np.sign(test.statistic) * (-1 if metric == "mpr" else 1))
    assert marks == (expected * multipletests(p, method="holm")[0]).tolist()
    assert set(marks) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("&%$#_{}", r"\&\%\$\#\_\{\}"),
        (r"\input~^", r"\textbackslash{}input\textasciitilde{}\textasciicircum{}"),
        ("<|>", r"\textless{}\textbar{}\textgreater{}"),
        ("[1]*\n\na--b", "{[}1{]}{*} a-{}-b"),
        ("λ ≤ Σ", r"$\lambda$ $\le$ $\Sigma$"),
    ],
)
def test_names_are_escaped(name, written):
    assert escape(name) == written


def test_every_kind_of_study_has_a_table():
    data = persona.load_dataset("synthetic", users=100)
    asked = persona.elicitation_study(
        data, {"e": persona.Entropy0()}, [0], seed=[0, 1], recommender=persona.MostPopular()
    )
    table = asked.to_latex()
    assert body(table)[0] == ["Likes", "Strategy", "MAP@10 after", "HLU@10 after", "MPR after"]
    assert "2 seeds" in table and "Holm" not in table
    rated = persona.rating_study(persona.load_dataset("synthetic-ratings"), {"mean": persona.ItemMean()})
    assert body(rated.to_latex("f", sizes=[1, 5]))[1][:, 0].tolist() == ["1", "5"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "nobody"}, "Unknown model"),
        ({"sizes": [1]}, "study's sizes"),
        ({"metrics": "map"}, "Unknown metric"),
        ({"label": "a}"}, "label"),
    ],
)
def test_bad_tables_are_refused(study, options, message):
    with pytest.raises(persona.InputError, match=message):
        study.to_latex(**options)
