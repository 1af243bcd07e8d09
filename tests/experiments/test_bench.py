import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from distributed import Client

from exactree.cli.main import cli
from exactree.experiments.bench import DisagreementError, bench
from exactree_models.errors import InputError
from tests.experiments.samples import XOR, eventually, is_alive, lines, runners

LOOPBACK = "127.0.0.1"


@pytest.fixture
def many(tmp_path, monkeypatch):
    """Two copies each of 150 instances, at a path that is right only in this working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "many").mkdir()
    for number in range(300):
        (folder := tmp_path / "many" / str(number % 2)).mkdir(exist_ok=True)
        (folder / f"{number // 2}.csv").write_text(XOR)
    return "many"


def assert_each_was_solved_once(folder):
    records = lines(folder)
    assert len({record["instance"] for record in records}) == len(records) == 300
    assert {(record["status"], record["value"]) for record in records} == {("optimal", 2)}


def test_a_local_batch(tmp_path):
    (tmp_path / "broken.rules").write_text("a = -> 1")
    (tmp_path / "pairs.rules").write_text("a=1 & b=1 -> 1\nc=1 & d=1 -> 2")
    (tmp_path / "xor.csv").write_text(XOR)
    out, listening = tmp_path / "out", set()

    def watch(_):
        sockets = psutil.Process().net_connections()
        listening.update(s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN)

    options = {"measures": ["depth"], "engines": ["auto", "greedy"], "workers": 1}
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
    eventually(lambda: not runners(psutil.Process()))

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


def test_it_resumes_after_kill_9_and_after_ctrl_c(many, tmp_path):
    out = tmp_path / "out"
    options = ["--out", "out", "--measure", "depth", "--workers", "1"]
    with psutil.Popen([sys.executable, "-m", "exactree", "bench", many, *options]) as first:
        try:
            results = out / "results.jsonl"
            eventually(lambda: results.exists() and results.read_text().count("\n") >= 3)
            [runner] = runners(first)
        finally:
            first.kill()
    eventually(lambda: not is_alive(runner))
    kept = results.read_text().rpartition("\n")[0]

    def interrupt(progress):
        if progress.done == kept.count("\n") + 3:
            raise KeyboardInterrupt

    second = bench(many, out, measures=["depth"], workers=1, progress=interrupt)
    assert second.stopped == "interrupted" or second.resumed > 298
    assert (out / "report.html").exists()
    third = bench(tmp_path / many, out, measures=["depth"], workers=1)
    assert third.resumed == second.resumed + second.ran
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
            stack.callback(lambda: is_alive(process) and process.kill())
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        announced = folder / "scheduler.json"
        eventually(lambda: announced.exists() and announced.read_text().rstrip().endswith("}"))
        address = json.loads(announced.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=300)
        yield address, scheduler, workers


def test_a_real_cluster_that_loses_a_worker(many, tmp_path):
    with cluster(tmp_path / "elsewhere") as (address, _, workers):
        orphans = []

        def kill_a_worker(progress):
            if progress.done == 10:
                orphans.extend(eventually(lambda: runners(workers[0])))
                workers[0].kill()

        bench(many, "out", measures=["depth"], scheduler=address, progress=kill_a_worker)
        assert orphans
        eventually(lambda: not any(map(is_alive, orphans)) and not runners(workers[1]))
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
                scheduler.kill()

        def kill_a_busy_worker():
            with Client(address, set_as_default=False) as client:
                eventually(lambda: all(client.processing().values()))
            workers[0].kill()

        with ThreadPoolExecutor() as pool, pytest.raises(InputError, match="again to resume"):
            pool.submit(kill_a_busy_worker)
            bench(many, out, measures=["depth"], scheduler=address, progress=sabotage)
    lost = lines(out)
    assert {(line["status"], line["stopped"]) for line in lost} == {("unknown", "worker-lost")}
    result = bench(many, out, measures=["depth"], workers=1)
    assert result.statuses == {"optimal": 300 - len(lost), "unknown": len(lost)}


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
        "rules,2,2,1",
        "table,2,2,1",
    ]
