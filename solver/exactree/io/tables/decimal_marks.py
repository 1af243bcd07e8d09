"""Respelling the columns of displayed numbers, under the decimal mark that their file shows."""

from collections.abc import Iterable, Mapping

from exactree.io.options import (
    DecimalMark,
)
from exactree.io.tables.numerals import is_stand_in, loose_number, plain_numbers
from exactree.io.tables.sheet import Sheet
from exactree_models.columns import Column
from exactree_models.scales import MOST_CATEGORIES, all_plain
from exactree_models.sequences import words_of
from exactree_models.values import MISSING, as_number


def words_in(column: Column) -> list[str]:
    """The present values that are not plain numbers."""
    present = [value for value in words_of(column.values) if value not in ("", MISSING)]
    if all_plain(present) is not None:
        return []
    return [value for value in present if as_number(value) is None and not is_stand_in(value)]


def are_measured(values: Iterable[str]) -> bool:
    """Whether plain numbers get threshold questions."""
    numbers = {float(value) for value in values if not is_stand_in(value)}
    return len(numbers) > MOST_CATEGORIES or any(number % 1 for number in numbers)


def with_plain_numbers(
    columns: list[Column], sheet: Sheet, given: DecimalMark | None
) -> list[Column]:
    """Respells the numbers that are as a spreadsheet displays them. Any word among them stays."""
    # Words count as missing meanwhile, so that they do not hide how the numbers are spelled.
    words = {c.name: {v for v in words_in(c) if not loose_number(v)} for c in columns}
    blanked = [_blanked(column, words[column.name]) for column in columns]
    worded = {column.name for column in blanked if words_in(column)}
    plain = respelled(blanked, worded, dict.fromkeys(words, True), sheet, given)
    return [
        old._replace(values=tuple(b or a for a, b in zip(old.values, new.values, strict=True)))
        if new is not old
        else old
        for old, new in zip(columns, plain, strict=True)
    ]


def _blanked(column: Column, words: set[str]) -> Column:
    if not words:
        return column
    return column._replace(values=tuple("" if v in words else v for v in column.values))


def respelled(
    columns: list[Column],
    worded: set[str],
    is_number: Mapping[str, bool],
    sheet: Sheet,
    given: DecimalMark | None,
) -> list[Column]:
    """`worded` names the columns that hold more than plain numbers. Finding them takes time."""
    candidates = [column for column in columns if is_number.get(column.name) is not False]
    marks = [given] if given else list(DecimalMark)
    readings = {c.name: _readings(c, marks, is_number) for c in candidates if c.name in worded}
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found}
    if DecimalMark.COMMA in shown or given is DecimalMark.COMMA:
        # Then a point may group thousands, even in a column that reads as plain numbers.
        pointed = (c for c in candidates if c.name not in readings and "." in "".join(c.values))
        readings |= {column.name: _readings(column, marks, is_number) for column in pointed}
    plain = []
    for column in columns:
        found = readings.get(column.name, {})
        spellings = set(found.values())
        if given is None and (len(spellings) > 1 or DecimalMark.COMMA in found):
            spellings = _settled(column, found, shown, sheet, column.name in is_number)
        if spellings and (values := spellings.pop()) != column.values:
            old, new = next(
                pair for pair in zip(column.values, values, strict=True) if len(set(pair)) > 1
            )
            sheet.notes.append(f"column {column.name} holds numbers: {old!r} is read as {new}")
            column = column._replace(values=values)
        plain.append(column)
    return plain


def _readings(
    column: Column, marks: list[DecimalMark], is_number: Mapping[str, bool]
) -> dict[DecimalMark, tuple[str, ...]]:
    """The column under each decimal mark, if some mark would give it threshold questions."""
    found = {mark: plain for mark in marks if (plain := plain_numbers(column.values, mark))}
    measured = any(map(are_measured, found.values()))
    return found if measured or column.name in is_number else {}


def _settled(
    column: Column,
    found: Mapping[DecimalMark, tuple[str, ...]],
    shown: set[DecimalMark],
    sheet: Sheet,
    declared: bool,
) -> set[tuple[str, ...]]:
    """The one spelling that the file supports, or none where the cells are best left as text."""
    if len(found) == 2 and len(set(found.values())) == 1:
        return set(found.values())
    if len(found) == 2 and len(shown) == 1:
        return {found[min(shown)]}
    if len(found) == 1 and (declared or sheet.separator != ","):
        return set(found.values())
    if len(found) == 1 and len(column.values) <= MOST_CATEGORIES:
        return set()
    value = next((v for v in column.values if "," in v or "." in v), column.values[0])
    cause = (
        f"{value!r} in column {column.name} can be read in several ways; give --decimal point or"
        f' --decimal comma for a number, or --categorical "{column.name}" for text'
    )
    raise sheet.error_at(column, value, cause)
