"""The sweep runner, on a stand-in notebook with real kernels."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import psutil
import pytest

from persona_lib.batch import workers
from persona_lib.batch.sweep_file import read_sweep
from persona_lib.cli import main
from persona_lib.errors import InputError
from persona_lib.runs.folder import SCRATCH, OutputFolder
from persona_lib.runs.job import JobMaker
from persona_lib.shipping import ROOT, chapters

PARAMETERS = 'seed = 0\nrate = 0.5\nlabel = ""\nquick = True\nsource = ""\ngates = ""\nresults_dir = ""'
# Each start leaves a mark in `gates`, and a run waits for as long as a file there holds it.
CODE = """
import os, pathlib, time
if gates:
    mark = pathlib.Path(gates, f"start-{seed}-{os.getppid()}-{os.getpid()}")
    mark.write_text(os.environ["OMP_NUM_THREADS"])
    while pathlib.Path(gates, f"hold-{seed}").exists():
        time.sleep(0.05)
if label == "die":
    os._exit(1)
extra = pathlib.Path(source).read_text() if source else "007"
os.mkdir(results_dir)
table = f"value,extra,rate\\n{(seed + 1) / rate},{extra},-1e-05\\n"
pathlib.Path(results_dir, "scores.csv").write_text(table)
"""


class Sweep:
    def __init__(self, folder, write_notebook):
        self.folder, self.out, self.gates = folder, folder / "out {1}", folder / "gates"
        self.file = folder / "sweep.yml"
        self.gates.mkdir()
        write_notebook(folder / "toy.ipynb", PARAMETERS, CODE)
        self.arguments = ["run", str(self.file), "--out", str(self.out)]

    def write(self, text):
        gates = json.dumps(str(self.gates))
        self.file.write_text(f"notebooks: [{{notebook: toy.ipynb, parameters: {{gates: {gates}}}}}]\n{text}")

    def run(self, *options):
        return main([*self.arguments, *options])

    def starts(self, seed="*"):
        return list(self.gates.glob(f"start-{seed}-*"))

    def table(self, name="results.csv"):
        return pd.read_csv(self.out / name, dtype=str, keep_default_na=False)


@pytest.fixture
def sweep(tmp_path, write_notebook):
    return Sweep(tmp_path, write_notebook)


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(stack, *arguments, **options):
    process = subprocess.Popen([sys.executable, "-m", *arguments], **options)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def test_failures_do_not_stop_the_rest_and_only_changed_runs_are_redone(sweep, monkeypatch, write_notebook):
    monkeypatch.setattr(workers, "cores", lambda: 4)
    (sweep.folder / "input.txt").write_text("007")
    sweep.file.write_text(f"""
parameters: {{gates: "{sweep.gates}"}}
notebooks:
  - {{notebook: toy.ipynb, grid: {{rate: [0, 1e-1]}}, parameters: {{label: "=<b>x"}}}}
  - {{notebook: toy.ipynb, parameters: {{source: input.txt}}, seeds: [1]}}
  - {{notebook: toy.ipynb, parameters: {{label: die}}}}
""")
    assert sweep.run("--jobs", "2") == 1
    runs, results = sweep.table("runs.csv"), sweep.table()
    assert runs["status"].tolist() == ["failed", "done", "done", "failed"]
    assert "ZeroDivisionError" in runs["error"][0] and "kernel stopped" in runs["error"][3]
    assert (sweep.out / "runs" / runs["run"][0] / "failed.ipynb").exists()
    assert results[["rate", "label", "value", "extra", "result_rate"]].values.tolist() == [
        ["0.1", "'=<b>x", "10.0", "007", "-1e-05"],
        ["", "", "4.0", "007", "-1e-05"],
    ]
    assert "<b>" not in (page := (sweep.out / "index.html").read_text()) and "=&lt;b&gt;x" in page
    assert {mark.read_text() for mark in sweep.starts()} == {"2"}  # four cores between two kernels
    record = json.loads((sweep.out / "runs" / runs["run"][2] / "record.json").read_text())
    assert record["seed"] == 1 and record["parameters"]["rate"] == 0.5 and "numpy" in record["versions"]
    assert list(record["inputs_sha256"].values()) == [
        "629f4cf9337b0d0c76f305d860f98894cfa8c279516b425747514ca8710deb97"
    ]

    sweep.file.write_text(sweep.file.read_text().replace("[0, 1e-1]", "[0.1]").rsplit("  - ", 1)[0])
    assert sweep.run() == 0 and len(sweep.starts()) == 4
    (sweep.folder / "input.txt").write_text("new")
    assert sweep.run() == 0 and len(sweep.starts()) == 5
    assert sweep.table()["extra"].tolist() == ["007", "new"]

    keys = [run.job.key for run in read_sweep(sweep.file)]
    write_notebook(sweep.folder / "toy.ipynb", PARAMETERS, CODE + "pass")
    assert not set(keys) & {run.job.key for run in read_sweep(sweep.file)}


def test_an_errors_message_reaches_the_terminal_and_no_file(sweep, write_notebook, capsys):
    write_notebook(sweep.folder / "toy.ipynb", PARAMETERS, "raise KeyError('pat' + 'ient-17')")
    sweep.write("")
    assert sweep.run() == 1
    assert "patient-17" in capsys.readouterr().out and "KeyError" in sweep.table("runs.csv")["error"][0]
    files = [path for path in sweep.out.rglob("*") if path.is_file()]
    assert "failed.ipynb" in [path.name for path in files]
    assert [path.name for path in files if b"patient-17" in path.read_bytes()] == []


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_resumes_after_a_kill(sweep, stop):
    sweep.write("seeds: [0, 1]")
    (sweep.gates / "hold-1").touch()
    (temporary := sweep.folder / "tmp").mkdir()
    with ExitStack() as stack:
        stack.callback((sweep.gates / "hold-1").unlink)
        command = start(
            stack,
            *("persona_lib.cli", *sweep.arguments, "--jobs", "1"),
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(temporary)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        with command.stdout as lines:
            assert any(line.startswith(b"[1/2]") for line in lines)
            (mark,) = wait_for(lambda: sweep.starts(1))
            assert sweep.run() == 2 and len(sweep.starts()) == 2  # the folder is busy
            command.send_signal(stop)
            assert command.wait(60) != 0
        wait_for(lambda: has_ended(int(mark.name.split("-")[3])))  # no kernel is left behind
    assert not list(temporary.rglob("*.ipynb"))
    assert sweep.run() == 0 and not (sweep.out / SCRATCH).exists()
    assert (len(sweep.starts(0)), len(sweep.starts(1))) == (1, 2)
    assert sweep.table()["value"].tolist() == ["2.0", "4.0"]


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_table(sweep, free_port, write_notebook):
    sweep.write("seeds: [0, 1, 2]")
    write_notebook(sweep.folder / "toy.ipynb", PARAMETERS, "import beside", CODE)
    (sweep.folder / "beside.py").touch()
    assert sweep.run() == 0
    local = (sweep.out / "results.csv").read_bytes()
    sweep.out.rename(sweep.folder / "local")
    for mark in sweep.starts():
        mark.unlink()

    (sweep.gates / "hold-1").touch()
    port = str(free_port())
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.callback((sweep.gates / "hold-1").unlink, missing_ok=True)
        start(stack, "dask", "scheduler", "--port", port, *loopback, cwd=sweep.folder)
        one_thread = ["dask", "worker", address, "--nthreads", "1", "--no-nanny", *loopback]
        cluster = {
            worker.pid: worker for worker in (start(stack, *one_thread, cwd=sweep.folder) for _ in "ab")
        }
        command = start(stack, "persona_lib.cli", *sweep.arguments, "--scheduler", address)
        (mark,) = wait_for(lambda: sweep.starts(1))
        lost = cluster[int(mark.name.split("-")[2])]
        lost.kill()
        lost.wait()
        (sweep.gates / "hold-1").unlink()
        assert command.wait(300) == 0
    assert len(sweep.starts(1)) == 2
    assert (sweep.out / "results.csv").read_bytes() == local


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {rat: [1]}", "Did you mean 'rate'"),
        ("grid: {rate: [1, high]}", "rate must be a number in toy.ipynb, not 'high'"),
        ("parameters: {quick: 1}", "true or false"),
        ("seeds: [0, 1.5]", "seed must be a whole number"),
        ("seeds: [true]", "seed must be a whole number"),
        ("parameters: {label: 7}", "put it in quotes"),
        ("grid: {rate: 1}", "must be a list"),
        ("seeds: []", "must be a list"),
        ("gird: {}", "Did you mean 'grid'"),
        ("grid: {rate: [1], rate: [2]}", "set twice"),
        ("grid: {seed: [1]}\nseeds: [2]", "set twice"),
        ("parameters: {results_dir: figures}", "folder of its own"),
        ("parameters: {source: gone.csv}", "there is no file 'gone.csv'"),
        ("grid: {rate: [1", "sweep.yml"),
        (f"grid: {{rate: {list(range(101))}}}\nseeds: {list(range(100))}", "more than 10,000 runs"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_before_anything_starts(sweep, capsys, text, message):
    sweep.write(text)
    assert sweep.run() == 2
    assert message in capsys.readouterr().err
    assert not sweep.out.exists()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("03_personality", "Did you mean '03_personality_mf'"),
        ("{notebook: 3, grid: {users: [100, many]}}", "users must be a whole number"),
        ("{notebook: 03, parameters: {dataset: persbias}}", "Did you mean 'pers-bias'"),
    ],
)
def test_a_mistake_about_a_chapter_is_refused(sweep, entry, message):
    sweep.file.write_text(f"notebooks: [{entry}]")
    with pytest.raises(InputError, match=message):
        read_sweep(sweep.file)


def test_values_mean_what_they_look_like(sweep):
    sweep.write("grid: {label: [no, 007, 2020-01-01, 1:30]}\nparameters: {rate: 1e-3, quick: false}")
    runs = read_sweep(sweep.file)
    assert [run.given["label"] for run in runs] == ["no", "007", "2020-01-01", "1:30"]
    assert runs[0].given["rate"] == 0.001 and runs[0].given["quick"] is False


def test_runs_that_differ_only_in_odd_characters_get_their_own_folders(sweep):
    sweep.write('grid: {label: ["../a", "..?a", "../a"]}')
    names = [run.name for run in read_sweep(sweep.file)]
    assert len(set(names)) == len(names) == 2 and "/" not in "".join(names)


def test_a_worker_refuses_an_input_that_is_not_the_one_checked(sweep):
    (sweep.folder / "input.txt").write_text("old")
    job = JobMaker(sweep.folder).job(sweep.folder / "toy.ipynb", {"source": "input.txt"})
    (sweep.folder / "input.txt").write_text("new")
    assert "has changed" in job.run().error


def test_a_file_of_the_users_stops_the_sweep_before_it_starts(sweep, capsys):
    sweep.write("")
    sweep.out.mkdir()
    (sweep.out / "results.csv").write_text("mine")
    assert sweep.run() == 2
    assert "results.csv" in capsys.readouterr().err
    assert (sweep.out / "results.csv").read_text() == "mine" and not sweep.starts()


def test_a_folder_replaces_and_removes_only_its_own_files(tmp_path):
    OutputFolder(tmp_path).publish({"a": b"1", "stale": b"1", "edited": b"1"}, "first")
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "notes").write_text("mine")
    for name in ("edited", "notes"):
        with pytest.raises(InputError, match=name):
            OutputFolder(tmp_path).publish({"a": b"2", name: b"2"}, "second")
    assert OutputFolder(tmp_path).holds("first")
    OutputFolder(tmp_path).publish({"a": b"2"}, "second")
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {
        "a": "2",
        "edited": "mine",
        "notes": "mine",
    }
    (tmp_path / "a").unlink()
    assert not OutputFolder(tmp_path).holds("second")


@pytest.mark.parametrize("writes", range(4))
def test_a_folder_recovers_from_a_kill_at_any_write(tmp_path, monkeypatch, writes):
    OutputFolder(tmp_path).publish({"a": b"1"}, "first")
    left = iter([os.fsync] * writes)
    with monkeypatch.context() as patch, pytest.raises((StopIteration, RuntimeError)):
        patch.setattr(os, "fsync", lambda file: next(left)(file))
        OutputFolder(tmp_path).publish({"a": b"2", "b": b"2"}, "second")
    assert not OutputFolder(tmp_path).holds("second")
    assert OutputFolder(tmp_path).holds("first") == (writes == 0)
    OutputFolder(tmp_path).publish({"a": b"3", "b": b"3"}, "third")
    assert OutputFolder(tmp_path).holds("third")


@pytest.mark.parametrize("path", sorted(ROOT.glob("sweeps/*.yml")), ids=lambda path: path.name)
def test_the_shipped_sweeps_fit_their_notebooks(path):
    runs = read_sweep(path)
    if path.stem == "chapters":
        assert [run.job.name for run in runs] == [name for name in chapters() if not name.startswith("09")]
    else:
        assert len(runs) > 1
