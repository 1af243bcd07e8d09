"""What every command has: help that is a reference, and outputs that spare its inputs."""

import inspect
import shlex
import shutil

import click
import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli

WITH_FUNCTIONS = [name for name in cli.commands if name not in ("export", "generate", "bench")]


def run(line):
    return CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", cli.commands)
def test_the_help_explains_each_option_and_its_example_runs(name, instances):
    options = [each for each in cli.commands[name].params if isinstance(each, click.Option)]
    shown = run(f"{name} --help").stdout
    assert all(option.help and option.opts[0] in shown for option in options)
    assert f"  {name} " in run("--help").stdout

    shutil.copytree(instances, "instances")
    example = shown.split("Example:\n  exactree ")[1]
    outcome = run(example)
    finds_faults = name == "check"
    assert example.startswith(name) and outcome.exit_code == finds_faults, outcome.output


@pytest.mark.parametrize("name", WITH_FUNCTIONS)
def test_a_default_is_that_of_the_function(name):
    parameters = inspect.signature(getattr(exactree, name)).parameters
    for option in cli.commands[name].params:
        has_default = isinstance(option.default, str | int | float)
        if has_default and option.name in parameters.keys() - {"time_limit"}:
            assert option.default == parameters[option.name].default, option.name


@pytest.mark.parametrize("out", ["rows.txt", "./rows.txt", "link.txt"])
@pytest.mark.parametrize(
    "line",
    [
        "solve two.rules --samples rows.txt",
        "pareto two.rules --samples rows.txt --point 1",
        "solve rows.txt",
        "predict tree.json rows.txt",
    ],
)
def test_no_output_replaces_an_input(line, out, folder):
    (folder / "two.rules").write_text("a=1 & b=1 -> yes\nelse -> no\n")
    (rows := folder / "rows.txt").write_text(before := "a,b\n0,1\n1,1\n1,0\n")
    (folder / "link.txt").symlink_to(rows)
    assert run("solve two.rules --samples rows.txt --out tree.json").exit_code == 0
    outcome = run(f"{line} --out {out}")
    assert outcome.exit_code == 2 and "this is an input file" in outcome.stderr
    assert rows.read_text() == before
