from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit
from exactree.cli.reading import problem_options


@click.command()
@options.task
@options.measure
@options.together(
    options.time_limit, options.workers, options.memory, options.seed, options.as_json
)
@problem_options
def command(problem: Any, file: str, as_json: bool, **settings: Any) -> None:
    """Find h^a, h^d and the greedy depth, and check the guarantees that tie them."""
    from exactree import bounds
    from exactree.io.text import located

    with located(file):
        result = bounds(problem, **settings)
    answered = any(interval.value is not None for interval in result.intervals.values())
    emit(result, as_json, answered=answered, failed=bool(result.broken))
