"""Formulas and their refutations as files, for other solvers and checkers."""

from collections.abc import Iterable
from pathlib import Path

from exactree.deadline import Deadline
from exactree.engines.sat_driver import refutation
from exactree.formats.files import Location, replacing, require_writable
from exactree_models.encodings import exchange
from exactree_models.encodings.formula import Formula
from exactree_models.errors import WrongAnswerError, unknown

WRITERS = {".cnf": exchange.cnf_lines, ".wcnf": exchange.wcnf_lines, ".pbtxt": exchange.cp_lines}
FORMULA_FILE = "better.cnf"
REFUTATION_FILE = "better.drat"


def model_suffix(path: Location) -> str:
    """The format that a path asks for. Call it before long work."""
    if (suffix := Path(path).suffix.lower()) not in WRITERS:
        raise unknown("model format", suffix, WRITERS)
    return suffix


def write_formula(
    formula: Formula,
    path: Location,
    comments: Iterable[str] = (),
    *,
    source: Location | None = None,
) -> None:
    """Writes DIMACS CNF (.cnf), WCNF (.wcnf) or a CP-SAT model (.pbtxt)."""
    _write_lines(path, WRITERS[model_suffix(path)](formula, comments), source)


def write_refutation(
    formula: Formula,
    folder: Location,
    deadline: Deadline,
    comments: Iterable[str] = (),
    *,
    source: Location | None = None,
) -> None:
    """Writes the formula for "one better" and then, once it is found, its DRAT refutation."""
    proof = Path(folder, REFUTATION_FILE)
    Path(folder).mkdir(parents=True, exist_ok=True)
    require_writable(proof, source)
    proof.unlink(missing_ok=True)  # An earlier run's proof must not pass for this formula's.
    write_formula(formula, Path(folder, FORMULA_FILE), comments, source=source)
    if (steps := refutation(formula, deadline)) is None:
        raise WrongAnswerError("the formula for a better answer has a model")
    deadline.check()
    _write_lines(proof, (f"{step}\n" for step in steps), source)


def _write_lines(path: Location, lines: Iterable[str], source: Location | None) -> None:
    with replacing(path, source=source) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(lines)
