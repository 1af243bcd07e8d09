"""Cell values and answers: how they are spelled, ordered and read as numbers."""

import math
import re
import sys
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from exactree_models.errors import InputError

MISSING = "?"
OTHER = "(other)"

# Text, a number, a truth value, None, or a tuple of answers. A set is a sorted tuple.
Answer: TypeAlias = Hashable
AnyAnswer = TypeVar("AnyAnswer", bound=Hashable)
Exact: TypeAlias = int | Fraction
# A number in a cell or a threshold. It is an int where a float might round a whole number.
Number: TypeAlias = int | float

# From here on, floats skip whole numbers.
FLOAT_WHOLE_LIMIT = 2**53
_LARGEST_FLOAT = repr(sys.float_info.max)
# Python refuses to print a longer integer than 4,300 digits. A longer numeral is a name.
_MOST_DIGITS = 4_000
# A spreadsheet prints this many digits of a float, and Python up to two more.
_FLOAT_DIGITS = 15
_SIMPLE_DENOMINATOR = 100_000
_SHORT_FLOAT_DENOMINATOR = 100

_NUMBER = re.compile(r"[+-]?(\d++(\.\d*+)?|\.\d++)([eE][+-]?\d{1,3})?", re.ASCII)
_LEADING_ZERO = re.compile(r"[+-]?0\d", re.ASCII)
_DIGITS = re.compile(r"(\d{1,100})", re.ASCII)
_NO_NUMBER = re.compile(
    r"na|[+-]?nan|n/a|null|<na>|#n/a|#(div/0|value|ref|num|null|spill|calc)!|#name\?|err:\d{3}",
    re.IGNORECASE,
)
_INFINITY = re.compile(r"(?:\+|(-))?inf(?:inity)?", re.IGNORECASE)
_MOMENT = re.compile(
    r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?:(:\d\d)(\.\d+)?)?(Z|[+-]\d\d:\d\d)?", re.ASCII
)


class Level(float):
    """A value of an ordered category. It compares as its rank, and is written as its name."""

    __slots__ = ("name",)
    name: str

    def __new__(cls, rank: float, name: str) -> "Level":
        level = super().__new__(cls, rank)
        level.name = name
        return level

    def __reduce__(self) -> tuple[object, ...]:
        return Level, (float(self), self.name)


def written(value: str | Number) -> str | Number:
    """A value or a threshold as JSON has it: a level goes by its name."""
    return value.name if isinstance(value, Level) else value


def is_null(value: object) -> bool:
    """Whether an object stands for no value: None, NaN, NaT, pandas' NA or a masked cell."""
    if isinstance(value, Decimal):
        return value.is_nan()
    if value is None or isinstance(value, str | int | np.bool_):
        return value is None
    differs: object = value != value
    return differs is value or (isinstance(differs, bool | np.bool_) and bool(differs))


def symbol(value: object) -> str:
    """The text that stands for a value: `1`, `1.0` and `" 1"` are all "1", and a null is "?"."""
    if isinstance(value, str):
        return value.strip() or MISSING
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int):
        return number_text(int(value))
    if isinstance(value, Level):
        return value.name
    if isinstance(value, float | np.floating):
        return MISSING if math.isnan(value) else number_text(float(value))
    if isinstance(value, Fraction):
        is_whole = value.denominator == 1 or abs(value) >= FLOAT_WHOLE_LIMIT
        return number_text(round(value) if is_whole else float(value))
    if isinstance(value, bytes):
        return symbol(value.decode(errors="backslashreplace"))
    return MISSING if is_null(value) else str(value)


def identity(value: object) -> str:
    """Two values are the same exactly when their identities are equal.

    `1000`, `"1000.0"` and `"1e3"` are one value, and so are `True` and `"TRUE"`. `True` is not `1`,
    and `"01"` is a code, not the number 1. A date is the midnight that starts it.
    """
    text = symbol(value)
    if (number := as_number(text)) is None:
        if moment := _MOMENT.fullmatch(text):
            return _moment_text(*moment.groups(""))
        return folded if (folded := text.lower()) in ("true", "false") else text
    if _LEADING_ZERO.match(text):
        return text
    shortest = number_text(number)
    if shortest != text and Decimal(shortest) != Decimal(text):
        return text  # It has more digits than a float keeps.
    return shortest if abs(number) < FLOAT_WHOLE_LIMIT else number_text(int(number))


def _moment_text(day: str, minute: str, second: str, fraction: str, zone: str) -> str:
    time = minute + (second or ":00") + fraction.rstrip("0").rstrip(".")
    time += zone.replace("Z", "+00:00")
    return day if time == "00:00:00" else f"{day} {time}"


def is_quantity(text: str) -> bool:
    """Whether a text is a number and no code, as `01` is."""
    return as_number(text) is not None and not _LEADING_ZERO.match(text)


def among_numbers(text: str) -> str:
    """What a word stands for among numbers: NA is missing, and `inf` is the largest float."""
    if infinity := _INFINITY.fullmatch(text):
        return (infinity[1] or "") + _LARGEST_FLOAT
    return MISSING if means_no_number(text) else text


def means_no_number(text: str) -> bool:
    """Whether a text means "missing" among numbers: NA, NaN, n/a, null or a spreadsheet's error."""
    return text == MISSING or _NO_NUMBER.fullmatch(text) is not None


def answer_key(answer: Answer) -> Hashable:
    """Two answers are the same exactly when their keys are equal. Python's `True == 1` is not."""
    if isinstance(answer, tuple):
        return tuple(map(answer_key, answer))
    if isinstance(answer, frozenset):
        return frozenset(map(answer_key, answer))
    return (bool, bool(answer)) if isinstance(answer, bool | np.bool_) else answer


class AnswerNumbers(Generic[AnyAnswer]):
    """Numbers the distinct answers from 0, in the order in which they come."""

    def __init__(self) -> None:
        self.answers: list[AnyAnswer] = []
        self._numbers: dict[Hashable, int] = {}

    def of(self, answer: AnyAnswer) -> int:
        number = self._numbers.setdefault(answer_key(answer), len(self.answers))
        if number == len(self.answers):
            self.answers.append(answer)
        return number


def number_text(number: Number) -> str:
    """The shortest text that reads back as exactly this number."""
    if isinstance(number, int):
        return str(number) if number.bit_length() < 3 * _MOST_DIGITS else str(Decimal(number))
    return repr(float(number)).removesuffix(".0") if number else "0"


def as_number(text: str) -> Number | None:
    """The finite number that a text spells, if it spells one. A whole number is never rounded."""
    if not _NUMBER.fullmatch(text):
        return None
    if -FLOAT_WHOLE_LIMIT < (number := float(text)) < FLOAT_WHOLE_LIMIT:
        return number
    written, has_exponent = Decimal(text), "e" in text.lower()
    # 1e+23 is how a float prints, so it has to read back as that float.
    is_float = has_exponent and (math.isinf(number) or Decimal(repr(number)) == written)
    if not is_float and len(text) <= _MOST_DIGITS and written == written.to_integral_value():
        return int(written)
    return number if math.isfinite(number) else None


def exact(value: object, what: str) -> Fraction:
    """A price or a weight as a fraction: 0.1 is 1/10, and 0.3333333333333333 is 1/3."""
    if type(value) is int and 0 <= value <= FLOAT_WHOLE_LIMIT:
        return Fraction(value)
    text = str(value).strip()
    is_decimal = _NUMBER.fullmatch(text)
    spelled = is_decimal or re.fullmatch(r"\d+/0*[1-9]\d*", text, re.ASCII)
    if len(text) > 100:
        raise InputError(f"{what} must be a number of at most 100 digits, not {text[:20]!r}…")
    if not spelled or (number := Fraction(text)) < 0:
        raise InputError(f"{what} must be a number of at least 0, not {text!r}")
    if number and not 1e-100 <= number <= 1e100:
        raise InputError(f"{what} must lie between 1e-100 and 1e100, not {text}")
    if isinstance(value, np.float32):
        simple = number.limit_denominator(_SHORT_FLOAT_DENOMINATOR)
        return simple if np.float32(float(simple)) == value and number < 1 else number
    return _repeating(number, text) if is_decimal and len(text) > _FLOAT_DIGITS else number


def _repeating(number: Fraction, text: str) -> Fraction:
    """The simple fraction that a decimal of a float's full length was cut from, or else itself."""
    _, digits, exponent = Decimal(text).as_tuple()
    if len(digits) < _FLOAT_DIGITS or number >= _SIMPLE_DENOMINATOR:
        return number
    simple = number.limit_denominator(_SIMPLE_DENOMINATOR)
    is_cut = 2 * abs(simple - number) * 10 ** -int(exponent) <= 1
    return simple if is_cut or repr(float(simple)) == text else number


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
    if isinstance(answer, frozenset):
        answer = tuple(sorted(answer, key=natural_order))
    if isinstance(answer, tuple):
        return "{" + ", ".join(map(answer_text, answer)) + "}"
    if isinstance(answer, Fraction):
        return str(answer)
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
    fraction = "/".join(map(number_text, value.as_integer_ratio()))
    return {key: float(value), f"{key}_fraction": fraction}


def printable(text: str) -> str:
    """Users' text on one line, with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def exact_text(value: Exact | None) -> str:
    if value is None:
        return "unknown"
    if value.denominator == 1:
        return str(value) if value < 10**30 else f"about {Decimal(int(value)):.3e}"
    return f"{float(value):.6g} = {value}" if value.denominator < 10**30 else f"{float(value):.6g}"
