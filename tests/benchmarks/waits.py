"""What people wait for: the verdict, the report and a fit, beside the first release and as the data grows."""

import io
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd
import psutil

import persona_lib as persona
from tests.benchmarks import peers
from tests.benchmarks.shapes import likes_of, named, write_files
from tests.benchmarks.timing import in_new_process, load, timed

RELEASE, ROOT = "3c3961b", Path(__file__).resolve().parents[2]
SCRATCH = tempfile.TemporaryDirectory()
# Compiling is timed apart, so each side first does the same work on a little data.
WARM = "import persona_lib as persona\ndata = persona.load_dataset('synthetic', users=300)\n{}\n"


@cache
def release():
    """That commit's files. It runs on the libraries that are installed here, as today's code does."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := Path(SCRATCH.name, RELEASE), filter="data")
    return folder


@cache
def files_of(name):
    data = likes_of(150, 200, 60) if name == "small" else named(name)
    return write_files(data, Path(SCRATCH.name, name), as_ratings=name in ("ratings", "small"))


def command(code, *words):
    """The seconds of a whole command, and the peak GB of all its processes together."""
    environment = psutil.Process().environ() | {"PYTHONPATH": str(code), "TQDM_DISABLE": "1"}
    start, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "persona_lib.cli", *map(str, words)]
    run = psutil.Popen(words, env=environment, cwd=code, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    run.stdin.write(b"\n" * 5)  # an interview's five questions are skipped
    run.stdin.close()
    while run.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [run, *run.children(recursive=True)]))
        time.sleep(0.1)
    assert run.returncode == 0, words
    return time.perf_counter() - start, peak / 1e9


@cache
def compile_in(code):
    command(code, "study", *files_of("small"), "--max-size", "1", "--out", tempfile.mkdtemp(dir=SCRATCH.name))


def report(code, words):
    compile_in(code)
    return command(code, "study", *words, "--out", tempfile.mkdtemp(dir=SCRATCH.name))


def call(code, name, work):
    if name == "synthetic-paper":
        read = f"persona.load_dataset({name!r})"
    else:
        likes, _, traits, *_ = files_of(name)
        read = f"persona.read_dataset({likes!r}, {traits!r}, (1, 5))"
    return in_new_process(f"{WARM.format(work)}data = {read}", work, cwd=code)


def beside_the_release():
    works = {
        "persona.PersonaRecommender().fit(data)": ["synthetic-paper", "long tail"],
        "persona.verdict(data)": ["pers-bias", "long profiles"],
        "persona study": ["pers-bias", "ratings", "long profiles"],
    }
    for work, names in works.items():
        for name in names:
            (then, then_gb), (now, now_gb) = (
                report(code, files_of(name)) if work == "persona study" else call(code, name, work)
                for code in (release(), ROOT)
            )
            row = {"data": name, f"{RELEASE}, s": then, "now, s": now, "×": then / now}
            yield work, pd.DataFrame([row | {"then, GB": then_gb, "now, GB": now_gb}])


def long_tail():
    yield (
        "persona study on the long tail",
        pd.DataFrame([report(ROOT, files_of("long tail"))], columns=["s", "GB"]),
    )


def defaults():
    data, model = load("synthetic-paper"), persona.PersonalityMF(64, 10, 10)
    problem = model.clone(iterations=1).fit(data).problem(data)
    row = {
        "a default PersonalityMF": timed(lambda: persona.PersonalityMF().fit(data), 2)[0],
        "irspack, k = 64": timed(lambda: peers.fit_irspack(*problem, model))[0],
    }
    yield "A fit with its choice of settings at Table 1's size, s", pd.DataFrame([row])
    rows = []
    for data in persona.load_dataset("synthetic", age_effect=1), load("riasec"):
        data = data.with_signals(["traits", "age", "gender"])
        verdict, worth = (
            timed(lambda w=work, d=data: w(d), 2)[0] for work in (persona.verdict, persona.worth)
        )
        rows.append({"data": data.name, "verdict, s": verdict, "worth, s": worth, "ratio": worth / verdict})
    yield "worth with seven signals", pd.DataFrame(rows)


def growth():
    """Ten times the users brings ten times the likes with it."""
    shapes = {"2,000 users, 2,000 items, 25 likes each": (2000, 2000, 25), "users × 10": (20_000, 2000, 25)}
    shapes |= {"items × 10": (2000, 20_000, 25), "likes × 10": (2000, 2000, 250)}
    rows = []
    for name, shape in shapes.items():
        words, out = write_files(likes_of(*shape), Path(SCRATCH.name, name)), Path(SCRATCH.name, name, "out")
        commands = {
            "study": [*words, "--out", out],
            "recommend": [out / "model.npz", words[2], "--out", out.with_name("lists.csv")],
            "interview": [out / "model.npz"],
        }
        rows.append({"data": name} | {key: command(ROOT, key, *rest)[0] for key, rest in commands.items()})
    yield "Each command as the data grows, s", pd.DataFrame(rows)
