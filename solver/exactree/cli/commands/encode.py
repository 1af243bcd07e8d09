from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit
from exactree.cli.reading import problem_options


@click.command()
@options.output("--out", ".cnf, .wcnf or CP-SAT's .pbtxt.", required=True)
@click.option(
    "--minimize",
    metavar="COST",
    default="depth",
    show_default=True,
    help="The objective of a .wcnf or .pbtxt file: depth, nodes or leaves.",
)
@options.tree
@options.max_depth
@options.max_nodes
@click.option("--max-leaves", type=click.IntRange(min=0), help="Allow no tree with more leaves.")
@options.together(options.task, options.time_limit, options.memory, options.as_json)
@problem_options
def command(problem: Any, file: str, as_json: bool, **settings: Any) -> None:
    """Write a tree problem as a model for another SAT, MaxSAT or CP-SAT solver."""
    from exactree import encode
    from exactree.io.text import located

    with located(file):
        result = encode(problem, **settings)
    emit(result, as_json, unwritten=[] if result.file else [settings["out"]])
