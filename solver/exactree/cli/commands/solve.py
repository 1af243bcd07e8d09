from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import print_json, status_line
from exactree.cli.reading import problem_options


@click.command()
@click.option(
    "--minimize",
    default="depth",
    show_default=True,
    metavar="COST[,COST]",
    help="depth, nodes, leaves, average-depth, cost or average-cost. a,b is least a, then least b.",
)
@options.tree
@options.task
@click.option(
    "--queries",
    type=click.Choice(["attributes", "hypotheses", "both", "proper", "both-proper"]),
    default="attributes",
    show_default=True,
    help="What a node may ask.",
)
@options.engine
@options.max_depth
@options.max_nodes
@options.costs
@options.tree_out
@click.option("--proof", metavar="DIR", help="Write a DRAT proof that no tree is better.")
@options.together(
    options.time_limit, options.workers, options.memory, options.seed, options.as_json
)
@problem_options
def command(problem: Any, file: str, out: str | None, as_json: bool, **settings: Any) -> None:
    """Find the best tree for a table or a rule system, and prove it best."""
    from exactree.formats.text import located
    from exactree.results import Status
    from exactree.solving import solve

    if out:
        from exactree.formats.trees import require_tree_path, save_tree

        require_tree_path(out, file)
    with status_line() as show, located(file):
        result = solve(problem, progress=show, **settings)
    if as_json:
        print_json(result.to_json())
    else:
        click.echo(result)
    if out and result.tree:
        save_tree(result.tree, out, source=file)
    elif out:
        click.echo(f"{out} was not written: there is no stored tree", err=True)
    if result.status is Status.INFEASIBLE:
        raise SystemExit(1)
