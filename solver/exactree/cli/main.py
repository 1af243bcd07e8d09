"""The `exactree` command."""

import gc
import io
import logging
import os
import pkgutil
import sys
import threading
from importlib import import_module
from typing import Any

import click

from exactree.cli import commands
from exactree.cli.output import EXIT_BAD_INPUT
from exactree.runtime.interrupts import EXIT_INTERRUPTED
from exactree_models.errors import InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="exactree")
def cli() -> None:
    """Provably optimal decision trees and reducts."""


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
