import numpy as np
import pandas as pd
import pytest

from persona_lib.data.dataset import Log, build_dataset
from persona_lib.data.splits import make_folds
from persona_lib.errors import InputError
from persona_lib.findings import plan as planning
from persona_lib.findings.plan import plan_studies
from persona_lib.traits.scales import TRAITS


def people(sizes, with_traits=None, items=60, kind="likes", films=0):
    """Users with these numbers of likes. The first `with_traits` have traits, the first `films` a film."""
    pairs = [(user, (user + step) % items) for user, size in enumerate(sizes) for step in range(size)]
    rows = pd.DataFrame(pairs, columns=["user", "item"]).assign(value=5)
    logs = {"music": Log(rows, kind, (1, 5) if kind == "ratings" else None)}
    if films:
        logs["films"] = Log(pd.DataFrame({"user": range(films), "item": "a"}))
    traits = pd.DataFrame(3.0, range(len(sizes) if with_traits is None else with_traits), TRAITS)
    return build_dataset(logs, traits).select(source="films" if films else None)


def running(plan):
    return {study for study in plan.skipped if plan.runs(study)}


def test_the_papers_threshold_stands_where_it_can():
    plan = plan_studies(people([25] * 100 + [3] * 900))
    assert (plan.min_likes, plan.sizes, plan.test_users, plan.threshold_note) == (20, range(11), 100, "")
    assert running(plan) == {"verdict", "signals", "models", "interview"}


def test_it_is_lowered_no_further_than_needed_and_openly():
    plan = plan_studies(people([25] * 30 + [9] * 70 + [3] * 900))
    assert (plan.min_likes, plan.pool, plan.test_users) == (9, 4, 100)
    assert "30 have 20 and 100 have 9" in plan.threshold_note


def test_it_follows_the_users_who_have_traits():
    assert plan_studies(people([6] * 50 + [30] * 500, with_traits=50)).min_likes == 6


def test_a_small_catalogue_gets_shorter_lists():
    plan = plan_studies(people([14] * 200, items=17))
    assert (plan.n, plan.pool) == (5, 5)
    assert running(plan) == {"verdict", "signals", "models", "interview"}


def test_a_given_threshold_is_kept():
    plan = plan_studies(people([9] * 100), min_likes=12)
    assert plan.min_likes == 12 and not running(plan)


def test_ratings_and_a_second_domain_add_their_studies():
    assert all(
        map(plan_studies(people([25] * 50, kind="ratings", films=20)).runs, ["neighbours", "other domains"])
    )


@pytest.mark.parametrize(
    ("data", "study", "why"),
    [
        (people([25] * 50, with_traits=0), "verdict", "needs traits"),
        (
            people([25] * 50, with_traits=4),
            "verdict",
            "with traits and 20 likes or more, and there are fewer than 5",
        ),
        (people([1] * 500), "models", "2 likes or more, and there are 0"),
        (people([3] * 50, items=5), "interview", "needs 6 items to rank, and there are 5"),
        (people([25] * 50, films=3), "other domains", "there are fewer than 5"),
        (people([25] * 50, with_traits=0), "signals", "traits, attributes or other likes"),
        (people([25] * 50), "neighbours", "needs ratings"),
    ],
)
def test_a_skipped_study_says_why(data, study, why):
    row = plan_studies(data).table().set_index("study").loc[study]
    assert row["status"] == "skipped" and why in row["why"]


@pytest.mark.parametrize("seed", range(20))
def test_a_planned_protocol_can_always_be_split(seed):
    rng = np.random.default_rng(seed)
    data = people(np.minimum(rng.geometric(rng.uniform(0.03, 0.6), rng.integers(40, 300)), 50))
    plan = plan_studies(data, max_size=int(rng.integers(11)))
    folds = make_folds(data, 5, plan.pool, plan.min_likes)
    assert sum(len(fold.rows) for fold in folds) == plan.test_users >= 10


def test_a_job_that_cannot_fit_is_refused(tmp_path, monkeypatch):
    (limit := tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(planning, "_CONTAINER_LIMIT", limit)
    assert plan_studies(people([25] * 50)).runs("verdict")
    limit.write_text("100000000\n")
    with pytest.raises(InputError, match=r"need about .* GB for 50 users"):
        plan_studies(people([25] * 50))
