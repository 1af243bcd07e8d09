"""Refusing text that splits into cells and still is no table."""

import re
from itertools import chain

from exactree.io.tables.grid import SAMPLE_ROWS
from exactree.io.tables.numerals import are_numbers
from exactree.io.tables.sheet import Sheet, cell_at
from exactree_models.errors import InputError

_SENTENCE_END = re.compile(r"[^\W\d]{2}[.!?]+[\"'”)]?$")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the an and or but of to in at for with from by as so is are was were be been has have had
        will would it its this that these we you he she they our your his her their my there""",
    )
)


def require_columns(sheet: Sheet) -> None:
    if len(sheet.columns) > 1 or sheet.lines is None:
        return
    if any(mark in min(sheet.columns) for mark in ",;\t"):
        advice = "remove any quotes around whole rows, or split the rows into cells"
    else:
        advice = (
            "cells need commas, semicolons, tabs, | or spaces between them, as many in each row"
        )
    cause = f"this is no table, as its lines make a single column; {advice}"
    raise InputError(cause, line=sheet.header_line)


def refuse_prose(sheet: Sheet) -> None:
    """Lines of prose may split evenly by chance. Their last words seldom recur, as decisions do."""
    columns = list(sheet.columns.values())
    is_spaced = sheet.separator == " "
    if is_spaced and all(key.endswith(":") for key in chain([columns[0].name], columns[0].values)):
        cause = "this is no table, as its lines read as `key: value`; give --as table if it is one"
        raise InputError(cause, line=sheet.header_line)
    top = (cell_at(c, 0) if sheet.is_headless else c.name for c in columns)
    starts_as_prose = is_spaced and sum(word.lower() in _FUNCTION_WORDS for word in top) > 1
    recurs = 4 * len(columns[-1].values) < 3 * len(sheet)
    if sheet.separator not in (" ", ",") or (recurs and not starts_as_prose):
        return
    if any(are_numbers(set(column.values[:SAMPLE_ROWS]) - {""}) for column in columns):
        return
    rows = zip(*([c.values[code] for code in c.codes[:SAMPLE_ROWS]] for c in columns), strict=True)
    first, *others = lines = [*([] if sheet.is_headless else [list(sheet.columns)]), *rows]
    # A table may hold sentences, but then names stand above them.
    has_names = not any(" " in cell or cell.endswith((".", "!")) for cell in first)
    if not others or (sheet.separator == "," and has_names):
        return
    words = re.findall(r"\w+", " ".join(map(" ".join, lines)).lower())
    glue = [word for word in words if word in _FUNCTION_WORDS]
    sentences = sum(bool(_SENTENCE_END.search(cells[-1])) for cells in lines)
    if 2 * sentences > len(lines) or (len(set(glue)) > 2 and 5 * len(glue) >= len(words)):
        cause = "this is no table, as its lines read as sentences; give --as table if it is one"
        raise InputError(cause, line=sheet.header_line)
