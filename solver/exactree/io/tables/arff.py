"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from exactree.io.tables.delimited import Record, weka_text
from exactree.io.tables.grid import collect
from exactree.io.tables.sheet import Sheet
from exactree.io.text import excerpt, located, numbered_lines
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.frames import Order
from exactree_models.values import MISSING

_WEIGHT = "(instance weight)"
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_STRING}|%.*|[,{{}}'"]|[^\s,{{}}%]++""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_STRING}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_NUMERIC = re.compile(r"(numeric|real|integer)\b", re.IGNORECASE)
_TEXT = re.compile(r"(string|date)\b", re.IGNORECASE)
_NEEDS_TOKENS = re.compile(r"""['"{%\t]""")


class _Attribute(NamedTuple):
    is_number: bool
    #: The declared values of a nominal attribute.
    values: list[str] | None = None


def arff_sheet(text: str) -> Sheet:
    lines = numbered_lines(text)
    attributes, rest_of_line = _header(lines)
    # A sparse row is short in the file, and as long as any other in memory.
    cells = (text.count("\n") - len(attributes)) * len(attributes)
    limits.require_at_most(cells, limits.MAX_CELLS, "cells")
    grid = collect(_rows(chain([rest_of_line], lines), attributes))
    if not len(grid):
        raise InputError("there are no rows after @data")
    *columns, weights = grid.columns([*attributes, _WEIGHT])
    sheet = Sheet.of(columns, grid.lines)
    sheet.is_number = {name: attribute.is_number for name, attribute in attributes.items()}
    sheet.orders = {name: Order(tuple(a.values)) for name, a in attributes.items() if a.values}
    if weights.values != ("",):
        sheet.weights = _WEIGHT
        sheet.columns[_WEIGHT] = weights._replace(values=tuple(w or "1" for w in weights.values))
    for column, (_, declared) in zip(columns, attributes.values(), strict=True):
        if declared is not None and (strays := set(column.values) - {*declared, MISSING, ""}):
            cause = f"{excerpt(min(strays))} is not among the declared values of {column.name}"
            raise sheet.error_at(column, min(strays), cause)
    return sheet


def _header(lines: Iterator[tuple[int, str]]) -> tuple[dict[str, _Attribute], tuple[int, str]]:
    """The attributes, and what follows `@data` on its line."""
    attributes: dict[str, _Attribute] = {}
    for number, raw in lines:
        line = raw.strip()
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        with located(line=number):
            if line.lower().startswith("@data") and attributes:
                return attributes, (number, line[len("@data") :])
            if not (declared := _ATTRIBUTE.match(line)):
                raise InputError(f"{excerpt(line)} is not `@attribute NAME TYPE`")
            name, kind = weka_text(declared[1]), declared[2]
            if name in attributes or name in ("''", _WEIGHT):
                raise InputError(f"each attribute needs a name of its own, and {name!r} is none")
            attributes[name] = _attribute(name, kind, lines)
            limits.require_at_most(len(attributes) - 1, limits.MAX_FEATURES, "attributes")
    raise InputError("there is no @data line")


def _attribute(name: str, kind: str, lines: Iterator[tuple[int, str]]) -> _Attribute:
    if _NUMERIC.match(kind) or _TEXT.match(kind):
        return _Attribute(bool(_NUMERIC.match(kind)))
    if not kind.startswith("{"):
        kinds = "numeric, string, date or {values}"
        raise InputError(f"{name} has the type {excerpt(kind)}; the types are {kinds}")
    listed, tokens = [], _tokens(kind)[1:]
    while "}" not in tokens:
        listed += tokens
        if (line := next(lines, (0, "@"))[1]).lstrip().startswith("@"):
            raise InputError(f"the values of {name} have no closing }}")
        tokens = _tokens(line)
    listed += tokens[: tokens.index("}")]
    # Strictly, a space ends a value. Files that people write have spaces inside values, too.
    return _Attribute(False, _cells(listed) + [weka_text(t) for t in listed if t != ","])


def _tokens(line: str) -> list[str]:
    tokens = []
    for token in _TOKEN.finditer(line):
        if token[0] in ("'", '"'):
            raise InputError(f"a quote ({token[0]}) opens here and is not closed")
        if token[0][0] != "%":
            tokens.append(token[0])
    return tokens


def _cells(tokens: list[str]) -> list[str]:
    cells: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            cells.append([])
        else:
            cells[-1].append(weka_text(token))
    return [" ".join(words) for words in cells]


def _rows(lines: Iterator[tuple[int, str]], attributes: dict[str, _Attribute]) -> Iterator[Record]:
    """Each row's values, and then its weight if it has one."""
    omitted = [values[0] if values else "0" for _, values in attributes.values()]
    for number, line in lines:
        if _NEEDS_TOKENS.search(line) or len(cells := line.split(",")) != len(omitted):
            with located(line=number):
                cells = _row(_tokens(line), omitted)
        yield number, cells


def _row(tokens: list[str], omitted: list[str]) -> list[str]:
    weight = []
    if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}") and tokens[-4] != "{":
        weight, tokens = [tokens[-2]], tokens[: -4 if tokens[-4] == "," else -3]
    if not tokens:
        return []
    if tokens[0] == "{":
        return _sparse_row(tokens, omitted) + weight
    cells = _cells(tokens)
    words = [weka_text(token) for token in tokens if token != ","]
    if len(cells) != len(omitted) == len(words):
        cells = words  # To Weka, commas and spaces are alike.
    if len(cells) == len(omitted) + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != len(omitted):
        raise InputError(f"the row has {len(cells)} values for {len(omitted)} attributes")
    return cells + weight


def _sparse_row(tokens: list[str], omitted: list[str]) -> list[str]:
    words = [token for token in tokens[1:-1] if token != ","]
    if tokens[-1] != "}" or len(words) % 2:
        raise InputError("a sparse row reads {index value, index value, …}")
    cells = omitted.copy()
    for index, value in zip(words[::2], words[1::2], strict=True):
        if not re.fullmatch("[0-9]{1,9}", index) or int(index) >= len(cells):
            raise InputError(f"{excerpt(index)} is not an index from 0 to {len(cells) - 1}")
        cells[int(index)] = weka_text(value)
    return cells
