"""Cell values and answers: how they are spelled, ordered and read as numbers."""

import math
import re
from collections.abc import Hashable
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from exactree_models.errors import InputError

MISSING = "?"
OTHER = "(other)"

# Text, a number, a truth value, None, or a tuple of answers. A set is a sorted tuple.
Answer: TypeAlias = Hashable
Exact: TypeAlias = int | Fraction
# A number in a cell or a threshold. It is an int where a float would round a whole number.
Number: TypeAlias = int | float

_NUMBER = re.compile(r"[+-]?(\d++(\.\d*+)?|\.\d++)([eE][+-]?\d{1,3})?", re.ASCII)
_WHOLE_WITH_POINT = re.compile(r"(0|-?[1-9]\d*)\.0+", re.ASCII)
_DIGITS = re.compile(r"(\d{1,100})", re.ASCII)


def symbol(value: object) -> str:
    """The text that stands for a value: `1`, `1.0` and `" 1"` are all "1"; None and NaN are "?"."""
    if isinstance(value, str):
        return value.strip() or MISSING
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return MISSING if math.isnan(value) else number_text(float(value))
    return MISSING if value is None else str(value)


def identity(value: object) -> str:
    """Two values are the same exactly when their identities are equal.

    `2`, `2.0` and `"2.0"` are one value, and so are `True` and `"TRUE"`. `True` is not `1`, and
    `"01"` is a code, not the number 1.
    """
    text = symbol(value)
    if whole := _WHOLE_WITH_POINT.fullmatch(text):
        return whole[1]
    return folded if (folded := text.lower()) in ("true", "false") else text


def answer_key(answer: Answer) -> Hashable:
    """Two answers are the same exactly when their keys are equal. Python's `True == 1` is not."""
    if isinstance(answer, tuple):
        return tuple(map(answer_key, answer))
    return (bool, bool(answer)) if isinstance(answer, bool | np.bool_) else answer


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(number).removesuffix(".0") if number else "0"


def as_number(text: str) -> float | None:
    """The finite number that a text spells, if it spells one."""
    return number if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)) else None


def exact(value: object, what: str) -> Fraction:
    """A price or a weight as a fraction. A float counts as the decimal that it prints as."""
    text = str(value).strip()
    spelled = _NUMBER.fullmatch(text) or re.fullmatch(r"\d+/0*[1-9]\d*", text, re.ASCII)
    if not spelled or len(text) > 100 or (number := Fraction(text)) < 0:
        raise InputError(f"{what} must be a number of at least 0, not {text!r}")
    if max(number.numerator, number.denominator) > 10**100:
        raise InputError(f"{what} must lie between 1e-100 and 1e100, not {text}")
    return number


def natural_order(answer: Answer) -> tuple[object, ...]:
    """A sort key: numbers by value, then text with its digits as numbers (f2 before f10)."""
    if isinstance(answer, tuple):
        return (2, tuple(map(natural_order, answer)))
    text = symbol(answer)
    if (number := as_number(text)) is not None:
        return (0, number, text)
    parts = _DIGITS.split(text)
    return (1, [int(part) if index % 2 else part for index, part in enumerate(parts)], text)


def answer_text(answer: Answer) -> str:
    if isinstance(answer, tuple):
        return "{" + ", ".join(map(answer_text, answer)) + "}"
    return "none" if answer is None else symbol(answer)


def answer_to_json(answer: Answer) -> object:
    if isinstance(answer, frozenset):
        answer = tuple(sorted(answer, key=natural_order))
    if isinstance(answer, tuple):
        return [answer_to_json(member) for member in answer]
    if isinstance(answer, np.generic):
        answer = answer.item()
    if isinstance(answer, float) and not math.isfinite(answer):
        return symbol(answer)
    return answer if answer is None or isinstance(answer, str | int | float) else str(answer)


def exact_to_json(key: str, value: Exact | None) -> dict[str, object]:
    """`key` as a JSON number, with `key_fraction` beside it when it is not whole."""
    if value is None or value.denominator == 1:
        return {key: None if value is None else int(value)}
    return {key: float(value), f"{key}_fraction": str(value)}
