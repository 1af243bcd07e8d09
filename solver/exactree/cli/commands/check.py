from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit
from exactree.cli.reading import problem_options


@click.command()
@problem_options
@options.together(options.task, options.time_limit, options.as_json)
def command(problem: Any, file: str, as_json: bool, **settings: Any) -> None:
    """Find gaps, overlaps, dead rules and irrelevant features in rules."""
    from exactree import check
    from exactree.io.text import located

    with located(file):
        audit = check(problem, **settings)
    emit(audit, as_json, answered=audit.passed is not None, failed=not audit.passed)
