"""The commands that check, follow, simplify and export a tree."""

import sys
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import exactree
from exactree.cli import options
from exactree.cli.command import command, problem_command
from exactree.cli.options import CliOption, one_of
from exactree.cli.output import Report, emit, remark, require_tree_path
from exactree_models.errors import InputError, unknown

if TYPE_CHECKING:
    from exactree_models.features import Feature
    from exactree_models.problems import Problem

SHOWN_VALUES = 12
BACK = ("back", "<")


@problem_command(
    options.tree_file,
    options.task,
    options.splits.but(help="With binary, TREE is valid only if every question is binary."),
    *options.PRICES_AND_ORDER,
    options.max_errors,
    options.min_leaf,
    options.class_weights,
    options.time_limit,
    options.memory,
    or_tree=True,
    example="exactree verify instances/formats/loans.csv instances/trees/loans.json",
)
def verify(problem: "Problem | exactree.Tree", tree_file: str, **settings: Any) -> None:
    """Check a tree against a problem, or against another tree.

    TREE is valid if it gives every input of FILE its answer. FILE is a table, a rule system or a
    second tree's .json file. If TREE is not valid, an input shows it, and the exit code is 1.
    For a table it also counts the errors, and --max-errors allows some. TREE may also be a
    certificate that --certify has saved, whose lower bound is then checked too.
    """
    verdict = exactree.verify(problem, tree_file, **settings)
    described = {"problem": problem.describe()} if hasattr(problem, "describe") else {}
    stopped = str(verdict.reason).removeprefix("stopped: ") if verdict.valid is None else None
    report = Report(lambda: str(verdict), lambda: verdict.to_json() | described, stopped)
    emit(report, answered=verdict.valid is not None, failed=not verdict.valid)


@command(
    options.tree_file,
    options.file,
    options.output("--out", "Write the table there, as .csv or .tsv, and print nothing."),
    *options.LAYOUT,
    example="exactree predict instances/trees/loans.json instances/formats/loans.csv",
)
def predict(tree_file: str, file: str, out: str | None, **layout: Any) -> None:
    """Print a table with a tree's answer for each row.

    The columns that TREE asks about are found in FILE by name, and the others are kept. A row for
    which the tree has no branch gets an empty cell, and the exit code is then 1.
    """
    from exactree_models.values import printable

    predictions = exactree.predict(tree_file, file, out=out, **layout)
    if predictions.unanswered:
        row, reason = predictions.unanswered[0]
        count = f"{len(predictions.unanswered):,} of {len(predictions.answers):,} rows"
        remark(f"no answer for {count}; row {row}: {printable(reason)}")
    report = Report(lambda: "" if out else str(predictions), predictions.to_json)
    emit(report, failed=bool(predictions.unanswered))


@problem_command(
    click.Argument(["tree_file"], type=options.INPUT, metavar="[TREE]", required=False),
    options.input_values,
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
    kind += f" in {feature.unit}" if feature.unit else ""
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


def _ranges(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, tuple[str | None, str | None]]:
    """Parses a repeatable `a=0..5,b=..1`."""
    ranges = {}
    for name, text in options.assignments(ctx, param, given).items():
        low, dots, high = text.partition("..")
        if not dots or high.startswith("."):  # 0...5 could end at 5 or at .5
            raise click.BadParameter(f"{name}={text} is not NAME=LEAST..GREATEST")
        ranges[name] = low or None, high or None
    return ranges


@command(
    options.tree_file,
    CliOption(
        "--range",
        "ranges",
        multiple=True,
        callback=_ranges,
        metavar="NAME=LEAST..GREATEST,…",
        help="The values that a number can take. Either end may be left out.",
    ),
    CliOption("--exact", is_flag=True, help="Find the best equivalent tree, and prove it best."),
    options.minimize.but(
        default=None, help="For --exact, which it implies: nodes (the default), leaves or depth."
    ),
    options.tree_out,
    options.time_limit,
    options.memory,
    example="exactree simplify instances/trees/intron.json --exact --out smaller.json",
)
def simplify(tree_file: str, out: str | None, **settings: Any) -> None:
    """Remove a tree's dead branches and needless questions.

    A branch is dead if no input reaches it, and a question is needless if its branches agree. The
    new tree is checked to give every input the same answer as TREE.
    """
    require_tree_path(out)
    result = exactree.simplify(tree_file, **settings)
    emit(result, save=partial(result.tree.save, out) if out else None)


@command(
    options.tree_file,
    options.class_names,
    options.tree_out,
    example="exactree export instances/trees/loans.json --out loans.py",
)
def export(tree_file: str, class_names: str | None, out: str | None) -> None:
    """Print a tree, or write it as a picture, a key, a page or code.

    TREE is a .json file that --out has saved, or the output of solve --json.
    """
    tree = exactree.load_tree(tree_file)
    if class_names is not None:
        tree = tree.with_class_names(class_names)
    if out:
        tree.save(out)
    shape = {"depth": tree.depth, "nodes": tree.nodes, "leaves": tree.leaves, "out": out}
    emit(Report(lambda: "" if out else str(tree), lambda: shape | {"tree": tree.to_json()}))
