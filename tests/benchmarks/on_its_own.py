"""Latency, start-up, scale, and how near the solver comes to the machine's limits."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import persona_lib as persona
from persona_lib.datasets.running_example import NEWCOMER
from persona_lib.threads import THREADS, in_parallel
from tests.benchmarks.timing import in_new_process, load, timed

IMPORT = "import numpy as np, pandas as pd, persona_lib as persona\n"
GENERATE = IMPORT + "data = persona.load_dataset('synthetic-paper', source='movies', users={})\n"


def median_ms(call):
    return 1000 * np.median([timed(call)[0] for _ in range(200)])


def newcomer():
    rows = {}
    for name, source in ("synthetic-paper", "movies"), ("pers-bias-split", "catalogue-b"):
        data = load(name).select(source=source)
        known = {
            "traits": NEWCOMER,
            "likes": list(data.items[:5]),
            "source_likes": data.domains[source].items[:5],
        }
        models = [
            persona.MostPopular(),
            persona.ImplicitMF(64, 10, 10),
            persona.PersonalityMF(64, 10, 10),
            persona.EASE(),
        ]
        for model in [
            *models,
            persona.CrossDomainMF(64, 10, 10, use_traits=True),
            persona.PersonaRecommender(),
        ]:
            rows[type(model).__name__, name] = median_ms(partial(model.fit(data).recommend, **known))
        asker = persona.AdaptiveInterview(model).fit(data)
        rows["AdaptiveInterview's next question", name] = median_ms(partial(asker.ask, **known))
        interview, answers = persona.Interview.of(model), {}
        while len(answers) < 4:
            question = interview.next_question(answers)
            answers[question.id] = (question.options or [3])[0]
        rows["Interview's fifth question", name] = median_ms(partial(interview.next_question, answers))
    images = load("sid-images")
    blend = persona.Neighbours("blend").fit(images)
    rows["Neighbours", "sid-images"] = median_ms(
        partial(blend.recommend, traits=NEWCOMER, likes=images.items[:5])
    )
    yield "One newcomer's list, median ms", pd.Series(rows).unstack().rename_axis("model").reset_index()


def start_up():
    def command(*words):
        return timed(lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 3)[0]

    with tempfile.TemporaryDirectory() as cache:
        small = IMPORT + "from persona_lib.datasets.running_example import example; data = example()"
        first = in_new_process(small, "persona.PersonalityMF().fit(data).recommend()", NUMBA_CACHE_DIR=cache)
    rows = {
        "import persona_lib": command("-c", "import persona_lib"),
        "persona --help": command("-m", "persona_lib.cli", "--help"),
        "First fit and list, cold compile cache": first[0],
        "The same, warm cache": in_new_process(small, "persona.PersonalityMF().fit(data).recommend()")[0],
    }
    yield "Start-up", pd.Series(rows, name="s").rename_axis("work").reset_index()


def scale():
    jobs = {}
    for label, users in ("Table 1", 159_551), ("ten times Table 1", 1_595_510):
        for model in "PersonalityMF", "CrossDomainMF":
            warm = f"persona.{model}(64).fit(persona.load_dataset('synthetic', users=50))"
            jobs[f"{model}, k = 64, {label}"] = (
                GENERATE.format(users) + warm,
                f"persona.{model}(64, 10, 10).fit(data)",
            )
    for label, options in (
        ("sid-images", "'sid-images'"),
        ("5,000 × 200", "'synthetic-ratings', users=5000, items=200"),
    ):
        warm = "persona.rating_study(persona.load_dataset('synthetic-ratings'), orders=1)"
        setup = f"{IMPORT}data = persona.load_dataset({options})\n{warm}"
        jobs[f"rating_study, {label}"] = setup, "persona.rating_study(data).summary()"
    with tempfile.TemporaryDirectory() as folder:
        path, rng = Path(folder, "likes.csv"), np.random.default_rng(0)
        columns = {"user": rng.integers(500_000, size=10**7), "item": rng.integers(50_000, size=10**7)}
        pd.DataFrame(columns).to_csv(path, index=False)
        jobs["read_dataset, ten million rows"] = IMPORT, f"persona.read_dataset({str(path)!r})"
        rows = [(name, *in_new_process(*job)) for name, job in jobs.items()]
    yield "Scale", pd.DataFrame(rows, columns=["work", "s", "peak GB"])


def limits():
    """An iteration's arithmetic and its reading of factor rows, against what the cores can do at best."""
    square, long = np.ones((2000, 2000), np.float32), [np.ones(2**26, np.float32) for _ in range(THREADS)]
    arithmetic = THREADS * 2 * 2000**3 / timed(lambda: in_parallel(lambda _: square @ square, long), 5)[0]
    memory = THREADS * long[0].nbytes / timed(lambda: in_parallel(lambda part: part @ part, long), 5)[0]
    data = load("synthetic-paper")
    rows = [
        {"work": "Matrix product; streaming from memory", "GFLOP/s": arithmetic / 1e9, "GB/s": memory / 1e9}
    ]
    for k in (16, 64, 128):
        short, full = (
            timed(lambda n=n, k=k: persona.ImplicitMF(k, 10, 10, n).fit(data), 2)[0] for n in (5, 15)
        )
        seconds, visits, both = (full - short) / 10, 2 * 3 * data.likes.nnz, sum(data.likes.shape)
        operations, read = 4 * k * visits + 5 * k * k * both, 4 * k * (visits + 5 * both)
        rates = {"GFLOP/s": operations / seconds / 1e9, "GB/s": read / seconds / 1e9}
        rows.append({"work": f"An iteration, k = {k}", "ms": 1000 * seconds} | rates)
    yield "The solver beside the machine's limits", pd.DataFrame(rows)
