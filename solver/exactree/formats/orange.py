"""Orange's headers: rows of names, types and flags, or names with a prefix such as `cD#`."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from exactree.formats.delimited import Record
from exactree.formats.sheet import Sheet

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
) -> tuple[list[Declaration], Iterator[Record]]:
    """What an Orange header declares, if there is one, and the rows under a plain header."""
    top = list(islice(records, 3))
    rows = [[cell.strip() for cell in cells] for _, cells in top]
    if len(rows) == 3 and _declares(rows[1], rows[2], is_tab):
        declared = [
            Declaration(name, _TYPES.get(kind.lower(), "D") + "".join(_roles(flags)))
            for name, kind, flags in zip_longest(*rows, fillvalue="")
        ]
        return declared, chain(top[:1], records)
    prefixed = [_PREFIXED.fullmatch(name) for name in rows[0]] if rows and is_tab else []
    if not any(prefixed):
        return [], chain(top, records)
    declared = [
        Declaration(match[2].strip(), match[1]) if match else Declaration(name, "")
        for name, match in zip(rows[0], prefixed, strict=True)
    ]
    return declared, chain([(top[0][0], [name for name, _ in declared])], top[1:], records)


def _roles(flags: str) -> list[str]:
    return [flag[0] for flag in flags.lower().split() if flag in _FLAGS]


def _declares(types: list[str], flags: list[str], is_tab: bool) -> bool:
    if not is_tab and "class" not in flags:
        return False
    # A type may also be the list of a column's values.
    if not all(kind.lower() in _TYPES or " " in kind for kind in types):
        return False
    # Rows of data whose values are letters such as c and d have no gaps and no whole words.
    marked = "" in flags or len(flags) < len(types) or any(len(flag) > 1 for flag in flags)
    return marked and all(not cell or _roles(cell) or "=" in cell for cell in flags)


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
