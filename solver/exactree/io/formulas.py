"""Formulas and their refutations as files, for other solvers and checkers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from exactree.io.files import Location, replacing, require_writable
from exactree.runtime.deadline import Deadline
from exactree_models.encodings import exchange
from exactree_models.encodings.formula import Formula
from exactree_models.errors import unknown
from exactree_models.problems import Problem

WRITERS = {".cnf": exchange.cnf_lines, ".wcnf": exchange.wcnf_lines, ".pbtxt": exchange.cp_lines}
FORMULA_FILE = "better.cnf"
REFUTATION_FILE = "better.drat"
LINES_PER_CHECK = 10_000


def model_suffix(path: Location) -> str:
    """The format that a path asks for. Call it before long work."""
    if (suffix := Path(path).suffix.lower()) not in WRITERS:
        raise unknown("model format", suffix, WRITERS)
    return suffix


def source_file(problem: Problem) -> str:
    """The file that a problem came from, which nothing may overwrite."""
    return str(problem.reading.get("file") or "")


def write_formula(
    formula: Formula,
    path: Location,
    comments: Iterable[str] = (),
    *,
    source: Location | None = None,
    deadline: Deadline | None = None,
) -> None:
    """Writes DIMACS CNF (.cnf), WCNF (.wcnf) or a CP-SAT model (.pbtxt)."""
    _write_lines(path, WRITERS[model_suffix(path)](formula, comments), source, deadline)


def write_refutation(
    formula: Formula,
    folder: Location,
    deadline: Deadline,
    comments: Iterable[str] = (),
    *,
    refute: Callable[[], Iterable[str]],
    source: Location | None = None,
) -> None:
    """Writes the formula for "one better" and then, once it is found, its DRAT refutation.

    `refute` gives the refutation's steps. It may take long, so it is called last.
    """
    proof = Path(folder, REFUTATION_FILE)
    Path(folder).mkdir(parents=True, exist_ok=True)
    require_writable(proof, source)
    proof.unlink(missing_ok=True)  # An earlier run's proof must not pass for this formula's.
    write_formula(formula, Path(folder, FORMULA_FILE), comments, source=source, deadline=deadline)
    _write_lines(proof, (f"{step}\n" for step in refute()), source, deadline)


def _write_lines(
    path: Location, lines: Iterator[str], source: Location | None, deadline: Deadline | None
) -> None:
    """At the deadline nothing is written, so that a file never appears after its run has ended."""
    with replacing(path, source=source) as draft, draft.open("w", encoding="utf-8") as file:
        while text := "".join(islice(lines, LINES_PER_CHECK)):
            file.write(text)
            if deadline:
                deadline.check()
