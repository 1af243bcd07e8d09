from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit
from exactree.cli.reading import problem_options


@click.command()
@click.option(
    "--input",
    "given",
    multiple=True,
    required=True,
    callback=options.assignments,
    metavar="NAME=VALUE,…",
    help="A value for every feature.",
)
@options.task
@options.engine
@options.together(options.time_limit, options.memory, options.as_json)
@problem_options
def command(problem: Any, file: str, given: dict[str, str], as_json: bool, **settings: Any) -> None:
    """Find the shortest rule that gives one input its answer."""
    from exactree import certificate
    from exactree.io.text import located

    with located(file):
        result = certificate(problem, given, **settings)
    emit(result, as_json, answered=result.certificate is not None)
