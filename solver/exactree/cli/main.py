"""The `exactree` command."""

import gc
import io
import logging
import os
import sys
import threading
from types import ModuleType
from typing import Any

import click

from exactree.cli.commands import experiments, reducts, rules, saved_trees, trees
from exactree.cli.output import EXIT_BAD_INPUT
from exactree.runtime.interrupts import EXIT_INTERRUPTED
from exactree_models.errors import InputError

TOPICS = {
    "Find trees": trees,
    "Use a tree": saved_trees,
    "Work with rules": rules,
    "Find reducts": reducts,
    "Run experiments": experiments,
}


def _commands_in(module: ModuleType) -> list[click.Command]:
    return [each for each in vars(module).values() if isinstance(each, click.Command)]


class _Program(click.Group):
    """Lists the commands by topic, and turns bad input and Ctrl-C into a line and an exit code."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, module in TOPICS.items():
            with formatter.section(topic):
                commands = _commands_in(module)
                formatter.write_dl([(f"{c.name:11}", c.get_short_help_str(100)) for c in commands])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except KeyboardInterrupt:  # click would say "Aborted!" and exit with 1.
            ctx.exit(EXIT_INTERRUPTED)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(EXIT_BAD_INPUT)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            click.echo(f"error: {place}{error.strerror or error}", err=True)
            ctx.exit(EXIT_BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Program,
    commands=[each for module in TOPICS.values() for each in _commands_in(module)],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="exactree")
def cli() -> None:
    """Provably optimal decision trees, rules and reducts.

    The exit code is 0 with an answer, 1 if a check fails or no tree fits the caps, 2 on bad input,
    and 130 if Ctrl-C comes before there is anything to show.
    """


def main() -> None:
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="exactree")
    except SystemExit as end:
        if threading.active_count() > 1 and isinstance(end.code, int):
            # Work left behind at a deadline may be inside native code, which shutdown would crash.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(end.code)
        gc.freeze()  # Collecting the solvers' objects at shutdown takes up to half a second.
        raise
