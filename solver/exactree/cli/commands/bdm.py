from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import print_json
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
@click.option("--out", metavar="FILE", help="Save the matrix: .csv or .tsv, or .gz of them.")
@options.together(options.time_limit, options.memory, options.as_json)
@problem_options
def command(problem: Any, file: str, as_json: bool, **settings: Any) -> None:
    """Build and simplify a table's binary discernibility matrix."""
    from exactree.formats.text import located
    from exactree.reducts.matrix import bdm

    with located(file):
        result = bdm(problem, **settings)
    if as_json:
        print_json(result.to_json())
    else:
        click.echo(result)
    if settings["out"] and result.matrix is None:
        click.echo(f"{settings['out']} was not written: the matrix is unfinished", err=True)
