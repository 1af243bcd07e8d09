"""The commands that find which columns of a table are needed."""

from typing import TYPE_CHECKING, Any

import click

import exactree
from exactree.cli import options
from exactree.cli.command import given, problem_command
from exactree.cli.options import CliOption, one_of
from exactree.cli.output import (
    Printable,
    Report,
    despite_failed_save,
    emit,
    remark,
    status_line,
    wants_json,
)

if TYPE_CHECKING:
    from exactree.api.reduct_results import ReductResult
    from exactree_models.problems import Problem

# What `--check` goes with. The other options are about finding reducts.
CHECK_SETTINGS = ("preserve", "time_limit")
FILE_SETTINGS = ("out", "export", "proof")

_preserve = CliOption(
    "--preserve",
    type=one_of("discernibility", "positive-region", "generalized-decision"),
    default="discernibility",
    help="What is kept where equal rows have different decisions: every pair that the table tells"
    " apart, the rows whose decision is certain, or each row's set of possible decisions.",
)


@problem_command(
    options.engine,
    options.costs.but(help="Find a cheapest reduct at these prices. Any other attribute costs 1."),
    _preserve,
    options.columns("--include", "Force these attributes in."),
    options.columns("--exclude", "Force these attributes out."),
    CliOption("--all", is_flag=True, help="List every reduct, one to a line."),
    CliOption(
        "--limit",
        type=click.IntRange(min=1),
        default=1_000_000,
        metavar="N",
        help="With --all, stop at so many.",
    ),
    CliOption("--count", is_flag=True, help="Count the reducts without storing them."),
    options.columns("--check", "Only test whether this set is a reduct, and if not, say why."),
    options.output("--out", "Save the reduced table: .csv or .tsv, or .gz of them."),
    options.output("--export", "Save the model: .cnf, .wcnf or CP-SAT's .pbtxt."),
    options.output("--proof", "Save the answer and a DRAT proof that none is better.", "DIR"),
    options.certify,
    *options.RUNNING,
    example="exactree reduct instances/reducts/clinic.csv --costs blood=5 --count",
)
def reduct(problem: "Problem", check: tuple[str, ...], **settings: Any) -> None:
    """Find a table's core and a provably smallest reduct.

    A reduct is a minimal set of attributes that tells the decisions of FILE apart as well as all
    its attributes do. The core is the attributes that every reduct has. Every value is a symbol
    here, numbers too. The exit code is 1 if --exclude leaves no reduct, or if --check fails.
    """
    if "limit" in given(settings) and not settings["all"]:
        raise click.UsageError("--limit goes with --all")
    if check:
        _check(problem, check, settings)
    else:
        _find(problem, settings)


def _check(problem: "Problem", attributes: tuple[str, ...], settings: dict[str, Any]) -> None:
    for name in given(settings):
        if name not in CHECK_SETTINGS:
            raise click.UsageError(f"--check does not go with --{name}")
    verdict = exactree.is_reduct(problem, attributes, **{n: settings[n] for n in CHECK_SETTINGS})
    emit(verdict, answered=verdict.valid is not None, failed=not verdict.valid)


def _find(problem: "Problem", settings: dict[str, Any]) -> None:
    from exactree.reducts.reports import listed

    lists = settings["all"] and not wants_json()

    def printed(result: "ReductResult") -> Printable:
        """With a list of reducts on stdout, the summary goes to stderr."""
        if not lists:
            return result
        remark(str(result))
        return Report(
            lambda: "\n".join(map(listed, result.reducts or ())), result.to_json, result.stopped
        )

    # Where files are asked for, the list waits for them: its reader may leave at any line.
    if lists and not any(settings[option] for option in (*FILE_SETTINGS, "certify")):
        result = exactree.reduct(problem, on_reduct=lambda names: print(listed(names)), **settings)
    else:
        with despite_failed_save(lambda result: emit(printed(result))), status_line() as show:
            result = exactree.reduct(problem, progress=show, **settings)
    unwritten = [settings[option] for option in FILE_SETTINGS if not result.files.get(option)]
    emit(
        printed(result),
        unwritten=[*unwritten, None if result.certified else settings["certify"]],
        answered=result.status != "unknown",
        failed=result.status == "infeasible",
    )


@problem_command(
    CliOption(
        "--algorithm",
        type=one_of("auto", "bdmr", "ibdmr", "dfa"),
        default="auto",
        help="auto is the fast one, and merges equal rows. The others are the published ones.",
    ),
    _preserve,
    options.output("--out", "Save the matrix: .csv or .tsv, or .gz of them."),
    options.time_limit,
    options.memory,
    example="exactree bdm instances/reducts/example-1.csv --out matrix.csv",
)
def bdm(problem: "Problem", **settings: Any) -> None:
    """Build and simplify a table's binary discernibility matrix.

    The matrix has a row for each pair of rows of FILE to tell apart, with a 1 for each attribute
    that does so. Rows that hold another row are dropped, and so are columns that another holds.
    """
    with despite_failed_save():
        result = exactree.bdm(problem, **settings)
    answered = result.matrix is not None
    emit(result, unwritten=[None if answered else settings["out"]], answered=answered)
