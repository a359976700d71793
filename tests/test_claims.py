"""Verdicts on claims, and results in words, where the answer is known."""

import re
from dataclasses import replace

import nbformat
import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.data import matrices
from persona_lib.findings import paper_claims
from persona_lib.findings.claims import Claim, judge
from persona_lib.findings.wording import gain, standing
from persona_lib.shipping import ROOT, chapters
from persona_lib.studies.lineups import pair_studies, paper_models

HELD = {"factors": 10, "regularization": 20, "alpha": 1}


@pytest.mark.parametrize(
    ("change", "noise", "verdicts"),
    [
        (0.2, 0.1, ["holds", "fails", "fails"]),
        (-0.2, 0.1, ["fails", "holds", "fails"]),
        (0.0, 0.01, ["fails", "fails", "holds"]),
        (0.01, 1.0, ["cannot tell"] * 3),
    ],
)
def test_verdicts_follow_the_interval(change, noise, verdicts):
    first = 1 + change + noise * np.resize([1, -1], 100)
    claims = [
        Claim("t", "c", "p", direction, first, np.ones(100)) for direction in ("higher", "lower", "same")
    ]
    table = judge(claims)
    assert table["verdict"].tolist() == verdicts
    assert table["change"].tolist() == pytest.approx([change] * 3)


@pytest.mark.parametrize(("effect", "holds"), [(1, True), (0, False)])
def test_the_papers_main_claim_holds_only_with_an_effect(effect, holds):
    study = persona.cold_start_study(
        persona.load_dataset("synthetic", effect=effect), paper_models(), [0, 1], control=True
    )
    table = judge(paper_claims.factorisation_claims(study, "music")).set_index("claim")
    assert (table.loc["No likes: real traits beat shuffled ones", "verdict"] == "holds") == holds
    # The paper words this range of its Table 2 as 9.5% to 20% less popular.
    assert table.loc["No likes: its items are less popular than the baseline's", "paper"] == "-20% to -9%"


def test_a_study_tests_only_the_claims_about_its_sizes():
    data = persona.load_dataset("synthetic", users=150)
    for size, start in (0, "No likes"), (2, "With likes"):
        study = persona.cold_start_study(data, paper_models(**HELD), [size], control=True)
        claims = paper_claims.factorisation_claims(study, "music")
        assert {claim.statement.split(":")[0] for claim in claims} == {start}


def test_results_in_words():
    tests = pd.DataFrame({"difference": [1, -1, -1, 1, 1], "p_holm": [0.01, 0.01, 0.04, 0.3, 0.01]})
    assert standing(tests) == "higher at sizes 0, 4; lower at sizes 1–2; not clearly different at size 3"
    assert (
        gain(pd.Series({"ratio": 1.2, "ratio_low": 0.9, "ratio_high": 1.5}))
        == "+20.0% (95% interval -10.0% to +50.0%)"
    )


def test_every_ordered_pair_of_domains_is_studied_as_if_alone():
    data = persona.load_dataset("synthetic", users=150)
    studies = pair_studies(data, sizes=[0], **HELD)
    assert len(studies) == 6
    pair = data.select("books", "music").with_users(data.has("music"))
    direct = persona.cold_start_study(pair, {"m": persona.CrossDomainMF(**HELD)}, [0])
    pd.testing.assert_frame_equal(studies["music", "books"].curve("Cross-domain"), direct.curve("m"))
    with pytest.raises(persona.InputError, match="same data"):
        direct.join(studies["books", "music"])


def test_traits_get_no_credit_for_people_who_were_not_asked_about_the_source():
    """With no effect, traits could beat Eq. 8 only by giving those people something like the popular list."""
    data = persona.load_dataset("synthetic", effect=0)
    asked = matrices.keep_rows(data.domains["movies"].matrix, np.arange(len(data.users)) % 2 == 0)
    data = replace(
        data, domains={"music": data.domain, "movies": replace(data.domains["movies"], matrix=asked)}
    )
    studies = pair_studies(data, "music", [0], study={"pool": 2, "min_likes": 8}, **HELD)
    study = studies["movies", "music"]
    assert set(study.users) == set(data.users[data.has("movies") & (matrices.row_sizes(data.likes) >= 8)])
    table = judge(paper_claims.cross_domain_claims(studies, "t")).set_index("claim")
    assert table.loc["movies → music: personality adds to source likes", "change"] < 0.1


def test_tuning_takes_a_grid_and_validation_users_as_light_as_the_test_users():
    data, hidden = persona.load_dataset("synthetic"), []
    sizes = matrices.row_sizes(data.likes)

    class Spy(persona.ImplicitMF):
        def learn(self, data):
            hidden.extend(sizes[(matrices.row_sizes(data.likes) == 0) & (sizes > 0)])
            super().learn(data)

    options = {"trials": 1, "space": {"factors": [3]}, "pool": 2, "min_likes": 5, "validation_users": 50}
    study = persona.cold_start_study(data, {"m": Spy(iterations=1)}, [0], **options)
    assert all("factors=3," in model for model in study.settings["models"]["m"])
    # Each test user is hidden from two fits. Any further hiding is of validation users.
    assert (np.array(hidden) == 5).sum() > 2 * (sizes == 5).sum()


def test_the_table_of_results_agrees_with_chapter_09():
    table = pd.read_csv(ROOT / "docs" / "results.csv")
    rows = table[table["what"].isin(["traits over shuffled", "neighbours"])]
    cells = nbformat.read(chapters()["09_replication"], as_version=4).cells
    summary = cells[[cell.source for cell in cells].index("## What we found") :]
    said = " ".join(output.data["text/plain"] for cell in summary for output in cell.get("outputs", []))
    computed = np.array(re.findall(r"([-+]\d+\.\d)%", said), float)
    assert len(rows) == 6
    assert all(np.abs(computed - 100 * (ratio - 1)).min() < 0.06 for ratio in rows["value"])
