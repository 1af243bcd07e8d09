"""The commands that audit rules, or follow one input through them."""

import sys
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import exactree
from exactree.cli import options
from exactree.cli.command import command, problem_command
from exactree.cli.options import CliOption, one_of
from exactree.cli.output import despite_failed_save, emit, remark, status_line
from exactree_models.errors import InputError, unknown

if TYPE_CHECKING:
    from exactree_models.features import Feature
    from exactree_models.problems import Problem

SHOWN_VALUES = 12
BACK = ("back", "<")

_input = CliOption(
    "--input",
    "values",
    multiple=True,
    callback=options.assignments,
    metavar="NAME=VALUE,…",
    help="The input. Without it, each value is asked for when it is needed.",
)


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
    options.time_limit,
    options.workers,
    options.memory,
    options.seed,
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
    answered = result.system is not None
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
    click.Argument(["tree_file"], type=options.INPUT, metavar="[TREE]", required=False),
    _input,
    CliOption(
        "--strategy",
        type=one_of("greedy", "optimal"),
        default="greedy",
        help="How to choose each question. greedy starts at once, and optimal solves FILE first.",
    ),
    options.minimize.but(
        default="depth",
        help='What the optimal strategy makes least, as in solve, and any after "don\'t know".',
    ),
    options.measure,
    options.task,
    *options.PRICES_AND_ORDER,
    options.time_limit,
    or_tree=True,
    example="exactree ask instances/rules/paper-figure-1.rules --input a1=0,a2=1",
)
def ask(
    problem: "Problem | exactree.Tree",
    tree_file: str | None,
    values: dict[str, str],
    **settings: Any,
) -> None:
    """Find one input's answer, asking for few features.

    FILE is a table, a key, a rule system or a saved tree. After a problem, TREE is the tree to
    follow. It prints the answer, and the features that it took.

    The reply "don't know", or ??, has it go on with the best other question. If none can settle
    the answer, it prints those that remain possible. At a prompt, "back" or < takes the last reply
    back. ? is a missing value where the feature can be missing, and otherwise "don't know".
    """
    from exactree.io.inputs import as_reply

    features = {feature.name: feature for feature in problem.features}
    reading: Mapping[str, Any] = getattr(problem, "reading", {})
    # `ask` reads only the values that it needs, so a mistake in any other would pass unseen.
    for name, value in values.items():
        if name in features:
            as_reply(features[name], value)
        elif name not in reading.get("set_aside", ()):
            raise unknown("feature", name, features)
    if not values and sys.stdin.isatty():
        remark("Reply ?? if you don't know, or < to go back.")
    emit(exactree.ask(problem, values or partial(_prompt, features), tree=tree_file, **settings))


def _prompt(features: dict[str, "Feature"], name: str) -> str:
    """A feature's value from stdin. On a terminal it asks again after a mistake."""
    from exactree.io.inputs import Reply, as_reply, is_named
    from exactree_models.domains import Date
    from exactree_models.values import printable

    feature = features[name]
    kind = "a date such as 2025-01-31" if isinstance(feature, Date) else "a number"
    choices = [kind] * feature.reads_numerals + [*feature.levels, *feature.values]
    hint = ", ".join(choices[:SHOWN_VALUES]) + ", …" * (len(choices) > SHOWN_VALUES)
    while True:
        remark(printable(f"{name} ({hint}): "), ends_line=False)
        if not (line := sys.stdin.readline()):
            remark("")
            raise InputError(f"the answer depends on {name}, and no value came for it")
        try:
            if (word := line.strip().casefold()) in BACK and not is_named(feature, word):
                return Reply.BACK
            # A stray Enter must not pass for "missing", which is typed as ?.
            if word:
                return as_reply(feature, line) or Reply.UNKNOWN
        except InputError as error:
            if not sys.stdin.isatty():
                raise
            remark(printable(str(error)))


@problem_command(
    _input.but(required=True, help="A value for every feature. For a table, one of its rows."),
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
