"""How a command ends: its files, the answer on stdout, and the exit code. Progress is on stderr."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import click

from exactree.cli.options import JSON_KEY
from exactree.runtime.interrupts import EXIT_INTERRUPTED

if TYPE_CHECKING:
    from exactree.experiments.bench import BatchProgress

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
REDRAW_SECONDS = 0.1
LOG_SECONDS = 5.0


class Printable(Protocol):
    def __str__(self) -> str: ...

    def to_json(self) -> Mapping[str, object]: ...


@dataclass(frozen=True)
class Report:
    """Stands in for a result where a command prints something else."""

    text: Callable[[], str]
    to_json: Callable[[], Mapping[str, object]]
    stopped: str | None = None

    def __str__(self) -> str:
        return self.text()


def require_tree_path(out: str | None) -> None:
    """Refuses a bad `--out` before the work, so that no tree is lost."""
    if out:
        from exactree.io.trees import files

        files.require_tree_path(out)


def wants_json() -> bool:
    return bool(click.get_current_context().meta[JSON_KEY])


def _print(result: Printable) -> None:
    if text := json.dumps(result.to_json(), allow_nan=False) if wants_json() else str(result):
        click.echo(text)


def emit(
    result: Printable,
    *,
    show: Callable[[Printable], None] | None = None,
    save: Callable[[], object] | None = None,
    unwritten: Iterable[str | None] = (),
    answered: bool = True,
    failed: bool = False,
) -> None:
    """Saves, prints and exits, in that order: a closed pipe costs no file, a full disk no answer.

    `unwritten` has the paths that were asked for and that the run had nothing for, and None for
    each that was not asked for. `answered` is false if it stopped before it had anything to show.
    """
    try:
        if save:
            save()
    finally:
        sys.set_int_max_str_digits(0)  # An unfolded tree's node count can have thousands of digits.
        (show or _print)(result)
    missing = [path for path in unwritten if path is not None]
    for path in missing:
        older = "; the file of that name is an older one" if os.path.isfile(path) else ""
        remark(f"{path} was not written: the run has no result for it{older}")
    if (missing or not answered) and getattr(result, "stopped", None) == "interrupted":
        raise SystemExit(EXIT_INTERRUPTED)
    if missing or failed:
        raise SystemExit(EXIT_FAILED)


@contextmanager
def despite_failed_save(show: Callable[[Any], None] = emit) -> Iterator[None]:
    """Goes around a function that saves its own files, so that a full disk costs no answer."""
    from exactree.io.files import SaveError

    try:
        yield
    except SaveError as error:
        show(error.result)
        raise


def remark(text: str, *, ends_line: bool = True) -> None:
    """Writes to stderr. The work goes on if nobody reads it any more."""
    with suppress(OSError):
        click.echo(text, err=True, nl=ends_line)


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
            remark(f"\r\x1b[K{status}", ends_line=False)

    try:
        yield draw
    finally:
        remark("\r\x1b[K", ends_line=False)


class ProgressLog:
    """Off a terminal, a batch's progress is a line every few seconds and one at the end."""

    _written = -math.inf

    def __call__(self, progress: "BatchProgress") -> None:
        if time.monotonic() - self._written >= LOG_SECONDS or progress.done == progress.total:
            self._written = time.monotonic()
            remark(str(progress))
