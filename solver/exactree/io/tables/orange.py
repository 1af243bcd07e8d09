"""Orange's headers: rows of names, types and flags, or names with a prefix such as `cD#`."""

import re
from itertools import zip_longest
from typing import NamedTuple

from exactree.io.tables.grid import MOST_OUTER_ROWS, CellGrid
from exactree.io.tables.sheet import Sheet
from exactree.io.text import excerpt
from exactree_models.errors import InputError
from exactree_models.frames import Order

_TYPE_LETTERS = {
    **dict.fromkeys(["c", "continuous", "n", "numeric"], "C"),
    **dict.fromkeys(["d", "discrete", "categorical"], "D"),
    **dict.fromkeys(["s", "string", "text", "basket"], "S"),
    **dict.fromkeys(["t", "time", ""], ""),
}
_FLAGS = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}
_KEY_AND_VALUE = re.compile(r"\w[^=<>!]*=")
_PREFIXED = re.compile(r"([cmiw]?[CDST]|[CDST]?[cmiw])#(\S.*)")
_UNKNOWN = {"~", ".", "nan", "NA"}


class Declaration(NamedTuple):
    #: The header's cell, and the column's name without any prefix.
    cell: str
    name: str
    #: The letters of a prefix: C, D or S for the type, and c, m, i or w for the role.
    letters: str
    #: A category's values, where the row of types lists them.
    values: tuple[str, ...] = ()


def split_header(grid: CellGrid, is_tab: bool) -> tuple[list[Declaration], int | None, CellGrid]:
    """What an Orange header declares, its line, and the rows without the types and flags."""
    rows = [(int(grid.lines[at]), grid.cells(at)) for at in range(min(len(grid), MOST_OUTER_ROWS))]
    # The names come after any title, which is narrower.
    filled = [sum(map(bool, cells)) for _, cells in rows]
    at = next((at for at, count in enumerate(filled) if count >= max(filled) - 1 > 0), 0)
    for start in range(at, min(at + 2, len(rows))):
        (line, names), *below = rows[start : start + 3]
        below = [(number, cells + [""] * (len(names) - len(cells))) for number, cells in below]
        if found := _three_rows(line, below, is_tab):
            types, flags, last = found
            declared = [
                Declaration(
                    name,
                    name,
                    _TYPE_LETTERS.get(kind.lower(), "D") + "".join(_roles(flag)),
                    tuple(word.replace("\\ ", " ") for word in _words(kind) if " " in kind),
                )
                for name, kind, flag in zip_longest(names, types, flags, fillvalue="")
            ]
            return declared, line, grid.without_lines(line + 1, max(last, line + 2))
        prefixed = [match for name in names if (match := _PREFIXED.fullmatch(name))]
        # Names such as D#4 and S#1 are more likely notes or samples.
        is_header = start == at or filled[at] < filled[start]
        if is_header and any(not match[2].isdigit() for match in prefixed):
            return [Declaration(match[0], match[2], match[1]) for match in prefixed], line, grid
    return [], None, grid


def _three_rows(
    line: int, below: list[tuple[int, list[str]]], is_tab: bool
) -> tuple[list[str], list[str], int] | None:
    """The types, the flags, and the last line of them. Either row may be empty.

    Outside a `.tab` file, cells with spaces are no sign: they may be data, not lists of values.
    """
    if len(below) < 2:
        return None
    (second_line, second), (third_line, third) = below
    if _are_types(second) and _are_flags(third):
        if is_tab or _names_a_role(third) or _names_types(second):
            return second, third, third_line
    elif _are_types(second) and third_line > second_line + 1 and (is_tab or _names_types(second)):
        return second, [], second_line
    elif _are_flags(second) and second_line > line + 1 and (is_tab or _names_a_role(second)):
        return [], second, second_line
    elif "class" in third and _are_mostly_types(second) and (is_tab or _names_types(second)):
        at, row, kind = (
            (third_line, third, "flags") if _are_types(second) else (second_line, second, "types")
        )
        raise InputError(f"{excerpt(', '.join(row))} is not a row of Orange's {kind}", line=at)
    return None


def _words(cell: str) -> list[str]:
    return re.split(r"(?<!\\) +", cell)


def _roles(flags: str) -> list[str]:
    return [flag[0] for flag in flags.lower().split() if flag in _FLAGS]


def _names_a_role(cells: list[str]) -> bool:
    return any(len(cell) > 1 and _roles(cell) for cell in cells)


def _names_types(cells: list[str]) -> bool:
    return (
        "continuous" in cells or "discrete" in cells or all(cell in _TYPE_LETTERS for cell in cells)
    )


def _are_mostly_types(cells: list[str]) -> bool:
    return 2 * sum(cell in _TYPE_LETTERS for cell in cells) > len(cells)


def _are_types(cells: list[str]) -> bool:
    """A type may also be the list of a column's values."""
    return all(cell.lower() in _TYPE_LETTERS or " " in cell for cell in cells)


def _are_flags(cells: list[str]) -> bool:
    # Rows of data whose values are letters such as c and m have no gaps and no whole words.
    marked = any(len(cell) != 1 for cell in cells)
    words = (word for cell in cells for word in _words(cell.lower()) if word)
    return marked and all(word in _FLAGS or _KEY_AND_VALUE.match(word) for word in words)


def declare(sheet: Sheet, declared: list[Declaration]) -> None:
    sheet.rename({cell: name for cell, name, *_ in declared})
    for _, name, letters, values in declared:
        if name not in sheet.columns:
            continue
        if "C" in letters or "D" in letters:
            sheet.is_number[name] = "C" in letters
        if values:
            sheet.orders[name] = Order(values)
        if "c" in letters:
            sheet.declare_decision(name)
        elif "w" in letters:
            sheet.weights = name
        elif set(letters) & set("miS"):
            sheet.set_aside[name] = "declared as ignored" if "i" in letters else "declared as meta"
    sheet.mark_missing(_UNKNOWN)
