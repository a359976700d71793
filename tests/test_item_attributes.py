"""Reading what is known of items."""

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.cli.options import command_parser
from persona_lib.datasets import read_files
from persona_lib.errors import InputError
from persona_lib.findings.plan import plan_studies
from persona_lib.runs.job import JobMaker
from persona_lib.shipping import chapters

LIKES = pd.DataFrame({"user": list("aabbc"), "item": [1, 2, 2, 3, 4]})
GENRES = {"Action": {"1", "2"}, "Comedy": {"1", "3", "5"}}
LISTS = [["Action", "Comedy"], ["Action"], ["Comedy"], [], ["Comedy"]]
IDS = [1, 2, 3, 4, 5]
MOVIES = (
    'movieId,title,genres\n1,"One, The",Action|Comedy\n2,Two,Action\n3,Three,Comedy\n'
    "4,Four,(no genres listed)\n5,Five,Comedy\n"
)


@pytest.fixture
def read(tmp_path):
    def read(catalogue, likes=LIKES, **options):
        if isinstance(catalogue, str):
            (file := tmp_path / "items.csv").write_text(catalogue, encoding="utf-8")
            catalogue = file
        return persona.read_dataset(likes, item_attributes=catalogue, **options)

    return read


def groups(data, name):
    """Each value's items, from the matrix that the models read."""
    members = data.domain.groups[name].toarray().T > 0
    values = data.item_attributes[name].cat.categories
    return {value: set(data.items[row]) for value, row in zip(values, members, strict=True)}


def noted(data, words):
    return any(words in note for note in data.notes)


@pytest.mark.parametrize(
    "catalogue",
    [
        MOVIES,
        MOVIES + "-,-,-\n,Six,Action\nTotal,,\n",
        "1::One::Action|Comedy\n2::Two::Action\n3::Three::Comedy\n4::Four::\n5::Five::Comedy\n",
        "item_id:token\tgenres:token_seq\n1\tAction Comedy\n2\tAction\n3\tComedy\n4\tunknown\n5\tComedy\n",
        "item,genres,weight\n1,Action,9\n1,comedy ,7\n2, Action,9\n3,Comedy,5\n4,NA,\n5,Comedy,3\n",
        "item,Action,Comedy\n1,1,1\n2,1,0\n3,0,1.0\n4,0,0\n5,,1\n",
        pd.DataFrame({"genres": LISTS}, IDS),
        pd.DataFrame({"genres": LISTS}, IDS).rename_axis("id"),
        pd.DataFrame({"genres": LISTS, "item": IDS}).to_csv(),
        pd.get_dummies(pd.Series(LISTS, IDS).explode()).groupby(level=0).any(),
        pd.Series(LISTS, IDS, name="genres"),
        dict(zip(IDS, LISTS, strict=True)),
        {item: {"genres": "|".join(some)} for item, some in zip(IDS, LISTS, strict=True)},
    ],
)
def test_every_form_of_catalogue_gives_the_same_groups(read, catalogue):
    data = read(catalogue)
    (name,) = data.item_attributes
    assert groups(data, name) == GENRES
    assert data.to_frame().equals(LIKES.astype(str))
    assert list(data.items) == list("12345")
    assert noted(data, f"the attribute {name!r} has")
    assert noted(data, "without any attribute: 1 of 4.")
    assert noted(data, "joined with no likes: 1.")


def test_titles_name_the_items_that_have_no_other_name(read):
    assert list(read(MOVIES).domain.names) == ["One, The", "Two", "Three", "Four", "Five"]
    named = read(MOVIES, item_names={1: "Uno", 5: "Cinco"})
    assert list(named.domain.names) == ["Uno", "Two", "Three", "Four", "Cinco"]
    assert read({1: "x", 5: "x"}, item_names={1: "Uno", 5: "Cinco"}).item_name("5") == "Cinco"


def test_artists_numbers_are_categories_and_not_the_items(read):
    table = pd.DataFrame({"track_id": range(3, 19), "artist_id": np.arange(16) // 2, "imdbId": range(50, 66)})
    data = read(
        table.assign(artist_name=table["artist_id"].map("band {}".format), track=list("abcdefghijklmnop"))
    )
    assert groups(data, "artist_id") == {str(n): {str(2 * n + 3), str(2 * n + 4)} for n in range(8)}
    assert list(data.item_attributes) == ["artist_id", "artist_name"]
    assert data.item_name("3") == "a"
    assert noted(data, "'imdbId' is left out, as no two items share a value")


def test_the_item_column_is_found_by_name_and_content(read):
    assert groups(read("id,title,artist\n1,2,X\n2,B,X\n"), "artist") == {"X": {"1", "2"}}
    indexed = read(pd.DataFrame({"artist_id": [1, 1, 2, 2]}, [1, 2, 3, 4]))
    assert groups(indexed, "artist_id") == {"1": {"1", "2"}, "2": {"3", "4"}}
    by_artist = read("track_id,artist_id,tag\n1,3,x\n2,4,x\n", LIKES.rename(columns={"item": "artist_id"}))
    assert groups(by_artist, "tag") == {"x": {"3", "4"}}
    likes = pd.DataFrame({"user": ["a"], "artist": ["X"], "track": ["Hi"]})
    joined = read("artist,track\nX,Hi\nX,Ho\n", likes, columns={"item": "artist+track"})
    assert groups(joined, "artist") == {"X": {"X – Hi", "X – Ho"}}


def test_measurements_are_cut_into_bands_whatever_the_order_of_rows(read):
    table = pd.DataFrame({"item": range(1, 11), "year": range(1990, 2000), "artist": ["abba", "ABBA"] * 5})
    table["price"] = [f"${n}.50" for n in range(10)]
    table["release_date"] = pd.date_range("2020-01-01", periods=10)
    data = read(table)
    assert groups(data, "year") == {
        f"{1989 + n} to {1990 + n}": {str(n), str(n + 1)} for n in (1, 3, 5, 7, 9)
    }
    assert (
        groups(data, "price")["0.5 to 1.5"]
        == groups(data, "release_date")["2020-01-01 to 2020-01-02"]
        == {"1", "2"}
    )
    assert list(groups(data, "artist")) == ["ABBA"]
    for other in (table[::-1], table.sample(frac=1, random_state=0).to_csv(index=False)):
        pd.testing.assert_frame_equal(read(other).item_attributes, data.item_attributes)
    assert "year" not in read(table, columns={"category": "year"}).item_attributes


def test_missing_codes_are_gaps(read):
    text = "item,year,tag\n1,1990,a|?\n2,1990,a\n3,V,?\n4,-99,?\n"
    with pytest.raises(InputError, match=r"'year', row 4: 'V' is not a number.*missing"):
        read(text)
    data = read(text, missing={"item_attributes": ["V", "?", -99]})
    assert (groups(data, "year"), groups(data, "tag")) == ({"1990": {"1", "2"}}, {"a": {"1", "2"}})


def test_commas_part_values_only_when_asked(read):
    band = read({1: "Earth, Wind & Fire", 2: "earth,  wind & fire", 3: "AC/DC"})
    assert groups(band, "group") == {"Earth, Wind & Fire": {"1", "2"}, "AC/DC": {"3"}}
    lists = {item: ", ".join(some) for item, some in zip(IDS, LISTS, strict=True)}
    with pytest.raises(InputError, match=r"one value or several.*'list': 'group'.*'category': 'group'"):
        read(lists)
    assert groups(read(lists, columns={"list": "group"}), "group") == GENRES
    assert groups(read(lists, columns={"category": "group"}), "group")["Action, Comedy"] == {"1"}


@pytest.mark.parametrize(
    ("catalogue", "cause"),
    [
        ("item,genre\n01,a\n02,a\n", "no item is in common.*'01'"),
        ("item,title\n1,One\n2,Two\n", "no column holds an attribute"),
        ("track_id,movie_id,genre\n1,2,a\n2,1,a\n", "could each be the item"),
        (pd.DataFrame({"genre": list("aabb")}), "row numbers"),
        ("1,One,a\n2,Two,a\n", "no header"),
        (["a", "b"], "a file's path or a DataFrame"),
    ],
)
def test_a_catalogue_that_cannot_be_used_is_refused(read, catalogue, cause):
    with pytest.raises(InputError, match=cause):
        read(catalogue)


def test_a_survey_takes_a_catalogue_and_keeps_its_sources_out():
    survey = pd.DataFrame({"jazz": [1, 0], "folk": [1, 1], "noir": [1, 1]})
    moods = dict.fromkeys(["jazz", "blues", "noir"], "dark")
    data = persona.read_survey(survey, ["jazz", "folk"], sources={"films": "noir"}, item_attributes=moods)
    assert list(data.items) == ["blues", "folk", "jazz"]
    assert groups(data, "group") == {"dark": {"blues", "jazz"}}


def test_joined_items_keep_ratings_in_place_and_survive_saving(tmp_path):
    rated = persona.read_dataset(LIKES.assign(rating=[0, 5, 4, 1, 5]), rating_scale=(0, 5))
    data = rated.with_item_attributes(pd.DataFrame({"genre": list("xxy")}, [0, 2, 2]))
    data.save(tmp_path / "data.npz")
    for one in (data, persona.load(tmp_path / "data.npz")):
        assert one.to_frame().equals(rated.to_frame())
        assert groups(one, "genre") == {"x": {"0", "2"}, "y": {"2"}}
    assert data.with_item_attributes(None).domain.groups == {}


def test_joined_items_do_not_make_a_catalogue_large_enough_to_study(read):
    data = read(dict.fromkeys(range(100), "x"))
    assert list(data.describe().loc["items", ["users", "items", "likes"]]) == [3, 100, 5]
    assert "6 items to rank, and there are 4 with" in plan_studies(data).skipped["models"]


def test_the_command_passes_the_file_on_and_its_content_decides_whether_a_run_is_done(tmp_path):
    (file := tmp_path / "movies.csv").write_text(MOVIES)
    LIKES.to_csv(likes := tmp_path / "likes.csv", index=False)
    options = command_parser().parse_args(["study", "x", "--out", "y", "--item-attributes", str(file)])
    given = {"item_attributes": options.item_attributes}
    assert groups(read_files(str(likes), "", None, None, **given), "genres") == GENRES
    before = JobMaker(tmp_path).job(chapters()["10_your_data"], given).key
    file.write_text(MOVIES.replace("Action", "Drama"))
    assert JobMaker(tmp_path).job(chapters()["10_your_data"], given).key != before


def test_generated_genres_change_no_draw():
    plain, known = (persona.load_dataset("synthetic", users=50, genres=on) for on in (False, True))
    assert plain.domain.attributes is None
    assert plain.traits.equals(known.traits)
    for name, domain in known.domains.items():
        assert plain.to_frame(name).equals(known.to_frame(name))
        assert list(domain.attributes["genre"]) == [title.split()[0] for title in domain.names]
