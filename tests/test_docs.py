"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import exactree
from docs import generate
from exactree.cli.main import cli
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The examples of the generated pages are those of the docstrings, which have their own test.
WRITTEN = [page for page in PAGES if generate.NOTICE not in page.read_text(encoding="utf-8")]
MODULES = [
    ".".join(path.relative_to(ROOT / source).with_suffix("").parts)
    for source in ("models", "solver")
    for path in sorted((ROOT / source).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def scratch_checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "instances", tmp_path / "instances")
    monkeypatch.chdir(tmp_path)


def without_times(text):
    return re.sub(r"\d+\.\d+ s\b", "… s", text)


def run_commands(block):
    """A command must print what the page shows, or end well if the page shows nothing."""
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


def run_python(block, names):
    """Returns the names that the page has defined so far."""
    examples = doctest.DocTestParser().get_doctest(block, names, "example", None, 0)
    assert not doctest.DocTestRunner(optionflags=OPTIONS).run(examples, clear_globs=False).failed
    return examples.globs


@pytest.mark.usefixtures("scratch_checkout")
@pytest.mark.parametrize("page", WRITTEN, ids=name_of)
def test_examples(page):
    names = {}
    for file, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(block, encoding="utf-8")
        elif language == "console":
            run_commands(block)
        else:
            names = run_python(block, names)


@pytest.mark.usefixtures("scratch_checkout")
@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module):
    outcome = doctest.testmod(importlib.import_module(module), optionflags=OPTIONS)
    assert outcome.attempted and not outcome.failed


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As a code host makes them. `mkdocs build --strict` checks those of the site."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_pages_that_the_source_cites_exist():
    for folder in ("models", "solver", "benchmarks"):
        for path in (ROOT / folder).rglob("*.py"):
            for cited in re.findall(r"docs/[\w/-]+\.md", path.read_text(encoding="utf-8")):
                assert (ROOT / cited).exists(), f"{name_of(path)} cites {cited}"


@pytest.mark.parametrize("file", generate.PAGES)
def test_generated_pages_are_current(file):
    is_current = (generate.REFERENCE / file).read_text(encoding="utf-8") == generate.PAGES[file]()
    assert is_current, "run `python docs/generate.py`"


def test_every_public_name_and_command_is_in_the_reference():
    assert {name.lower() for name in exactree.__all__} <= {
        *anchors(generate.REFERENCE / "python.md")
    }
    assert {*cli.list_commands(None)} <= {*anchors(generate.REFERENCE / "commands.md")}
