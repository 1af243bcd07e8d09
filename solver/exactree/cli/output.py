"""Printing: the answer on stdout, progress on stderr."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import click

REDRAW_SECONDS = 0.1


def print_json(fields: Mapping[str, object]) -> None:
    sys.set_int_max_str_digits(0)  # An unfolded tree's node count can have thousands of digits.
    click.echo(json.dumps(fields, allow_nan=False))


@contextmanager
def status_line() -> Iterator[Callable[[object], None] | None]:
    """A function that keeps one line of the terminal up to date, or None off a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    drawn = time.monotonic()

    def draw(status: object) -> None:
        nonlocal drawn
        if time.monotonic() - drawn >= REDRAW_SECONDS:
            drawn = time.monotonic()
            click.echo(f"\r\x1b[K{status}", err=True, nl=False)

    try:
        yield draw
    finally:
        click.echo("\r\x1b[K", err=True, nl=False)
