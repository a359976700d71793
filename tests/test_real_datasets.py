"""The loaders, on made-up rows served from loopback, and on the real files where they are present."""

import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
import rdata

from persona_lib import InputError, load_dataset
from persona_lib.datasets import downloads, real, surveys
from persona_lib.shipping import ROOT


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


LISTENING = zipped(
    {
        "inter.csv": "user_id,track_id\n1,0\n1,0\n1,1\n1,2\n2,2\n",
        "pers.csv": "user_id,agr,con,ext,neu,ope\n2,0,0,0,0,0\n1,0,0.25,0.5,0.75,1\n",
        "track_ids.csv": "track_id,track_artist,artist,track\n0,-,Band,One\n1,-,BAND,Two\n2,-,NA,None\n",
    }
)


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A stand-in for the host of pers-bias, and an empty cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests += 1
            self.send_response(host.status)
            self.send_header("Content-Length", len(host.content))
            self.end_headers()
            self.wfile.write(host.content)

        def log_message(self, *_):
            pass

    host = HTTPServer(("127.0.0.1", 0), Handler)
    host.requests, host.status, host.content = 0, 200, LISTENING
    url, checksum = f"http://127.0.0.1:{host.server_port}/data.zip", hashlib.sha256(LISTENING).hexdigest()
    monkeypatch.setattr(real, "PERS_BIAS", replace(real.PERS_BIAS, url=url, sha256=checksum))
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda _: tmp_path)
    monkeypatch.delenv("PERSONA_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
    yield host
    host.shutdown()
    host.server_close()


@pytest.fixture
def put(monkeypatch, tmp_path):
    monkeypatch.setenv("PERSONA_DATA", str(tmp_path))

    def put(download, content):
        (tmp_path / download.name).mkdir(exist_ok=True)
        (tmp_path / download.name / download.file_name).write_bytes(content)

    return put


def test_one_download_serves_every_view_and_prints_credit_without_paths(server, capsys, tmp_path):
    tracks, artists, split = (load_dataset(f"pers-bias{view}") for view in ("", "-artists", "-split"))
    assert server.requests == 1
    assert tracks.likes.toarray().tolist() == [[2, 1, 1], [0, 0, 1]]
    assert tracks.traits.loc["1"].tolist() == [5, 2, 3, 1, 4]
    assert tracks.domain.names.tolist() == ["Band – One", "BAND – Two", "NA – None"]
    assert artists.to_frame().to_numpy().tolist() == [["1", "band", 3], ["1", "na", 1], ["2", "na", 1]]
    assert sorted(list(domain.items) for domain in split.domains.values()) == [["0", "1"], ["2"]]
    assert all("inferred from tweets" in data.caveat for data in (tracks, artists, split))
    printed = "".join(capsys.readouterr())
    assert "Melchiorre" in printed and "MIT" in printed and str(tmp_path) not in printed


def test_a_wrong_checksum_keeps_nothing_and_a_damaged_cache_is_fetched_again(server, tmp_path):
    server.content = b"<html>Sign in to this network</html>"
    with pytest.raises(InputError, match="checksum"):
        load_dataset("pers-bias")
    assert not list((tmp_path / "pers-bias").iterdir())
    server.content = LISTENING
    (tmp_path / "pers-bias" / "data.zip").write_bytes(LISTENING[:50])
    assert load_dataset("pers-bias").likes.nnz == 4


def test_a_failed_download_says_which_file_to_put_where_and_that_works(server, tmp_path):
    server.status, place = 503, tmp_path / "pers-bias" / "data.zip"
    with pytest.raises(InputError) as error:
        load_dataset("pers-bias")
    assert real.PERS_BIAS.url in str(error.value) and str(place) in str(error.value)
    place.write_bytes(LISTENING)
    assert load_dataset("pers-bias").likes.nnz == 4


def test_with_a_data_folder_nothing_is_downloaded(server, put):
    with pytest.raises(InputError, match=r"PERSONA_DATA is set.*data\.zip is not there"):
        load_dataset("pers-bias")
    put(real.PERS_BIAS, LISTENING[:50])
    with pytest.raises(InputError, match="damaged"):
        load_dataset("pers-bias")
    assert server.requests == 0


def test_sid_images_keeps_zeros_and_complete_rows_only(put):
    table = pd.DataFrame({f"{n:02}_p_1": [0, 8, np.nan if n == 7 else 4] for n in range(1, 51)})
    table = table.assign(**{f"Personality_{n}": "Neither agree nor disagree" for n in range(1, 11)})
    table = table.assign(Personality_4="Agree strongly", Personality_9="Disagree strongly", comment="café")
    put(surveys.SID_IMAGES, table.to_csv(index=False).encode("cp1252"))
    data = load_dataset("sid-images")
    assert (data.domain.matrix.nnz, data.likes.nnz, list(data.users)) == (100, 50, ["1", "2"])
    assert data.traits.loc["1"].tolist() == [3, 3, 3, 3, 5]
    assert "Of 3 rows, the 2" in data.notes[0]


@pytest.fixture
def r_file(tmp_path):
    def r_file(table, compression="bzip2"):
        rdata.write_rda(tmp_path / "made.rda", {"table": table}, compression=compression)
        return (tmp_path / "made.rda").read_bytes()

    return r_file


def test_anes_takes_negative_codes_as_gaps_and_reads_only_its_columns(put, r_file):
    """Person 2 was not asked about radio, 3 ticked none, and 4 skipped a question of the TIPI."""
    codes = {"tv": [1, 1, 0, 1], "radio": [1, -1, 0, 1], "websites": [-1, -9, 1, 1]}
    items = pd.read_csv(ROOT / "data/anes_items.csv")
    table = {"vote": [1, 2, 1, 2]} | {row.item: codes[row.domain] for row in items.itertuples()}
    answers = {
        "conv": 1,
        "calm": 1,
        "disorg": 7,
        "warm": 4,
        "resv": 5,
        "open": 7,
        "anx": 7,
        "dep": 1,
        "crit": 4,
    }
    table |= {f"tipi_{word}": answer for word, answer in answers.items()} | {"tipi_extra": [2, 2, 2, -9]}
    table |= {
        "dem_age_r_x": [30, -2, 90, 40],
        "gender_respondent_x": [1, 2, 2, 1],
        "dem_edugroup_x": [1, 5, -9, 2],
    }
    put(surveys.ANES_2012, r_file(pd.DataFrame(table | {"medsrc_tvprog_49": 1}, dtype=float)))
    data = load_dataset("anes-2012")
    likes = {name: domain.likes.sum(axis=1).tolist() for name, domain in data.domains.items()}
    assert likes == {"tv": [48, 48, 0], "radio": [15, 0, 0], "websites": [0, 0, 15]}
    assert [note.split("went to ")[1][0] for note in data.notes[1:]] == ["3", "2", "1"]
    assert data.traits.loc["1"].tolist() == [5, 1, 2, 3, 5]
    assert data.attributes.astype(object).fillna("gap").to_dict("list") == {
        "age": [30, "gap", 90],
        "gender": ["male", "female", "female"],
        "education": ["less than high school", "graduate", "gap"],
    }
    assert data.item_name("medsrc_tvprog_02") == "60 Minutes"


def test_riasec_takes_zero_and_empty_as_gaps_and_reads_only_its_columns(put, r_file):
    table = pd.DataFrame({f"{area}{n}": [4.0, 0, 3] for area in "RIASEC" for n in range(1, 9)})
    table = table.assign(R1=[0, np.nan, 1], **{f"TIPI{n}": [4.0, 4, 0] for n in range(1, 11)})
    table = table.assign(TIPI4=[7, 4, 0], TIPI9=[1, 4, np.nan], age=[20.0, 30, 0], religion=[1.0, 2, 3])
    table = table.assign(gender=["Female", "Male", ""], education=["High school", "High school", ""])
    put(surveys.RIASEC, r_file(table.astype({"gender": "category", "education": "category"})))
    put(surveys.RIASEC_CODEBOOK, b"About R1\r\nR1\tStack crates \r\nTIPI1\tLoud\r\n")
    data = load_dataset("riasec")
    assert (list(data.users), data.domain.matrix.nnz, data.likes.nnz) == (["1", "3"], 47 + 48, 47)
    assert data.traits.loc["1"].tolist() == [3, 3, 3, 3, 5] and data.traits.loc["3"].isna().all()
    assert data.attributes.loc["1"].tolist() == [20, "female", "high school"]
    assert data.attributes.loc["3"].isna().all()
    assert data.item_name("R1") == "Stack crates"


@pytest.mark.parametrize("compression", ["bzip2", "xz", "gzip", None])
@pytest.mark.parametrize("damage", ["other columns", "cut short", "garbled", "a web page", "empty"])
def test_a_wrong_r_file_is_refused_with_its_address(put, r_file, compression, damage):
    whole = r_file(pd.DataFrame({"x": np.arange(99.0)}), compression)
    wrong = {
        "cut short": whole[:80],
        "garbled": whole[:20] + b"x" * 200,
        "a web page": b"<html>",
        "empty": b"",
    }
    put(surveys.RIASEC, wrong.get(damage, whole))
    with pytest.raises(InputError, match=r"damaged.*holland\.rda"):
        load_dataset("riasec")


def test_personality_2018_in_its_described_layout(put):
    people = (
        "userid, openness, agreeableness, emotional_stability, conscientiousness, extraversion, movie_1 \n"
    )
    people += "0a, 7, 1, 7, 2.5, 4, 99 \n" * 2
    ratings = "useri, movie_id, rating, tstamp \n0a, 1, 4.5, 2002-01-01 00:00:00 \n"
    ratings += "0a, 1, 1, 2001-01-01 00:00:00 \n0a, 2, 0.5, 2001-01-01 00:00:00 \n"
    members = {"personality-data.csv": people, "ratings.csv": ratings}
    put(
        real.PERSONALITY_2018, zipped({f"personality-isf2018/{name}": text for name, text in members.items()})
    )
    data = load_dataset("personality-2018")
    assert data.traits.to_numpy().tolist() == [[5, 2, 3, 1, 1]]
    assert data.to_frame().to_numpy().tolist() == [["0a", "1", 4.5], ["0a", "2", 0.5]]
    assert data.domain.times.data.tolist() == [978_307_200] * 2  # the first of January 2001


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("pers-bias", (18_310, 15_753, 333_550)),
        ("pers-bias-artists", (18_310, 3_917, 258_155)),
        ("sid-images", (444, 50, 22_200)),
    ],
)
def test_real_sizes(name, size, real_data):
    data = load_dataset(name)
    assert (len(data.users), len(data.items), data.domain.matrix.nnz) == size
    assert data.trait_scale == (1, 5) and data.traits.notna().all(axis=None) and data.caveat


def test_the_real_anes(real_data):
    data = load_dataset("anes-2012", target="tv", source=["radio", "websites"])
    assert (len(data.users), [len(domain.items) for domain in data.domains.values()]) == (5_468, [48, 15, 15])
    assert "Of 5,914" in data.notes[0] and "tv went to 4,894" in data.notes[1]
    assert round(data.likes.nnz / 4_894) == 6
    assert (data.has("tv") & data.has("websites")).sum() <= 2_362  # those who were asked about both
    assert list(data.blocks) == ["traits", "attributes", "radio", "websites"]
    assert data.attributes["age"].agg(["min", "max"]).tolist() == [17, 90]


def test_the_real_riasec(real_data):
    data = load_dataset("riasec")
    assert "Of 18,231" in data.notes[0] and data.domain.names.nunique() == 48
    assert set(data.domain.matrix.data) == {1, 2, 3, 4, 5}
    assert round((data.attributes["gender"] == "female").mean(), 2) == 0.72
    assert list(data.attributes) == ["age", "gender", "education"]


def test_the_real_split_shares_no_artist_and_loses_no_like(real_data):
    first, second = load_dataset("pers-bias-split", seed=1).domains.values()
    artists = [set(domain.names.str.split(" – ").str[0].str.lower()) for domain in (first, second)]
    assert not artists[0] & artists[1]
    assert first.matrix.sum() + second.matrix.sum() == 395_056
