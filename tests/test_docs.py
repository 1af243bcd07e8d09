"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT / source).with_suffix("").parts)
    for source in ("models", "solver")
    for path in sorted((ROOT / source).rglob("*.py"))
    if ">>> " in path.read_text()
]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def scratch_checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "instances", tmp_path / "instances")
    monkeypatch.chdir(tmp_path)


def without_times(text):
    return re.sub(r"\d+\.\d+ s\b", "… s", text)


@each_page
def test_examples(page):
    """A command must end well, and print what the page shows if it shows anything."""
    text = page.read_text()
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = example.partition("\n")
            program, *arguments = shlex.split(command, comments=True)
            assert program == "exactree"
            outcome = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            if shown.strip():
                printed = without_times(outcome.stdout or outcome.stderr)
                matches = doctest.OutputChecker().check_output
                assert matches(without_times(shown), printed, OPTIONS), f"{command}\n{printed}"
            else:
                assert outcome.exit_code == 0, f"{command}\n{outcome.output}"
    examples = doctest.DocTestParser().get_doctest(
        re.sub(r"^```.*", "", text, flags=re.MULTILINE), {}, page.name, str(page), 0
    )
    assert doctest.DocTestRunner(optionflags=OPTIONS).run(examples).failed == 0


@each_page
def test_links(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module):
    outcome = doctest.testmod(importlib.import_module(module), optionflags=OPTIONS)
    assert outcome.attempted and not outcome.failed


def test_every_command_and_public_name_is_listed():
    listing = (ROOT / "docs/interface.md").read_text()
    for name in exactree.__all__:
        assert getattr(exactree, name) and f"`{name}`" in listing
    for command in cli.list_commands(None):
        assert f"`exactree {command}" in listing
