from functools import partial
from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import Report, emit, status_line
from exactree.cli.reading import problem_options

TASK_HINT = "\nThe answers are the rules that apply. For their decisions, use --task first."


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
@options.output("--proof", "Write a DRAT proof that no tree is better.", "DIR")
@options.together(
    options.time_limit, options.workers, options.memory, options.seed, options.as_json
)
@problem_options
def command(problem: Any, file: str, out: str | None, as_json: bool, **settings: Any) -> None:
    """Find the best tree for a table or a rule system, and prove it best."""
    from exactree import solve
    from exactree.api.results import Status
    from exactree.io.text import located

    if out:
        from exactree import save_tree
        from exactree.io.trees.files import require_tree_path

        require_tree_path(out, file)
    with status_line() as show, located(file):
        result = solve(problem, progress=show, **settings)
    hint = TASK_HINT if settings["task"] is None and _answers_with_row_numbers(problem) else ""
    emit(
        Report(lambda: f"{result}{hint}", result.to_json, result.stopped),
        as_json,
        save=partial(save_tree, result.tree, out, source=file) if out and result.tree else None,
        unwritten=[None if result.tree else out, settings["proof"] if result.no_proof else None],
        answered=result.status is not Status.UNKNOWN,
        failed=result.status is Status.INFEASIBLE,
    )


def _answers_with_row_numbers(problem: Any) -> bool:
    """Whether it is a rule table with the task all-rules. In a .rules file that is no surprise."""
    description: dict[str, object] = problem.describe()
    return description.get("task") == "all-rules" and description.get("format") != "rules"
