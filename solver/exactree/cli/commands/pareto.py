"""`exactree pareto`."""

from typing import TYPE_CHECKING, Any

import click

from exactree.cli import options
from exactree.cli.output import Report, emit
from exactree.cli.reading import problem_options

if TYPE_CHECKING:
    from exactree_models.problems import Problem


@click.command()
@problem_options
@click.option(
    "--axes",
    default="nodes,average-depth",
    show_default=True,
    metavar="A,B",
    help="Two of nodes, leaves, depth, average-depth, cost and average-cost.",
)
@options.output("--plot", "Draw the front as .svg, .png or .pdf.")
@click.option(
    "--point", type=click.IntRange(min=1), metavar="N", help="Show the tree of the N-th point."
)
@options.output("--out", "Save that tree, in the format that the suffix names.")
@options.together(options.task, options.costs, options.time_limit, options.memory, options.as_json)
def command(
    problem: "Problem",
    file: str,
    plot: str | None,
    point: int | None,
    out: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Find every tree that no other beats on both of two costs."""
    from exactree import pareto, save_tree
    from exactree.api.results import SHOWN_LINES
    from exactree.fronts.plots import require_plot_path
    from exactree.io.text import located
    from exactree.io.trees.files import require_tree_path
    from exactree.io.trees.text import tree_text
    from exactree.runtime.deadline import Stop

    if out is not None:
        if point is None:
            raise click.UsageError("--out needs --point, to say which tree to save")
        require_tree_path(out, file)
    if plot is not None:
        require_plot_path(plot, file)
    with located(file):
        front = pareto(problem, **given)
    tree = front.point(point).tree if point and point <= len(front.points) else None

    def save() -> None:
        if plot is not None and front.points:
            front.plot(plot)
        if out is not None and tree:
            save_tree(tree, out, source=file)
        if point is not None and front.stopped is Stop.FINISHED:
            front.point(point)  # Refuses a wrong number. The front is printed all the same.

    report = Report(
        lambda: f"{front}\n\n{tree_text(tree, SHOWN_LINES)}" if tree else str(front),
        lambda: front.to_json() | {"tree": tree and tree.to_json()},
        front.stopped,
    )
    emit(
        report,
        as_json,
        save=save,
        unwritten=[None if front.points else plot, None if tree else out],
        answered=bool(front.points),
        failed=point is not None and point > len(front.points),
    )
