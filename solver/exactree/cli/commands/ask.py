import sys
from collections.abc import Callable
from typing import Any

import click

from exactree.cli import options
from exactree.cli.output import emit
from exactree.cli.reading import problem_options
from exactree_models.errors import InputError, unknown


@click.command()
@click.option(
    "--input",
    "given",
    multiple=True,
    callback=options.assignments,
    metavar="NAME=VALUE,…",
    help="The input. Without it, each value is asked for when it is needed.",
)
@click.option(
    "--strategy",
    type=click.Choice(["greedy", "optimal"], case_sensitive=False),
    default="greedy",
    show_default=True,
    help="Greedy starts at once. Optimal solves the problem first.",
)
@click.option(
    "--minimize", default="depth", show_default=True, metavar="COST", help="What optimal means."
)
@options.together(options.measure, options.task, options.costs, options.time_limit, options.as_json)
@problem_options
def command(problem: Any, file: str, given: dict[str, str], as_json: bool, **settings: Any) -> None:
    """Find one input's answer, asking only for the features that it takes."""
    from exactree import ask
    from exactree.io.inputs import as_value
    from exactree.io.text import located

    features = {feature.name: feature for feature in problem.features}
    with located(file):
        for name, value in given.items():
            if name in features:
                as_value(features[name], value)
            elif name not in problem.reading.get("set_aside", ()):
                raise unknown("feature", name, features)
        reply = ask(problem, given or _prompter(features), **settings)
    emit(reply, as_json)


def _prompter(features: dict[str, Any]) -> Callable[[str], str]:
    from exactree.io.inputs import as_value
    from exactree_models.values import printable

    def prompt(name: str) -> str:
        feature = features[name]
        choices = ["a number"] * feature.is_number + list(feature.values)
        hint = ", ".join(choices[:12]) + ", …" * (len(choices) > 12)
        while True:
            click.echo(printable(f"{name} ({hint}): "), err=True, nl=False)
            if not (line := sys.stdin.readline()):
                click.echo(err=True)
                raise InputError(f"the answer depends on {name}, and no value came for it")
            try:
                # A stray Enter must not pass for "missing", which is typed as ?.
                if line.strip():
                    return as_value(feature, line)
            except InputError as error:
                if not sys.stdin.isatty():
                    raise
                click.echo(printable(str(error)), err=True)

    return prompt
