import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from exactree.cli.main import cli

KEYS = "status value lower_bound engine seconds depth nodes leaves total_path_length tree stopped"


def run(*arguments):
    return CliRunner().invoke(
        cli, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture
def votes(instances):
    return instances / "tables/house-votes.csv"


def test_json_has_the_documented_keys(votes):
    answer = json.loads(run("solve", votes, "--minimize", "average-depth,nodes", "--json").stdout)
    assert answer.keys() >= {*KEYS.split(), "value_fraction", "second_value", "second_lower_bound"}
    assert answer["value"] == answer["total_path_length"] / answer["problem"]["rows"]
    assert (answer["status"], answer["tree"]["roots"]) == ("optimal", [0])


def test_a_saved_tree_verifies_and_a_damaged_one_does_not(votes, tmp_path):
    saved = tmp_path / "tree.json"
    assert "optimal: depth" in run("solve", votes, "--out", saved).stdout
    assert run("verify", votes, saved).exit_code == 0
    damaged = tmp_path / "damaged.json"
    damaged.write_text(saved.read_text().replace("democrat", "republican"))
    for other in (votes, saved):
        outcome = run("verify", other, damaged, "--json")
        assert outcome.exit_code == 1 and json.loads(outcome.stdout)["counterexample"]


def test_no_tree_within_the_caps_exits_1(votes):
    outcome = run("solve", votes, "--max-depth", 1)
    assert outcome.exit_code == 1 and "no tree has depth at most 1" in outcome.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--minimize", "node"], "did you mean 'nodes'"),
        (["--minimize", "depth,depth"], "several different"),
        (["--minimize", "average-cost", "--tree", "ndt"], "deterministic"),
        (["--minimize", "average-depth", "--engine", "sat"], "--engine auto"),
        (["--costs", "crime=-1"], "at least 0"),
        (["--task", "any"], "this is a table"),
        (["--workers", 0], "workers"),
        (["--out", "no/such/folder/tree.json"], "no folder"),
    ],
)
def test_bad_options_exit_2_with_their_cause(votes, options, message):
    outcome = run("solve", votes, *options)
    assert outcome.exit_code == 2 and message in outcome.stderr and not outcome.stdout


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from exactree.cli.main import cli\n"
        "cli(['--help'], standalone_mode=False); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_terminal_shows_the_bounds(tmp_path):
    table = tmp_path / "noise.csv"
    run("generate", "random-table", "--rows", 300, "--n", 40, "--out", table)
    screen, terminal = pty.openpty()
    command = ["-m", "exactree", "solve", table, "--minimize", "nodes", "--time-limit", "inf"]
    with subprocess.Popen([sys.executable, *command], stderr=terminal) as solving:
        os.close(terminal)
        shown = b""
        while b"(at least" not in shown:
            shown += os.read(screen, 4096)
        solving.kill()
    assert b"nodes " in shown
