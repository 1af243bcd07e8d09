"""The commands that shorten, audit and compare rules, or find the rule for one input."""

from typing import TYPE_CHECKING, Any

import click

import exactree
from exactree.cli import options
from exactree.cli.command import command, problem_command
from exactree.cli.options import CliOption, one_of
from exactree.cli.output import despite_failed_save, emit, status_line

if TYPE_CHECKING:
    from exactree_models.problems import Problem


@problem_command(
    CliOption(
        "--else",
        "default",
        metavar="ANSWER",
        help="Leave this answer to an else line, which is not counted.",
    ),
    CliOption("--equations", is_flag=True, help="Allow only conditions feature = value."),
    options.minimize.but(
        default="rules",
        metavar="rules[,conditions]",
        help="rules,conditions also proves the fewest conditions among the fewest rules.",
    ),
    CliOption(
        "--each",
        type=one_of("length", "coverage"),
        help="Instead, find for every distinct row the true rule from its own equations that is"
        " shortest, or that the most rows meet. The other breaks ties.",
    ),
    options.task,
    options.output("--out", "Save the rules as .rules, .csv, .xlsx, .dmn or .pla."),
    options.engine,
    *options.RUNNING,
    example="exactree rules instances/formats/loans.csv --out loans.rules",
)
def rules(problem: "Problem", **settings: Any) -> None:
    """Find the fewest rules that give every input its answer.

    FILE is a table or a rule system. Every input with an answer meets a rule, and every rule that
    it meets gives that answer. A condition is a set of values or a range. Don't-cares, and inputs
    that a table does not list, are free.
    """
    with despite_failed_save(), status_line() as show:
        result = exactree.rules(problem, progress=show, **settings)
    answered = result.shortest is not None
    emit(result, unwritten=[None if answered else settings["out"]], answered=answered)


@problem_command(
    options.task,
    options.time_limit,
    example="exactree check instances/formats/delivery.dmn",
    or_model=True,
)
def check(problem: "Problem", **settings: Any) -> None:
    """Find gaps, overlaps, dead rules and irrelevant features.

    A gap is an input that no rule of FILE covers, and an overlap one that several do. Each comes
    with an input that shows it. A dead rule contradicts itself, or is shadowed by others. The exit
    code is 1 if the rules have a fault, or if the time limit leaves that open. In a DMN model, all
    tables are checked unless --decision names one.
    """
    audit = exactree.check(problem, **settings)
    emit(audit, answered=audit.passed is not None, failed=not audit.passed)


@command(
    click.Argument(["old"], type=options.INPUT),
    click.Argument(["new"], type=options.INPUT),
    options.task,
    options.time_limit,
    *(option for option in options.READING if option.name not in ("samples", "given")),
    example="exactree diff instances/formats/loans.csv instances/trees/loans.json",
)
def diff(old: str, new: str, **settings: Any) -> None:
    """Find the inputs whose decision an edit has changed.

    OLD and NEW are any two of tables, rule files and saved trees. The changed inputs come as
    disjoint regions, largest first. The exit code is 0 only if it is proved that there are none.
    An option for reading goes to each file that it applies to.
    """
    difference = exactree.diff(old, new, **settings)
    emit(difference, answered=difference.same is not None, failed=not difference.same)


@problem_command(
    options.input_values.but(
        required=True, help="A value for every feature. For a table, one of its rows."
    ),
    options.minimize.but(
        metavar="depth|cost",
        help="Count the conditions, or add up their features' prices. With --costs, the default is"
        " cost.",
    ),
    options.task,
    options.costs,
    options.engine,
    options.time_limit,
    options.memory,
    example="exactree certificate instances/rules/paper-figure-1.rules --input a1=0,a2=1",
)
def certificate(problem: "Problem", values: dict[str, str], **settings: Any) -> None:
    """Find the shortest rule that gives one input its answer.

    The rule has the fewest of the input's values that make the answer certain, whatever the other
    features are. FILE is a rule system or a table.
    """
    result = exactree.certificate(problem, values, **settings)
    emit(result, answered=result.certificate is not None)
