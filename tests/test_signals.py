"""Attributes and traits of any name, through every model, the controls and saving."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.data.dataset import build_dataset
from persona_lib.models.signals import AttributeLevels
from tests.builders import from_tables, likes_log, random_table

USERS = 600
HELD = {"trait_trust": 1, "attribute_trust": 1, "source_trust": 1, "boldness": 1, "lean": 1}
MODELS = {
    "factorisation": persona.PersonalityMF(regularization=5, use_attributes=True),
    "algorithm 1": persona.PersonalityMF(12, 5, iterations=4, solver="algorithm1", use_attributes=True),
    "ease": persona.EASE(10, trait_weight=1, attribute_weight=1),
    "persona": persona.PersonaRecommender(**HELD),
}


def people(traits=persona.TRAITS):
    """Items 0 to 3 are liked for one signal each: age, a region, a date and the first trait."""
    rng, ids = np.random.default_rng(0), [f"u{user:04}" for user in range(USERS)]
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1460, USERS), unit="D")
    attributes = pd.DataFrame(
        {"age": rng.integers(18, 80, USERS), "region": rng.choice(["north", "south", "east"], USERS)}, ids
    ).assign(joined=joined)
    scores = pd.DataFrame(rng.uniform(1, 5, (USERS, len(traits))), ids, traits)
    table = random_table(USERS, 12, 0.3)
    table[:, 0], table[:, 1] = attributes["age"] > 50, attributes["region"] == "south"
    table[:, 2], table[:, 3] = joined.year < 2022, scores.iloc[:, 0] > 3
    gaps = attributes.mask(rng.random(attributes.shape) < 0.1)
    return build_dataset({"things": likes_log(table)}, scores, attributes=gaps)


def score(model, item, **known):
    return model.recommend(n=12, **known).set_index("item")["score"][f"i{item:04}"]


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param].clone().fit(people())


@pytest.mark.parametrize(
    ("item", "name", "likes_it", "does_not"),
    [
        (0, "age", 70, 25),
        (1, "region", "south", "east"),
        (2, "joined", "2020-06-01", pd.Timestamp("2023-06")),
    ],
)
def test_each_kind_of_attribute_moves_its_own_item(model, item, name, likes_it, does_not):
    moves = [
        score(model, other, attributes={name: likes_it}) - score(model, other, attributes={name: does_not})
        for other in range(12)
    ]
    assert np.argmax(moves) == item and moves[item] > 0.3


def test_a_batch_and_a_saved_model_give_a_person_the_same_scores(model, tmp_path):
    known = {"age": 61, "region": " South", "joined": None}
    expected = model.recommend(attributes=known)
    table = pd.DataFrame([known | {"user": "a"}, {"user": "b", "region": "north"}])
    batch = model.recommend_batch(attributes=table).query("user == 'a'")
    np.testing.assert_allclose(batch["score"], expected["score"], atol=1e-5)
    for newcomers_only in (False, True):
        model.save(tmp_path / "model", newcomers_only)
        pd.testing.assert_frame_equal(persona.load(tmp_path / "model").recommend(attributes=known), expected)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"agee": 30}, "Did you mean 'age'"),
        ({"age": "old"}, "must be a number"),
        ({"age": np.inf}, "must be a number"),
        ({"region": "west"}, "one of 'east', 'north', 'south'"),
        ({"joined": "01/02/2021"}, "a date such as"),
        ([30], "must map"),
    ],
)
def test_a_bad_attribute_names_its_cause(model, attributes, message):
    with pytest.raises(persona.InputError, match=message):
        model.recommend(attributes=attributes)


def test_the_papers_model_keeps_its_25_attributes_unless_asked():
    data = people()
    papers = [f"{trait[:3]}{level}" for trait in persona.TRAITS for level in range(1, 6)]
    assert list(persona.PersonalityMF().fit(data).attribute_factors.index) == papers
    names = list(persona.PersonalityMF(use_attributes=True).fit(data).attribute_factors.index)
    assert names[:25] == papers and "region=south" in names and names[-1].startswith("joined=2023-")


def test_a_number_is_shared_between_its_two_nearest_knots():
    data = replace(people(), attributes=pd.DataFrame({"n": [0, 10, 30] * 5}, people().users[:15]))
    levels = AttributeLevels(data.attributes, data.signals("attributes"), smooth=False)
    encoded = levels.encode(np.array([[5], [25], [99], [np.nan]]))
    assert encoded.tolist() == [[0.5, 0.5, 0], [0, 0.25, 0.75], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("count", [1, 6, 30])
@pytest.mark.parametrize("name", MODELS)
def test_traits_may_be_any_named_scales(name, count, tmp_path):
    names = [f"facet{number}" for number in range(count)]
    MODELS[name].clone().fit(people(names)).save(tmp_path / "model")
    model = persona.load(tmp_path / "model")
    high, low = (dict.fromkeys(names, 3) | {"facet0": value} for value in (4.6, 1.4))
    assert score(model, 3, traits=high) - score(model, 3, traits=low) > 0.3
    with pytest.raises(persona.InputError, match="Unknown trait 'openness'"):
        model.recommend(traits={"openness": 3})


def test_neighbours_take_any_named_scales():
    data = persona.load_dataset("synthetic-ratings")
    one = replace(data, traits=data.traits[["extraversion"]].set_axis(["sociability"], axis=1))
    expected = persona.Neighbours(weights={"extraversion": 1}).fit(data).recommend(traits={"extraversion": 4})
    pd.testing.assert_frame_equal(
        persona.Neighbours().fit(one).recommend(traits={"sociability": 4}), expected
    )


@pytest.mark.parametrize("count", [5, 12])  # twelve have too many orders to try them all
def test_explain_credits_each_signal_and_adds_up(count):
    names = [f"facet{number}" for number in range(count)]
    model = persona.PersonaRecommender(**HELD).fit(people(names))
    known = {"traits": dict.fromkeys(names, 4.2), "attributes": {"age": 70, "region": "south"}}
    for item, reason in {0: ("attribute", "age"), 1: ("attribute", "region"), 3: ("trait", "facet0")}.items():
        reasons = model.explain(f"i{item:04}", **known)
        assert reasons["contribution"].sum() == pytest.approx(score(model, item, **known), abs=1e-4)
        assert tuple(reasons.query("kind != 'popularity'").iloc[0, :2]) == reason


def test_validation_trusts_age_and_not_the_traits_that_go_with_it():
    data = persona.load_dataset("synthetic", effect=0, age_effect=2)
    dials = persona.PersonaRecommender().fit(data).dials
    assert dials["trait_trust"] == 0 < dials["attribute_trust"]
    assert persona.PersonaRecommender(use_attributes=False).fit(data).dials["trait_trust"] > 0


def test_an_age_effect_leaves_the_rest_of_the_generator_as_it_was():
    plain, aged = (persona.load_dataset("synthetic", users=300, age_effect=size) for size in (None, 0))
    assert plain.traits.equals(aged.traits) and (plain.likes != aged.likes).nnz == 0
    assert list(plain.blocks) == ["traits"] and aged.blocks["attributes"] == ["age", "gender"]


def test_any_block_can_have_a_control():
    data = persona.load_dataset("synthetic", source="movies", users=1500, effect=0, shared=1, age_effect=2)
    models = {
        "popular": persona.MostPopular(),
        "ease": persona.EASE(300, 0.2, attribute_weight=0.4, source_weight=0.4),
    }
    study = persona.cold_start_study(
        data, models, [0], mode="fold-in", folds=2, control=["traits", "attributes", "movies"]
    )
    assert study.names[2:] == ["ease (shuffled)", "ease (shuffled attributes)", "ease (shuffled movies)"]
    assert all(study.compare("ease", name)["low"].item() > 0 for name in study.names[3:])


@pytest.mark.parametrize("block", ["traits", "attributes", "movies"])
def test_a_shuffle_deals_whole_rows_of_one_block_among_those_who_have_it(block):
    data = persona.load_dataset("synthetic", source="movies", users=200, age_effect=1)
    data = replace(
        data, traits=data.traits.where(data.traits["openness"] > 3), attributes=data.attributes[:90]
    )
    dealt = data.shuffle(block, seed=1)

    def rows(of, name):
        values = of.signals(name)
        return [row.tobytes() for row in (values.toarray() if name == "movies" else values)]

    for name in data.blocks:
        assert (rows(dealt, name) == rows(data, name)) == (name != block)
        assert sorted(rows(dealt, name)) == sorted(rows(data, name))
        assert (dealt.has(name) == data.has(name)).all()


def test_scores_in_a_sliver_of_their_scale_give_the_same_lists():
    data = people()
    narrow = replace(data, traits=(data.traits - 1) / 4, trait_scale=(0, 100))
    first, second = (MODELS["persona"].clone().fit(given).recommend_batch() for given in (data, narrow))
    np.testing.assert_allclose(first["score"], second["score"], atol=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_a_rare_attribute_gives_nobody_away(name, tmp_path):
    data = people()
    rare = data.users == "u0007"
    attributes = data.attributes.assign(
        region=data.attributes["region"].astype(object).mask(rare, "Tiny Isle"),
        salary=np.where(rare, 51234, np.nan),
    )
    MODELS[name].clone().fit(replace(data, attributes=attributes)).save(
        tmp_path / "model", newcomers_only=True
    )
    saved, model = (tmp_path / "model").read_bytes(), persona.load(tmp_path / "model")
    assert b"Tiny Isle" not in saved and np.float64(51234).tobytes() not in saved
    theirs = model.recommend(attributes={"region": "Tiny Isle", "salary": 51234})
    pd.testing.assert_frame_equal(theirs, model.recommend())


def test_a_trait_that_never_varied_does_not_silence_the_others():
    data = people()
    model = MODELS["persona"].clone().fit(replace(data, traits=data.traits.assign(neuroticism=3.0)))
    lists = [model.recommend(traits={"openness": 4.5, "neuroticism": value}) for value in (3, 3.2)]
    pd.testing.assert_frame_equal(*lists)
    assert score(model, 3, traits={"openness": 4.5, "neuroticism": 3.2}) > score(model, 3) + 0.2


@pytest.mark.parametrize("control", ["trait", ["age"], "things"])
def test_a_control_must_name_a_block(control):
    with pytest.raises(persona.InputError, match="block to shuffle"):
        persona.cold_start_study(
            people(), {"ease": persona.EASE()}, [0], control=control, pool=1, min_likes=3
        )


def test_a_dataset_keeps_the_types_of_its_attributes(tmp_path):
    people().save(tmp_path / "data")
    pd.testing.assert_frame_equal(persona.load(tmp_path / "data").attributes, people().attributes)


def test_attributes_that_cannot_be_used_are_refused():
    plain = from_tables(random_table(20, 5, 0.5))
    with pytest.raises(persona.InputError, match="indexed by the dataset's users"):
        replace(plain, attributes=pd.DataFrame({"age": range(20)}))
    with pytest.raises(persona.InputError, match="two kinds of signal"):
        build_dataset({"a": likes_log(np.eye(2))}, plain.traits, attributes=plain.traits[["openness"]])
    with pytest.raises(persona.InputError, match="needs attributes"):
        persona.ImplicitMF(use_attributes=True).fit(plain)
    with pytest.raises(persona.InputError, match="no attributes"):
        persona.EASE().fit(plain).recommend(attributes={"age": 3})
