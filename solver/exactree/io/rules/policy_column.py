"""The first column of a DMN spreadsheet, which names the hit policy and numbers the rules."""

import re

from exactree.io.tables.sheet import Sheet, cell_at, cells_of
from exactree_models.errors import InputError

_LETTERS = {
    "U": "UNIQUE",
    "F": "FIRST",
    "P": "PRIORITY",
    "A": "ANY",
    "C": "COLLECT",
    "R": "RULE ORDER",
    "O": "OUTPUT ORDER",
    "C+": "COLLECT SUM",
    "C<": "COLLECT MIN",
    "C>": "COLLECT MAX",
    "C#": "COLLECT COUNT",
}
# Other small letters, and words such as "priority", too often name a column of data.
_HEADERS = _LETTERS | {name: name for name in _LETTERS.values()}
_HEADERS |= {letters.lower(): _LETTERS[letters] for letters in ("U", "F", "C+", "C<", "C>", "C#")}
_HEADERS |= {"Unique": "UNIQUE", "First": "FIRST"}
_TITLE = re.compile(r"hit ?policy\W*+(.+?)\)?", re.IGNORECASE)
_RULES_TO_SHOW_NUMBERING = 4
_CONDITION = re.compile(r"[<>\[]|[-*]$")
_RULE_NUMBER = re.compile(r"(?:r|rule ?|#)?(\d{1,9})(?:\.0?)?", re.IGNORECASE)


def hit_policy_of(sheet: Sheet, *, is_rules: bool = False) -> str | None:
    """The hit policy, with its aggregation, if the first column gives one.

    `is_rules` says that the rows are known to be rules, whose numbers may then skip or be shuffled.
    """
    names = list(sheet.columns)
    titled = _TITLE.fullmatch(names[0])
    policy = _HEADERS.get(titled[1].upper() if titled else names[0])
    if not policy or len(names) < 3:
        return None
    # A table's columns may be called A, B, C.
    if len(names[0]) == 1 and names[1] == chr(ord(names[0]) + 1):
        return None
    numbers = rule_numbers(sheet)
    start = int(numbers[0] is None)
    numbers = numbers[start:]
    firsts = {number: row for row, number in reversed(list(enumerate(numbers)))}
    # The rows with no number of their own.
    odd = [row for row, number in enumerate(numbers) if not number or firsts[number] != row]
    if is_rules and len(odd) == 1 and len(numbers) >= _RULES_TO_SHOW_NUMBERING:
        row = start + odd[0]
        if cell_at(sheet.columns[names[0]], row) not in ("*", "-"):
            cause = f"{names[0]} numbers every rule but this one; number it, or give --keep"
            raise InputError(f'{cause} "{names[0]}" for a feature', line=sheet.row_lines()[row])
    if odd or not numbers:
        return None
    cells = (cell for column in sheet.columns.values() for cell in column.values)
    is_counter = numbers == list(range(1, len(numbers) + 1))
    return policy if is_rules or is_counter or any(map(_CONDITION.match, cells)) else None


def rule_numbers(sheet: Sheet) -> list[int | None]:
    matches = map(_RULE_NUMBER.fullmatch, cells_of(next(iter(sheet.columns.values()))))
    return [int(match[1]) if match else None for match in matches]
