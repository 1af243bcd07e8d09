"""`exactree pareto`."""

from typing import TYPE_CHECKING, Any

import click

from exactree.cli import options
from exactree.cli.output import print_json
from exactree.cli.reading import problem_options

if TYPE_CHECKING:
    from exactree.problems import Problem


@click.command()
@problem_options
@click.option(
    "--axes",
    default="nodes,average-depth",
    show_default=True,
    metavar="A,B",
    help="Two of nodes, leaves, depth, average-depth, cost and average-cost.",
)
@click.option("--plot", metavar="FILE", help="Draw the front as .svg, .png or .pdf.")
@click.option(
    "--point", type=click.IntRange(min=1), metavar="N", help="Show the tree of the N-th point."
)
@click.option("--out", metavar="FILE", help="Save that tree, in the format that the suffix names.")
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
    from exactree.formats.text import located
    from exactree.formats.trees import require_tree_path, save_tree
    from exactree.fronts.fronts import pareto
    from exactree.fronts.plotting import require_plot_path
    from exactree.render.text import tree_text
    from exactree.results import SHOWN_LINES

    if out is not None:
        if point is None:
            raise click.UsageError("--out needs --point, to say which tree to save")
        require_tree_path(out, file)
    if plot is not None:
        require_plot_path(plot, file)
    with located(file):
        front = pareto(problem, **given)
    tree = front.point(point).tree if point and point <= len(front.points) else None
    if as_json:
        print_json(front.to_json() | {"tree": tree and tree.to_json()})
    else:
        click.echo(f"{front}\n\n{tree_text(tree, SHOWN_LINES)}" if tree else front)
    if plot is not None:
        front.plot(plot)
    if point is not None:
        # The front is printed by now, so a wrong number costs no work.
        tree = front.point(point).tree
        if out is not None:
            if tree is None:
                raise click.UsageError(f"the tree of point {point} is too large to store")
            save_tree(tree, out, source=file)
