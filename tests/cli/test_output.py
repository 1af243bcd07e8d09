"""What every command promises about its files and its exit code."""

import json
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli
from exactree.runtime.deadline import Deadline, Stop


def run(line):
    return CliRunner().invoke(cli, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xor.csv").write_text("a,b,c,d\n0,0,0,n\n0,1,0,y\n1,0,1,y\n1,1,1,n\n")
    (tmp_path / "two.rules").write_text("a=1 & b=1 -> yes\nb=0 -> no\na=0 -> no\n")
    exactree.save_tree(exactree.solve("xor.csv").tree, "tree.json")
    return tmp_path


def stop_every_run(monkeypatch, reason):
    """Each deadline has passed before its work begins."""
    create = Deadline.__init__

    def stopped(self, seconds=None):
        create(self, seconds)
        self.stop(reason)

    exactree.reduct("xor.csv")  # The first one loads its kernels under a deadline.
    monkeypatch.setattr(Deadline, "__init__", stopped)
    monkeypatch.setattr(Deadline, "run", lambda *_, **__: None)


SEARCHES = [
    "solve xor.csv --out result.json",
    "pareto xor.csv --point 1 --out result.json",
    "pareto xor.csv --plot result.svg",
    "reduct xor.csv --out result.csv",
    "reduct xor.csv --all --out result.csv",
    "reduct xor.csv --export result.wcnf",
    "bdm xor.csv --out result.csv",
    "encode xor.csv --out result.wcnf",
    "hunt --tries 5 --out result.rules",
]
OTHER_WRITERS = [
    "simplify tree.json --out result.json",
    "export tree.json --json --out result.txt",
    "predict tree.json xor.csv --json --out result.csv",
    "generate random-table --out result.csv",
]


@pytest.mark.parametrize("line", SEARCHES + OTHER_WRITERS)
def test_a_closed_pipe_costs_no_file(line, folder, monkeypatch):
    def closed(*_, **__):
        raise BrokenPipeError(32, "Broken pipe")

    monkeypatch.setattr("click.echo", closed)
    monkeypatch.setattr("builtins.print", closed)
    assert run(line).exit_code == 1
    assert (folder / line.split()[-1]).stat().st_size


@pytest.mark.parametrize(("reason", "code"), [(Stop.TIME_LIMIT, 1), (Stop.INTERRUPTED, 130)])
@pytest.mark.parametrize("line", SEARCHES)
def test_an_older_file_is_kept_and_never_passes_for_the_result(
    line, reason, code, folder, monkeypatch
):
    (older := folder / line.split()[-1]).write_text("older")
    stop_every_run(monkeypatch, reason)
    outcome = run(f"{line} --json")
    assert outcome.exit_code == code and json.loads(outcome.stdout)["stopped"] == reason
    assert f"{older.name} was not written" in outcome.stderr and "older one" in outcome.stderr
    assert older.read_text() == "older"


@pytest.mark.parametrize("command", ["solve", "reduct"])
def test_an_unfinished_proof_fails_and_leaves_no_older_one(command, folder, monkeypatch):
    assert run(f"{command} xor.csv --proof proof").exit_code == 0
    assert (folder / "proof/better.drat").exists()
    stop_every_run(monkeypatch, Stop.TIME_LIMIT)
    assert run(f"{command} xor.csv --proof proof").exit_code == 1
    assert not (folder / "proof/better.drat").exists()


@pytest.mark.parametrize(
    "line",
    [
        "solve xor.csv",
        "pareto xor.csv",
        "bounds xor.csv",
        "reduct xor.csv",
        "reduct xor.csv --check a,b",
        "bdm xor.csv",
        "verify xor.csv tree.json",
        "check two.rules",
        "certificate two.rules --input a=1,b=1",
        "ask xor.csv --input a=1,b=1,c=1",
        "hunt",
    ],
)
def test_ctrl_c_before_any_answer_exits_130(line, monkeypatch):
    stop_every_run(monkeypatch, Stop.INTERRUPTED)
    assert run(line).exit_code == 130


@pytest.mark.parametrize("module", ["click", "numpy", "numba"])
def test_ctrl_c_during_start_up_exits_130_in_silence(module):
    script = f"""
import signal, sys
class Presser:
    def find_spec(self, name, *_):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Presser())
from exactree.__main__ import main
main()
"""
    outcome = subprocess.run(
        [sys.executable, "-c", script, "reduct", "xor.csv"],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (outcome.returncode, outcome.stderr) == (130, b"")


@pytest.mark.parametrize("bad", ["", "absent/{}", "{}/", "dangling-{}"])
@pytest.mark.parametrize("line", SEARCHES + OTHER_WRITERS)
def test_a_bad_path_is_refused_before_the_search(line, bad, monkeypatch):
    *arguments, name = line.split()
    os.symlink(f"absent/{name}", f"dangling-{name}")
    monkeypatch.setattr(Deadline, "run", lambda *_, **__: pytest.fail("the search has begun"))
    outcome = CliRunner().invoke(cli, [*arguments, bad.format(name)], catch_exceptions=False)
    assert outcome.exit_code == 2 and not outcome.stdout


def test_two_outputs_cannot_share_a_path():
    outcome = run("pareto xor.csv --point 1 --out a.svg --plot ./a.svg")
    assert outcome.exit_code == 2 and "writes to" in outcome.stderr


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("solve xor.csv --out result.json", "optimal: depth 2"),
        ("hunt --tries 5 --out result.rules", "# greedy / h^d"),
        ("reduct xor.csv --out result.csv", "optimal"),
        ("reduct xor.csv --all --out result.csv", "a, b"),
        ("bdm xor.csv --out result.csv", "matrix: 2 × 3"),
    ],
)
def test_the_answer_is_printed_though_saving_fails(line, answer, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.replace", full)
    outcome = run(line)
    assert outcome.exit_code == 2 and answer in outcome.stdout
    assert "No space left" in outcome.stderr


def test_a_rule_table_with_the_default_task_names_the_task_first(folder):
    (folder / "fees.csv").write_text("age,member,fee\n<18,-,none\n>=18,yes,half\n>=18,no,full\n")
    assert run("solve fees.csv --as rules").stdout.count("--task first") == 1
    for line in ("fees.csv --as rules --task all-rules", "xor.csv", "two.rules"):
        assert "--task first" not in run(f"solve {line}").stdout
