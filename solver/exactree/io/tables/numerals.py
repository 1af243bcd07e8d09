"""Numbers as spreadsheets display them: `1.234,5`, `(3)`, `$1,200` or `12 %`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from exactree.io.options import DecimalMark
from exactree_models.values import MISSING, among_numbers, as_number, means_no_number

_UNIT = "[$€£¥₹%]"
_DISPLAYED = re.compile(
    rf"(?P<before>[-+(]?)(?P<prefix>{_UNIT}?) ?(?P<sign>-?)"
    r"(?P<digits>[.,]?\d[\d.,' ]{0,40}?)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf" ?(?P<suffix>{_UNIT}?)(?P<after>[-)]?)",
    re.ASCII,
)
_DIGITS = {
    DecimalMark.POINT: re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+)(?:\.(\d+))?"),
    DecimalMark.COMMA: re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?"),
}
_FRACTION = re.compile(r"[.,]0*+[1-9]\d*+(?![.,\d])|[eE]-")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_TYPOGRAPHY = str.maketrans("−–’", "--'")


def _parse(text: str, mark: DecimalMark) -> tuple[str, str] | None:
    """The number in plain spelling, and its unit."""
    shown = _DISPLAYED.fullmatch(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY))
    if not shown or not (digits := _DIGITS[mark].fullmatch(shown["digits"])):
        return None
    if (sign := _SIGNS.get(shown["before"] + shown["sign"] + shown["after"])) is None:
        return None
    whole, fraction = re.sub(r"\D", "", digits[1]), f".{digits[2]}" if digits[2] else ""
    return sign + whole + fraction + (shown["exponent"] or ""), shown["prefix"] + shown["suffix"]


def is_stand_in(text: str) -> bool:
    """Whether a cell among numbers stands for none, or for infinity."""
    return text in ("", MISSING) or among_numbers(text) != text


def is_fractional(text: str) -> bool:
    """Whether a text is a number with a fraction, under either decimal mark."""
    return bool(_FRACTION.search(text)) and loose_number(text)


def loose_number(text: str) -> bool:
    """Whether a text is a number in any spelling."""
    return as_number(text) is not None or any(_parse(text, mark) for mark in DecimalMark)


def are_numbers(cells: Iterable[str]) -> bool:
    """Whether some are present, and all of those are numbers in any spelling."""
    present = [cell for cell in cells if not means_no_number(cell)]
    return bool(present) and all(map(loose_number, present))


def plain_numbers(values: Sequence[str], mark: DecimalMark) -> tuple[str, ...] | None:
    """The values in plain spelling, if all that are present are numbers with one unit."""
    plain, units = [], set()
    for value in values:
        if is_stand_in(value):
            plain.append(value)
        elif parsed := _parse(value, mark):
            plain.append(parsed[0])
            units.add(parsed[1])
        else:
            return None
    return tuple(plain) if len(units) == 1 else None
