from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit
from exactree.cli.preserving import preserve
from exactree.cli.reading import problem_options


@click.command()
@click.option(
    "--algorithm",
    type=click.Choice(["auto", "bdmr", "ibdmr", "dfa"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto is the fast one, and merges equal rows. The others are the paper's.",
)
@preserve
@options.output("--out", "Save the matrix: .csv or .tsv, or .gz of them.")
@options.together(options.time_limit, options.memory, options.as_json)
@problem_options
def command(problem: Any, file: str, as_json: bool, **settings: Any) -> None:
    """Build and simplify a table's binary discernibility matrix."""
    from exactree import bdm
    from exactree.io.text import located

    with located(file):
        result = bdm(problem, **settings)
    answered = result.matrix is not None
    emit(result, as_json, unwritten=[] if answered else [settings["out"]], answered=answered)
