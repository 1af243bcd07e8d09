"""The errors that exactree raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from typing import TypeVar

Choice = TypeVar("Choice", bound=StrEnum)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, and the place where it is known.

    Parameters
    ----------
    cause
        What is wrong.
    file
        The file that holds the fault, if there is one.
    line
        Its line, counted from 1.

    Examples
    --------
    >>> import exactree
    >>> try:
    ...     exactree.Table([[1, 2], [3]], ["a", "b"])
    ... except exactree.InputError as error:
    ...     print(error.cause)
    row 2 has 1 values, and row 1 has 2
    """

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = [part for part in (self.file, self.line and f"line {self.line}") if part]
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


class LimitError(InputError):
    """An `InputError` for input past one of the stated limits, which the message names.

    Examples
    --------
    >>> import exactree
    >>> try:
    ...     exactree.Table([[0] * 30_000], ["a"])
    ... except exactree.LimitError as error:
    ...     print(error)
    30,000 columns is past the limit of 20,000
    """


class WrongAnswerError(RuntimeError):
    """An engine's answer failed the independent check. This is always a fault in exactree."""


def listed(names: Iterable[str]) -> str:
    """Names between commas. One that holds a comma itself is quoted."""
    return ", ".join(f'"{name}"' if "," in name else name for name in names)


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest of them."""
    names = list(map(str, known))
    if close := get_close_matches(str(name), names, n=1):
        return InputError(f"there is no {kind} {name!r}; did you mean {close[0]!r}?")
    choices = listed(names[:12]) + (", …" if len(names) > 12 else "")
    return InputError(f"there is no {kind} {name!r}; choose from {choices}")


def choose(options: type[Choice], name: str, kind: str) -> Choice:
    """The member of `options` that a user named."""
    try:
        return options(str(name).strip().lower().replace("_", "-"))
    except ValueError:
        raise unknown(kind, name, options) from None
