"""The commands that find trees, or bounds on them."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

import exactree
from exactree.cli import options
from exactree.cli.command import problem_command
from exactree.cli.options import CliOption, one_of
from exactree.cli.output import Report, despite_failed_save, emit, require_tree_path, status_line

if TYPE_CHECKING:
    from exactree_models.problems import Problem

TASK_HINT = "\nThe answers are the rules that apply. For their decisions, use --task first."
# The settings of `solve` that write files, rename the answers or ask for more trees.
NOT_FOR_FOLDS = ("proof", "certify", "class_names", "count", "all", "sample", "margin")


@problem_command(
    options.minimize,
    options.tree,
    options.task,
    CliOption(
        "--queries",
        type=one_of("attributes", "hypotheses", "both", "proper", "both-proper"),
        default="attributes",
        help="What a node may ask: a feature's value, a guess at the whole input, or either."
        " A proper guess is a row of the table.",
    ),
    options.splits,
    options.engine,
    options.heuristic,
    *options.CAPS,
    CliOption(
        "--max-features",
        type=click.IntRange(min=0),
        metavar="K",
        help="Allow no tree that asks more different features.",
    ),
    *options.TOLERANCE,
    options.leaf_price,
    CliOption(
        "--folds",
        type=click.IntRange(min=2),
        metavar="N",
        help="Also report the accuracy on held-out rows, by N-fold cross-validation."
        " The folds get half of the time limit.",
        section=options.Section.ERRORS,
    ),
    *options.TREE_SET,
    *options.PRICES_AND_ORDER,
    options.class_names,
    options.tree_out,
    options.output("--proof", "Save a DRAT proof that no tree is better in this folder.", "DIR"),
    options.certify,
    *options.RUNNING,
    example="exactree solve instances/tables/iris.csv --minimize depth,nodes --out tree.json",
)
def solve(problem: "Problem", out: str | None, folds: int | None, **settings: Any) -> None:
    """Find the best tree, and prove it best.

    FILE is a table, a rule system or a key. The status says what is proved: optimal, feasible (a
    checked tree that may not be the best), infeasible (no tree fits the caps, and the exit code is
    1) or unknown. At the time limit or on Ctrl-C it prints the best tree and lower bound so far.
    """
    require_tree_path(out)
    if folds:
        from exactree.api.folds import held_out, require_folds

        table = require_folds(problem, folds, tree=settings["tree"], queries=settings["queries"])
        settings["time_limit"] /= 2
    with despite_failed_save(), status_line() as show:
        result = exactree.solve(problem, progress=show, **settings)
    hint = TASK_HINT if settings["task"] is None and _answers_with_row_numbers(problem) else ""
    more: dict[str, object] = {}
    if folds and result.tree and result.stopped != "interrupted":
        shared = {name: value for name, value in settings.items() if name not in NOT_FOR_FOLDS}
        accuracy = held_out(table, folds, **shared)
        hint, more = f"\n{accuracy}", accuracy.to_json()
    stream = None
    if settings["all"]:
        from exactree.cli.tree_stream import print_with_trees

        stream = partial(print_with_trees, result, settings["time_limit"])
    emit(
        Report(lambda: f"{result}{hint}", lambda: result.to_json() | more, result.stopped),
        show=stream,
        save=partial(result.tree.save, out) if out and result.tree else None,
        unwritten=[
            None if result.tree else out,
            settings["proof"] if result.no_proof else None,
            None if result.certified else settings["certify"],
        ],
        answered=result.status != "unknown",
        failed=result.status == "infeasible",
    )


def _answers_with_row_numbers(problem: "Problem") -> bool:
    """Whether it is a rule table with the task all-rules. In a .rules file that is no surprise."""
    description = problem.describe()
    return description.get("task") == "all-rules" and description.get("format") != "rules"


@problem_command(
    CliOption(
        "--axes",
        default="nodes,average-depth",
        metavar="A,B",
        help="Two of nodes, leaves, depth, average-depth, cost, average-cost and errors.",
    ),
    options.output("--plot", "Draw the front as .svg, .png or .pdf."),
    CliOption(
        "--point", type=click.IntRange(min=1), metavar="N", help="Show the tree of the N-th point."
    ),
    options.class_names,
    options.tree_out,
    options.task,
    options.splits,
    *options.CAPS,
    *options.TOLERANCE,
    *options.PRICES_AND_ORDER,
    *options.RUNNING,
    example="exactree pareto instances/formats/loans.csv --axes nodes,depth --point 1",
)
def pareto(
    problem: "Problem", plot: str | None, point: int | None, out: str | None, **settings: Any
) -> None:
    """Find the best trade-offs between two costs.

    It lists each pair of costs that a tree for FILE has and that no other tree beats on both, by
    rising first cost. --out saves the tree that --point names.
    """
    from exactree.api.results import SHOWN_LINES
    from exactree.fronts.plots import require_plot_path
    from exactree.io.trees.text import tree_text

    if out and point is None:
        raise click.UsageError("--out needs --point, to say which tree to save")
    require_tree_path(out)
    if plot:
        require_plot_path(plot)
    front = exactree.pareto(problem, **settings)
    tree = front.point(point).tree if point and point <= len(front.points) else None

    def save() -> None:
        if plot and front.points:
            front.plot(plot)
        if out and tree:
            tree.save(out)
        if point and front.stopped == "finished":
            front.point(point)  # Refuses a wrong number. The front is printed all the same.

    report = Report(
        lambda: f"{front}\n\n{tree_text(tree, SHOWN_LINES)}" if tree else str(front),
        lambda: front.to_json() | {"tree": tree and tree.to_json()},
        front.stopped,
    )
    emit(
        report,
        save=save,
        unwritten=[None if front.points else plot, None if tree else out],
        answered=bool(front.points),
        failed=front.status == "infeasible" or (point or 0) > len(front.points),
    )


@problem_command(
    options.minimize.but(default="depth", metavar="COST", help="One of the costs of solve."),
    options.task,
    *options.CAPS,
    options.max_errors,
    *options.PRICES_AND_ORDER,
    *options.RUNNING,
    example="exactree worth instances/reducts/clinic.csv --minimize cost --costs blood=5",
)
def worth(problem: "Problem", **settings: Any) -> None:
    """Find what each feature is worth.

    For each feature of FILE it finds the best tree that never asks it, and shows how much worse
    that is, beside the feature's price. A feature is indispensable if no tree is right without it.
    The time limit is for all the features together.
    """
    result = exactree.worth(problem, **settings)
    emit(result, answered=result.status != "unknown", failed=result.status == "infeasible")


@problem_command(
    options.task,
    options.measure,
    *options.RUNNING,
    example="exactree bounds instances/rules/paper-figure-1.rules",
)
def bounds(problem: "Problem", **settings: Any) -> None:
    """Find h^a, h^d and the greedy depth, and check their guarantees.

    h^a is the least depth of a nondeterministic tree for FILE, and h^d that of a deterministic
    one. Each guarantee that applies is shown with both of its sides. What the time limit leaves
    unproved is an interval. The exit code is 1 if a guarantee is broken.
    """
    result = exactree.bounds(problem, **settings)
    answered = any(upper is not None for _, upper in result.intervals.values())
    emit(result, answered=answered, failed=bool(result.broken))


@problem_command(
    options.output("--out", "The model's file: .cnf, .wcnf or CP-SAT's .pbtxt.", required=True),
    options.minimize.but(
        default="depth",
        metavar="COST",
        help="The objective of a .wcnf or .pbtxt file: depth, nodes or leaves.",
    ),
    options.tree,
    *options.CAPS,
    options.task,
    options.time_limit,
    options.memory,
    example="exactree encode instances/reducts/example-1.csv --max-depth 2 --out model.cnf",
)
def encode(problem: "Problem", **settings: Any) -> None:
    """Write a model for another SAT, MaxSAT or CP-SAT solver.

    A .cnf file has a solution if some tree for FILE is within the caps. The optimum of a .wcnf or
    .pbtxt file is the least cost within them.
    """
    result = exactree.encode(problem, **settings)
    emit(result, unwritten=[None if result.file else settings["out"]])
