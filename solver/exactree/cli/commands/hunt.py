from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit, status_line


@click.command(context_settings={"show_default": True})
@click.option(
    "--gap",
    type=click.Choice(["greedy", "ndt"]),
    default="greedy",
    help="The ratio to make large: greedy / h^d, or h^d / h^a.",
)
@click.option("--n", default=6, help="The most features.")
@click.option("--rules", default=6, help="The most rules.")
@click.option("--k", default=2, help="The values of each feature.")
@click.option("--task", default="all-rules", metavar="TASK", help="The systems' task.")
@click.option("--tries", default=3000, help="How many systems to try.")
@options.output("--out", "Save the worst system as a .rules file.")
@options.seed
@options.time_limit
@options.as_json
def command(as_json: bool, **settings: Any) -> None:
    """Search small rule systems for a worst case, and shrink it."""
    from exactree.experiments.hunt import hunt

    with status_line() as draw:
        result = hunt(progress=draw, **settings)
    answered = result.system is not None
    emit(result, as_json, unwritten=[] if answered else [settings["out"]], answered=answered)
