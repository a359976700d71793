"""Times: read in any spelling, kept with their likes, and used to put those in order."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import persona_lib as persona
from persona_lib.data import matrices
from persona_lib.data.splits import make_folds

MOMENTS = pd.Series(pd.to_datetime(["1999-12-31 00:05", "2024-02-01 12:30", "2024-01-02 23:59"], utc=True))
SECONDS = [946_598_700, 1_706_790_600, 1_704_239_940]
EAST, WEST = MOMENTS.dt.tz_convert("Etc/GMT-1"), MOMENTS.dt.tz_convert("Etc/GMT+5")
FORMATS = [
    *(
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y%m%dT%H%M%SZ",
        "%Y/%m/%d %H:%M",
    ),
    *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M", "%m/%d/%y %H:%M", "%d-%b-%y %H:%M"),
    *("%d %b %Y, %H:%M", "%B %d, %Y at %I:%M\u202f%p", "%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S GMT"),
]
SPELLINGS = {
    **{form: MOMENTS.dt.strftime(form) for form in FORMATS},
    **{form: EAST.dt.strftime(form) for form in ("%Y/%m/%d %I:%M:%S %p GMT+1", "%a %b %d %H:%M:%S %z %Y")},
    **{form: WEST.dt.strftime(form) for form in ("%Y-%m-%d %H:%M EST", "%d/%b/%Y:%H:%M:%S %z")},
    "seconds": SECONDS,
    "milliseconds": [1000.0 * second for second in SECONDS],
    "mixed units": [SECONDS[0], SECONDS[1] * 10**3, SECONDS[2] * 10**9],
    "mixed zones": [EAST[0].isoformat(), WEST[1].isoformat(), "2024-01-02 23:59"],
    "numbers and dates": [str(SECONDS[0]), "2024-02-01 12:30", str(SECONDS[2])],
    "typed": WEST,
}


def log(**columns):
    return pd.DataFrame({"user": "a", "item": ["x", "y", "z"], **columns})


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_times(spelling, tmp_path):
    frame = log(timestamp=SPELLINGS[spelling])
    frame.to_csv(tmp_path / "likes.csv", index=False)
    frame.to_parquet(tmp_path / "likes.parquet")
    for source in (frame, *tmp_path.iterdir()):
        assert persona.read_dataset(source).domain.times.data.tolist() == SECONDS


@pytest.mark.parametrize(
    "columns",
    [
        {"date": MOMENTS.dt.strftime("%d/%m/%Y"), "time": MOMENTS.dt.strftime("%H:%M")},
        {"date": MOMENTS.dt.tz_localize(None).dt.normalize(), "time": MOMENTS.dt.time},
        {"created_at": MOMENTS},
    ],
)
def test_times_are_found_under_other_headings(columns):
    assert persona.read_dataset(log(**columns)).domain.times.data.tolist() == SECONDS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "has no times"),
        ({"date": ["01/01/2024", "01/02/2024", "03/02/2024"]}, "'date', row 1: .* day or the month is first"),
        ({"date": ["13/01/2024", "14/01/2024", "01/15/2024"]}, "row 2"),
        ({"date": [31012024, 1022024, 2022024]}, "row 0"),
        ({"date": ["24-01-31", "24-02-01", "24-02-02"]}, "row 0"),
        ({"time": ["14:05", "15:05", "16:05"]}, "row 0"),
        ({"timestamp": ["2024-01-31", "yesterday", "2024-02-01"]}, "row 1"),
        ({"timestamp": ["2024-01-31 10:00 IST"] * 3}, "row 0"),
        ({"timestamp": [SECONDS[0], 0, SECONDS[2]]}, "row 1"),
        ({"timestamp": [SECONDS[0], None, SECONDS[2]]}, "1 of 3 have none"),
        ({"timestamp": [[1], [2], [3]]}, "holds lists"),
        ({"timestamp": SECONDS, "ts": SECONDS}, "could each be the time"),
        ({"timestamp": SECONDS[0]}, "in no order"),
    ],
)
def test_bad_times_stop_only_a_study_that_asks_for_them(columns, message):
    data = persona.read_dataset(log(**columns))
    assert data.likes.nnz == 3
    with pytest.raises(persona.InputError, match=message):
        persona.cold_start_study(data, {"popular": persona.MostPopular()}, order="time")


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({}, {}),
        ({"plays": [1, 2, 3]}, {}),
        ({"liked": 1}, {}),
        ({"rating": [5, 1, 4]}, {"rating_scale": (1, 5)}),
    ],
)
def test_a_repeated_pair_keeps_its_earliest_time(columns, options):
    frame = log(timestamp=[300, 0, 200], **columns).assign(item=["x", "x", "y"])
    for rows in (frame, frame[::-1]):
        assert persona.read_dataset(rows, **options).domain.times.data.tolist() == [0, 200]


def test_each_domain_settles_its_repeats_by_time():
    frame = log(timestamp=[100, 200, 300], rating=[1, 2, 5]).assign(item="x")
    data = persona.read_dataset(pd.concat([frame.assign(domain=name) for name in "ab"]), rating_scale=(1, 5))
    assert [domain.matrix.data.tolist() for domain in data.domains.values()] == [[5], [5]]


@pytest.fixture(scope="module")
def rows():
    likes, rng = persona.load_dataset("synthetic", users=200).to_frame(), np.random.default_rng(0)
    return likes.assign(
        timestamp=SECONDS[0] + rng.permutation(len(likes)), rating=rng.choice([1, 4, 5, 5], len(likes))
    )


@pytest.fixture(scope="module")
def data(rows):
    return persona.read_dataset(rows, rating_scale=(1, 5))


def pairs(data, rows, matrix):
    return list(
        zip(data.users[rows][matrices.row_of_entries(matrix)], data.items[matrix.indices], strict=True)
    )


def test_the_first_likes_are_revealed_and_the_later_ones_judge(rows, data, tmp_path):
    catalogue = pd.DataFrame({"genre": "jazz"}, ["a new item", data.items[5]])
    data.with_item_attributes(catalogue).with_users(np.arange(len(data.users)) % 7 > 0).save(
        tmp_path / "data"
    )
    data = persona.load(tmp_path / "data")
    fold = make_folds(data, order="time")[0]
    liked = rows[(rows["rating"] > 3) & rows["user"].isin(data.users[fold.rows])]
    by_user = liked.set_index(["user", "item"]).sort_values("timestamp").groupby("user")
    assert sorted(pairs(data, fold.rows, fold.revealed(3))) == sorted(by_user.head(3).index)
    assert sorted(pairs(data, fold.rows, fold.held_out)) == sorted(by_user.tail(-10).index)
    training = fold.training(fold.revealed(3))
    assert pairs(data, fold.rows, training.domain.times[fold.rows]) == pairs(
        data, fold.rows, fold.revealed(3)
    )


def test_ties_go_by_the_seed_and_not_by_id(rows):
    data = persona.read_dataset(rows[["user", "item"]].assign(date=100 + rows["timestamp"] % 2))
    first, second = (make_folds(data, 2, order="time", seed=seed) for seed in (0, 1))
    shown = [
        {pair for fold in folds for pair in pairs(data, fold.rows, fold.revealed(3))}
        for folds in (first, second)
    ]
    assert len(shown[0] & shown[1]) < len(shown[0]) / 2
    assert stats.ks_2samp(first[0].revealed(3).indices, first[0].held_out.indices).pvalue > 0.01


def test_times_change_nothing_unless_they_are_asked_for(rows, data):
    bare, models = (
        persona.read_dataset(rows.drop(columns="timestamp"), rating_scale=(1, 5)),
        {"m": persona.MostPopular()},
    )
    timed, plain = (persona.cold_start_study(each, models, [2]) for each in (data, bare))
    pd.testing.assert_frame_equal(timed.per_user(), plain.per_user())
    with pytest.raises(persona.InputError, match="differ in 'order'"):
        timed.join(persona.cold_start_study(data, {"other": persona.MostPopular()}, [2], order="time"))


def test_validation_and_elicitation_follow_the_order_too(rows):
    shown = []

    class Spy(persona.MostPopular):
        search_space = {"seed": [0, 1]}  # noqa: RUF012

        def scorer(self, profiles):
            shown.append(profiles.likes.indices)
            return super().scorer(profiles)

    firsts = rows.drop_duplicates("user").assign(item="!first", timestamp=SECONDS[0] - 1)
    data = persona.read_dataset(pd.concat([rows, firsts]).drop(columns="rating"))
    persona.cold_start_study(data, {"spy": Spy()}, [1], trials=2, folds=2, order="time")
    assert len(shown) == 2 * (2 * 5 + 1) and set(data.items[np.concatenate(shown)]) == {"!first"}
    shown.clear()
    persona.elicitation_study(data, {"asker": persona.Entropy0()}, [1], recommender=Spy(), order="time")
    assert set(data.items[shown[0]]) == {"!first"}
