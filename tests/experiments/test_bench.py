import json
import math
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from distributed import Client

from exactree.cli.main import cli
from exactree.experiments.bench import DisagreementError, bench
from exactree_models.errors import InputError
from tests.experiments.samples import XOR, lines, runners

LOOPBACK = "127.0.0.1"
JOBS = 20
DEPTH = {"measures": ["depth"], "time_limit": math.inf}


@pytest.fixture
def many(tmp_path, monkeypatch):
    """Two copies each of 10 instances, at a path that is right only in this working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "many").mkdir()
    for number in range(JOBS):
        (folder := tmp_path / "many" / str(number % 2)).mkdir(exist_ok=True)
        (folder / f"{number // 2}.csv").write_text(XOR)
    return "many"


def assert_each_was_solved_once(folder):
    records = lines(folder)
    assert len({record["instance"] for record in records}) == len(records) == JOBS
    assert {(record["status"], record["value"]) for record in records} == {("optimal", 2)}


def test_a_local_batch(tmp_path):
    (tmp_path / "broken.rules").write_text("a = -> 1")
    (tmp_path / "pairs.rules").write_text("a=1 & b=1 -> 1\nc=1 & d=1 -> 2")
    (tmp_path / "xor.csv").write_text(XOR)
    out, listening = tmp_path / "out", set()

    def watch(_):
        sockets = psutil.Process().net_connections()
        listening.update(s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN)

    options = {**DEPTH, "engines": ["auto", "greedy"], "workers": 1}
    result = bench(tmp_path, out, progress=watch, **options)
    assert listening == {LOOPBACK}
    assert (result.ran, len(result.failures)) == (6, 2)
    assert [record["value"] for record in result.records] == [None, None, 4, 4, 2, 2]
    assert lines(out)[0].keys() >= {
        "instance",
        "sha256",
        "seconds",
        "memory_mb",
        "seed",
        "versions",
    }
    assert not runners()

    written = (out / "results.jsonl").read_text()
    assert bench(tmp_path, out, **options).resumed == 6
    assert (out / "results.jsonl").read_text() == written

    forged = {**result.records[-2], "engine": "sat", "value": 3, "lower_bound": 3}
    (out / "results.jsonl").write_text(written + json.dumps(forged) + "\n")
    with pytest.raises(DisagreementError, match="sat proves at least 3"):
        bench(tmp_path, out, **options)
    assert "Do not rely on them" in (out / "report.html").read_text()
    arguments = [str(tmp_path), "--out", str(out), "--measure", "depth", "--json"]
    printed = CliRunner().invoke(cli, ["bench", *arguments])
    assert printed.exit_code == 1
    assert "engines disagree" in json.loads(printed.stdout)["faults"][0]


KILLED_BATCH = """
import math, signal, exactree

def die(progress):
    if progress.done == 3:
        signal.raise_signal(signal.SIGKILL)

exactree.bench("many", "out", measures=["depth"], time_limit=math.inf, workers=1, progress=die)
"""


def test_it_resumes_after_kill_9_and_after_ctrl_c(many, tmp_path):
    out = tmp_path / "out"
    # The jobs' process shares the pipe of stderr, so this returns only once that has ended too.
    first = subprocess.run([sys.executable, "-c", KILLED_BATCH], stderr=subprocess.PIPE)
    assert first.returncode == -signal.SIGKILL and len(lines(out)) == 3
    kept = (results := out / "results.jsonl").read_text()

    def interrupt(progress):
        if progress.done == 5:
            raise KeyboardInterrupt

    second = bench(many, out, workers=1, progress=interrupt, **DEPTH)
    assert (second.stopped, second.resumed, second.ran) == ("interrupted", 3, 2)
    assert (out / "report.html").exists()
    third = bench(tmp_path / many, out, workers=1, **DEPTH)
    assert (third.resumed, third.ran) == (5, JOBS - 5)
    assert results.read_text().startswith(kept)
    assert_each_was_solved_once(out)


@contextmanager
def cluster(folder):
    """A scheduler's address, and its process and two workers', which run in another folder."""
    folder.mkdir()
    quiet = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    with ExitStack() as stack:

        def start(program, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *quiet]
            process = psutil.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.callback(kill, process)
            return process

        announced = ["--scheduler-file", str(folder / "scheduler.json")]
        scheduler = start("scheduler", "--port", "0", *announced)
        workers = [start("worker", *announced, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=announced[1], timeout=300) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
        yield address, scheduler, workers


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.wait()


def test_a_real_cluster_that_loses_a_worker(many, tmp_path):
    with cluster(tmp_path / "elsewhere") as (address, _, (lost, kept)):
        lost.suspend()  # So it still holds jobs when it is killed.

        def kill_a_worker(progress):
            if progress.done == 1:
                kill(lost)

        bench(many, "out", scheduler=address, progress=kill_a_worker, **DEPTH)
        assert not runners(kept)
    assert_each_was_solved_once(tmp_path / "out")


def test_a_job_that_dask_gives_up_and_a_lost_scheduler(many, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    out = tmp_path / "out"
    with cluster(tmp_path / "elsewhere") as (address, scheduler, workers):
        # Suspended workers end no job, so the first line is that of a lost one.
        for worker in workers:
            worker.suspend()

        def sabotage(progress):
            if progress.done:
                kill(scheduler)

        def kill_a_busy_worker():
            with Client(address, set_as_default=False) as client:
                while not all(client.processing().values()):
                    continue
            workers[0].kill()

        with ThreadPoolExecutor() as pool, pytest.raises(InputError, match="again to resume"):
            pool.submit(kill_a_busy_worker)
            bench(many, out, scheduler=address, progress=sabotage, **DEPTH)
    lost = lines(out)
    assert {(line["status"], line["stopped"]) for line in lost} == {("unknown", "worker-lost")}
    result = bench(many, out, workers=1, **DEPTH)
    assert result.statuses == {"optimal": JOBS - len(lost), "unknown": len(lost)}


def test_a_version_1_journal_opens_resumes_and_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = Path(__file__).with_name("version-1.jsonl").read_text()
    (tmp_path / "xor.csv").write_text(XOR)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.jsonl").write_text(saved)
    result = bench("xor.csv", "out", measures=["bounds", "heuristics", "depth,nodes", "reduct"])
    assert (result.ran, result.resumed) == (0, 4)
    assert (tmp_path / "out" / "results.jsonl").read_text() == saved
    assert (tmp_path / "out" / "depths.csv").read_text().split()[1:] == [
        ".,rules,2,2,1",
        ".,table,2,2,1",
    ]
