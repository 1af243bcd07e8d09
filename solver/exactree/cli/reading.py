"""The FILE argument, and the options that say how to read it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from exactree.cli.options import together


def _columns(flag: str, purpose: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(flag, multiple=True, metavar="COLUMN,…", help=purpose)


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


_OPTIONS = {
    "decision": click.option(
        "--decision",
        metavar="NAME",
        help="The decision column (by default the last), DMN decision or PLA output.",
    ),
    "ignore": _columns("--ignore", "Leave these columns out."),
    "keep": _columns("--keep", "Keep these columns, though they seem only to name the rows."),
    "numeric": _columns("--numeric", "Compare these columns, or '*' for all, with thresholds."),
    "categorical": _columns("--categorical", "Give these columns a branch per value."),
    "conflicts": click.option(
        "--conflicts",
        type=_choice("set", "majority", "any", "error"),
        help="What equal rows with different decisions answer. The default is their set.",
    ),
    "weights": click.option("--weights", metavar="COLUMN", help="The rows' priors, for averages."),
    "k": click.option(
        "--k", type=click.IntRange(min=2), help="Rules' undeclared features take 0 to K-1."
    ),
    "read_as": click.option(
        "--as",
        "read_as",
        type=_choice("table", "rules", "truth-table", "key"),
        metavar="[table|rules|truth-table]",
        help="What the rows are. In rules and truth tables, * and - mean any value.",
    ),
    "header": click.option(
        "--header",
        type=click.IntRange(min=0),
        metavar="LINE",
        help="The header's line, or 0 for none. By default it is found.",
    ),
    "sheet": click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    "decimal": click.option(
        "--decimal", type=_choice("point", "comma"), help="The decimal mark, where it is unclear."
    ),
    "encoding": click.option(
        "--encoding",
        metavar="NAME",
        help="The text's encoding, such as cp1250. By default it is found.",
    ),
    "samples": click.option(
        "--samples", metavar="FILE", help="For rules: a table of inputs to take averages over."
    ),
}

layout_options = together(*(_OPTIONS[name] for name in ("header", "sheet", "decimal", "encoding")))


def problem_options(command: Callable[..., Any], *, or_tree: bool = False) -> Callable[..., Any]:
    """Adds FILE and the reading options, and calls the command with `problem` and `file`."""

    @wraps(command)
    def with_problem(file: str, **given: Any) -> Any:
        reading = {name: given.pop(name) for name in _OPTIONS}
        return command(problem=_load(file, reading, or_tree), file=file, **given)

    return together(click.argument("file"), *_OPTIONS.values())(with_problem)


def problem_or_tree_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """As `problem_options`, but `problem` is a Tree where FILE is a saved one."""
    return problem_options(command, or_tree=True)


def _load(file: str, reading: dict[str, Any], or_tree: bool) -> object:
    from exactree import read

    if or_tree:
        from exactree import load_tree
        from exactree.api.verify import is_tree_file

        if is_tree_file(file):
            return load_tree(file)
    return read(file, **reading)
