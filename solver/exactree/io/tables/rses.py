"""The tables of the rough set programs RSES and Rseslib: a list of attributes, then the rows."""

import re
from collections.abc import Iterator

from exactree.io.tables.delimited import cell_text
from exactree.io.tables.grid import collect
from exactree.io.tables.sheet import Sheet
from exactree.io.text import excerpt, numbered_lines
from exactree_models import limits
from exactree_models.errors import InputError

_Lines = Iterator[tuple[int, str]]

_FIELD = re.compile(r""""([^"]*+)"|'([^']*+)'(?![^\s,])|([^\s,]++)""")
_RSES_MISSING = {"MISSING", "NULL", "missing", "null"}
_RSESLIB_KEYWORDS = ("conditional", "decision", "text", "skip", "numeric", "nominal")


def rses_sheet(text: str) -> Sheet:
    lines = _filled_lines(text, comment="%")
    is_number, counts = [], dict[str, tuple[int, int]]()
    for number, line in lines:
        match _words(line.lower()):
            case ["table", *_] if not counts:
                pass
            case ["attributes" | "objects" as what, count] if re.fullmatch("[0-9]{1,9}", count):
                counts[what] = (number, int(count))
                if what == "objects":
                    break
            case [_, "numeric" | "symbolic" as kind, *_]:
                is_number.append((_words(line)[0], kind == "numeric"))
            case _:
                cause = f"{excerpt(line)} is not `NAME symbolic`, `NAME numeric` or `OBJECTS COUNT`"
                raise InputError(cause, line=number)
    sheet = _sheet([name for name, _ in is_number], lines)
    found = {"attributes": len(is_number), "objects": len(sheet)}
    for part, (number, stated) in counts.items():
        if stated != found[part]:
            raise InputError(
                f"{stated} {part} are announced, but {found[part]} follow", line=number
            )
    sheet.is_number = dict(is_number)
    sheet.mark_missing(_RSES_MISSING)
    return sheet


def rseslib_sheet(text: str) -> Sheet:
    lines = _filled_lines(text, comment="#")
    attributes, missing = [], set()
    for number, line in lines:
        name, *words = _words(line.partition("{")[0]) or [""]
        if name.startswith("\\e"):
            break
        if name.lower() == "missing_value":
            missing.update(words)
        elif not name.startswith("\\b"):
            attributes.append((name, {_keyword(word, number) for word in words}))
    rows = ((number, line.removesuffix(".")) for number, line in lines)
    sheet = _sheet([name for name, _ in attributes], rows)
    for name, keywords in attributes:
        sheet.is_number[name] = "numeric" in keywords
        if unused := keywords & {"skip", "text"}:
            sheet.set_aside[name] = f"declared as {min(unused)}"
        elif "decision" in keywords:
            sheet.declare_decision(name)
    sheet.mark_missing(missing)
    return sheet


def _keyword(word: str, line: int) -> str:
    """Rseslib takes any start of a keyword that fits only one."""
    fitting = [keyword for keyword in _RSESLIB_KEYWORDS if keyword.startswith(word.lower())]
    if len(fitting) != 1:
        raise InputError(f"{excerpt(word)} is none of {', '.join(_RSESLIB_KEYWORDS)}", line=line)
    return fitting[0]


def _filled_lines(text: str, comment: str) -> _Lines:
    stripped = ((number, line.strip()) for number, line in numbered_lines(text))
    return ((number, line) for number, line in stripped if line and line[0] != comment)


def _words(line: str) -> list[str]:
    if '"' in line or "'" in line:
        return ["".join(forms) for forms in _FIELD.findall(line)]
    return line.replace(",", " ").split()


def _cells(line: str, width: int) -> list[str]:
    """Where commas separate the cells, these may hold spaces."""
    cells = line.split(",")
    return cells if len(cells) == width and '"' not in line and "'" not in line else _words(line)


def _sheet(names: list[str], lines: _Lines) -> Sheet:
    limits.require_at_most(len(names) - 1, limits.MAX_FEATURES, "attributes")
    grid = collect(((number, _cells(line, len(names))) for number, line in lines), cell_text)
    if not len(grid):
        raise InputError("no rows follow the attributes; the header and the rows go in one file")
    if "" in names:
        raise InputError("each attribute needs a name")
    grid.require_width(len(names), "the header")
    return Sheet.of(grid.columns(names), grid.lines)
