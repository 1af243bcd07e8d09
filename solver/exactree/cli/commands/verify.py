from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import Report, emit
from exactree.cli.reading import problem_or_tree_options


@click.command()
@problem_or_tree_options
@click.argument("tree")
@options.together(options.task, options.costs, options.time_limit, options.as_json)
def command(problem: Any, file: str, tree: str, as_json: bool, **settings: Any) -> None:
    """Check a saved tree against a problem, or against another saved tree."""
    from exactree import verify
    from exactree.io.text import located

    with located(file):
        verdict = verify(problem, tree, **settings)
    described = {"problem": problem.describe()} if hasattr(problem, "describe") else {}
    stopped = str(verdict.reason).removeprefix("stopped: ") if verdict.valid is None else None
    report = Report(lambda: str(verdict), lambda: verdict.to_json() | described, stopped)
    emit(report, as_json, answered=verdict.valid is not None, failed=not verdict.valid)
