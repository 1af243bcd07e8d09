"""Orange's headers: rows of names, types and flags, or names with a prefix such as `cD#`."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from exactree.formats.delimited import Record
from exactree.formats.sheet import Sheet
from exactree.formats.text import excerpt
from exactree_models.errors import InputError

_PEEK_ROWS = 30
_TYPES = {
    **dict.fromkeys(["c", "continuous", "n", "numeric"], "C"),
    **dict.fromkeys(["d", "discrete", "categorical"], "D"),
    **dict.fromkeys(["s", "string", "text", "basket"], "S"),
    **dict.fromkeys(["t", "time", ""], ""),
}
_FLAGS = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}
_PREFIXED = re.compile(r"([cmiw]?[CDST]|[CDST]?[cmiw])#(.+)")
_UNKNOWN = {"~"}
_UNKNOWN_NUMBER = {"~", ".", "nan", "NA"}


class Declaration(NamedTuple):
    name: str
    #: The letters of a prefix: C, D or S for the type, and c, m, i or w for the role.
    letters: str


def split_header(
    records: Iterator[Record], is_tab: bool
) -> tuple[list[Declaration], int | None, Iterator[Record]]:
    """What an Orange header declares, its line, and the rows under a plain header."""
    top = list(islice(records, _PEEK_ROWS))
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in top]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    # The names come after any title, which is narrower.
    filled = [sum(map(bool, cells)) for _, cells in rows]
    at = next((at for at, count in enumerate(filled) if count >= max(filled) - 1 > 0), 0)
    for start in range(at, min(at + 2, len(rows))):
        (line, names), *below = rows[start : start + 3]
        if found := _three_rows(line, below, is_tab):
            types, flags, last = found
            declared = [
                Declaration(name, _TYPES.get(kind.lower(), "D") + "".join(_roles(flag)))
                for name, kind, flag in zip_longest(names, types, flags, fillvalue="")
            ]
            kept = (record for record in top if not line < record[0] <= last)
            return declared, line, chain(kept, records)
        prefixed = [_PREFIXED.fullmatch(name) for name in names]
        if is_tab and any(prefixed):
            declared = [
                Declaration(match[2].strip(), match[1]) if match else Declaration(name, "")
                for name, match in zip(names, prefixed, strict=True)
            ]
            renamed = dict(top) | {line: [name for name, _ in declared]}
            return declared, line, chain(renamed.items(), records)
    return [], None, chain(top, records)


def _three_rows(
    line: int, below: list[Record], is_tab: bool
) -> tuple[list[str], list[str], int] | None:
    """The types, the flags, and the last line of them. Either row may be empty."""
    if len(below) < 2:
        return None
    (second_line, second), (third_line, third) = below
    if _are_types(second) and _are_flags(third) and (is_tab or "class" in third):
        return second, third, third_line
    if is_tab and _are_types(second) and third_line > second_line + 1:
        return second, [], second_line
    if is_tab and _are_flags(second) and second_line > line + 1:
        return [], second, second_line
    if is_tab and "class" in third and 2 * sum(cell in _TYPES for cell in second) > len(second):
        at, row, kind = (
            (third_line, third, "flags") if _are_types(second) else (second_line, second, "types")
        )
        raise InputError(f"{excerpt(', '.join(row))} is not a row of Orange's {kind}", line=at)
    return None


def _roles(flags: str) -> list[str]:
    return [flag[0] for flag in flags.lower().split() if flag in _FLAGS]


def _are_types(cells: list[str]) -> bool:
    """A type may also be the list of a column's values."""
    return all(cell.lower() in _TYPES or " " in cell for cell in cells)


def _are_flags(cells: list[str]) -> bool:
    # Rows of data whose values are letters such as c and m have no gaps and no whole words.
    marked = any(len(cell) != 1 for cell in cells)
    return marked and all(not cell or _roles(cell) or "=" in cell for cell in cells)


def declare(sheet: Sheet, declared: list[Declaration]) -> None:
    for name, letters in declared:
        if name not in sheet.columns:
            continue
        if "C" in letters or "D" in letters:
            sheet.is_number[name] = "C" in letters
        if "c" in letters and sheet.decision is None:
            sheet.decision = name
        elif "c" in letters:
            sheet.set_aside[name] = "declared as another class"
        elif "w" in letters:
            sheet.weights = name
        elif set(letters) & set("miS"):
            sheet.set_aside[name] = "declared as ignored" if "i" in letters else "declared as meta"
        column = sheet.columns[name]
        unknown = _UNKNOWN_NUMBER if "C" in letters else _UNKNOWN
        values = tuple("" if value in unknown else value for value in column.values)
        sheet.columns[name] = column._replace(values=values)
