"""The generator has the shape and the knobs that it claims."""

import numpy as np
import pytest
from scipy import stats

import persona_lib as persona
from persona_lib.data.matrices import column_sizes, row_sizes
from persona_lib.datasets.published import TABLE_1


def genre_shares(data, domain):
    """Each user's share of likes by genre, with the genres in the generator's own order."""
    catalogue = data.domains[domain]
    genres = catalogue.names.str.rsplit(n=1).str[0].str.get_dummies().to_numpy()
    counts = catalogue.likes @ genres
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def strongest_correlation(first, second):
    return np.abs(np.corrcoef(first.T, second.T)[: first.shape[1], first.shape[1] :]).max()


def test_synthetic_paper_matches_table_1():
    np.testing.assert_allclose(persona.load_dataset("synthetic-paper").describe(), TABLE_1, rtol=0.1)


def test_tails_are_long_and_ids_say_nothing():
    data = persona.load_dataset("synthetic")
    popularity, activity = column_sizes(data.likes), row_sizes(data.likes)
    assert np.sort(popularity)[-60:].sum() > 0.3 * popularity.sum()
    assert stats.skew(activity) > 1.5
    assert stats.spearmanr(popularity, np.arange(600)).pvalue > 0.01
    assert data.traits.std().between(0.55, 0.85).all()


@pytest.mark.parametrize(("effect", "least", "most"), [(0, 0, 0.07), (1, 0.2, 1)])
def test_effect_ties_taste_to_traits(effect, least, most):
    data = persona.load_dataset("synthetic", effect=effect)
    assert least < strongest_correlation(data.scores, genre_shares(data, "music")) < most


@pytest.mark.parametrize(("shared", "least", "most"), [(0, 0, 0.08), (1, 0.5, 1)])
def test_shared_ties_the_domains_together(shared, least, most):
    data = persona.load_dataset("synthetic", effect=0, shared=shared)
    assert least < strongest_correlation(genre_shares(data, "movies"), genre_shares(data, "music")) < most


def test_a_seed_gives_one_dataset():
    first, again, other = (persona.load_dataset("synthetic", users=50, seed=s).to_frame() for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    "options", [{"effect": -1}, {"shared": 2}, {"users": 10**9}, {"efect": 1}, {"target": "tv"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(persona.InputError):
        persona.load_dataset("synthetic", **options)


def test_a_saved_dataset_loads_like_a_named_one(tmp_path):
    data = persona.load_dataset("synthetic", users=50)
    data.save(tmp_path / "mine.npz")
    again = persona.load_dataset(str(tmp_path / "mine.npz"), "books", "music", seed=3, users=None)
    assert again.to_frame().equals(data.to_frame("books")) and again.sources == ("music",)
    with pytest.raises(persona.InputError, match="option for"):
        persona.load_dataset(tmp_path / "mine.npz", users=10)
    persona.MostPopular().fit(data).save(tmp_path / "model.npz")
    with pytest.raises(persona.InputError, match="holds a MostPopular"):
        persona.load_dataset(tmp_path / "model.npz")
