"""Settings that fit the data, the climb that finds them, and EASE's item attributes."""

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.data.splits import make_folds
from persona_lib.models.profiles import Profiles
from persona_lib.models.search import Climb, Ladder, Validation
from tests.builders import from_tables, random_table


@pytest.mark.parametrize("kind", [persona.PersonalityMF, persona.EASE])
def test_given_settings_are_held_and_the_dials_fit_the_same_model(kind):
    data = persona.load_dataset("synthetic", users=200)
    model = kind(regularization=7).fit(data)
    dials = model.dials
    assert dials["regularization"] == 7
    assert repr(model) == repr(kind(regularization=7))
    pd.testing.assert_frame_equal(kind(**dials).fit(data).recommend_batch(), model.recommend_batch())
    assert model.refit(data.with_likes(data.likes[::-1])).dials == dials


def test_a_climb_follows_a_ridge_and_owns_up_to_an_edge():
    def merit(at):
        return np.full(4, -10.0 * (at["x"] - at["y"]) ** 2 - abs(at["x"] - 9))

    ladders = dict.fromkeys("xy", Ladder(range(30)))
    full, short = (Climb(merit, ladders, [{"x": 2, "y": 2}], trials) for trials in (60, 1))
    assert full.settings(full.best) == {"x": 9, "y": 9}
    assert not full.edges(full.best)
    assert short.edges(short.best)


def test_ease_takes_each_artist_for_a_user_and_so_scores_an_item_without_likes():
    data = from_tables(random_table(20, 6, 0.4))
    data = data.with_item_attributes(pd.DataFrame({"artist": list("aabbcca")}, [*data.items, "new"]))
    model = persona.EASE(3, use_traits=False, item_attribute_weight=2).fit(data)
    rows = np.vstack([data.likes.toarray(), 2 * np.array([[x == a for x in "aabbcca"] for a in "abc"])])
    slopes = np.linalg.solve(rows[:, :6].T @ rows[:, :6] + 3 * np.eye(6), rows[:, :6].T @ rows[:, 6])
    scores = model.score(Profiles.of(data, np.arange(20)))[:, 6]
    np.testing.assert_allclose(scores, rows[:20, :6] @ slopes, atol=1e-4)
    assert scores.max() > 0.1


@pytest.mark.parametrize("kind", [persona.ImplicitMF, persona.PersonalityMF, persona.EASE])
def test_the_defaults_come_close_to_a_search_and_do_not_dip(kind):
    data = persona.load_dataset("synthetic", users=1000, seed=5)
    fold = make_folds(data, folds=2)[0]
    training, test = fold.training(fold.revealed(0)), Validation([fold], [1, 4, 10], 0)
    searched = persona.tune(kind(), training, 30, range(1, 11))[0]
    default, best, popular = (
        test.ap(model.fit).mean(axis=1) for model in (kind(), searched, persona.MostPopular())
    )
    assert default.mean() > 0.96 * best.mean()
    assert (default > 0.96 * popular).all()


def test_the_default_does_not_dip_on_real_artists_where_a_tiny_penalty_does(real_data):
    test = Validation(make_folds(persona.load_dataset("pers-bias-artists"))[:2], [1], 0)
    models = persona.PersonalityMF(), persona.PersonalityMF(10, 0.015, 1), persona.MostPopular()
    default, weak, popular = (test.ap(model.fit).mean() for model in models)
    assert default > popular > 1.1 * weak
