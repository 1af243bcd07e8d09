"""Rows of cells as numbers: each distinct text is kept, trimmed and examined just once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.io.tables.delimited import Record
from exactree.io.tables.number_arrays import Numerals
from exactree.io.text import excerpt
from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.errors import InputError, LimitError
from exactree_models.frames import distinct_cells
from exactree_models.values import MISSING

MAX_DISTINCT_CELLS = 10_000_000
EMPTY = 0
#: The most rows of titles above a table, and of footnotes below it.
MOST_OUTER_ROWS = 30
SAMPLE_ROWS, _SAMPLE_CELLS = 100, 100_000
# Once there are this many distinct texts, new numbers go into arrays.
MOST_NUMBERS_AS_TEXT = 2**15
# Marks the code of such a number until the texts, whose codes come first, are counted.
_IN_ARRAYS = 2**31
# Few enough cells to stay in the processor's cache between splitting and looking up.
_BATCH_CELLS = 4096
# Counting a column's texts beats sorting them, unless the grid has this many for each of its rows.
_COUNTING_SHARE = 16


@dataclass(frozen=True)
class CellGrid:
    """The rows that are not empty. Row r is `codes[starts[r] : starts[r] + widths[r]]`."""

    texts: list[str]
    codes: NDArray[np.unsignedinteger]
    starts: NDArray[np.int64]
    widths: NDArray[np.int64]
    lines: NDArray[np.int64]
    #: The rows that have cells, all of them empty. A blank line is one such cell.
    empty_lines: NDArray[np.int64]
    empty_widths: NDArray[np.int64]
    #: Whether the first line is written as a sentence is, unlike the others.
    starts_as_sentence: bool = False
    #: Only in a large grid: a cell for each code. Those past `texts` are numbers, and may repeat.
    numerals: Numerals | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, row: int) -> list[str]:
        codes = self.codes[self.starts[row] :][: self.widths[row]]
        return list(map(self._text, codes.tolist()))

    def sample(self) -> list[list[str]]:
        """The first rows, which show what each column holds."""
        rows = min(len(self), SAMPLE_ROWS, 2 + _SAMPLE_CELLS // int(self.widths.max(initial=1)))
        return [self.cells(row) for row in range(rows)]

    def _text(self, code: int) -> str:
        if self.numerals is None or code < len(self.texts):
            return self.texts[code]
        return str(self.numerals.spellings[code], "ascii")

    def rows(self, chosen: slice | NDArray[Any]) -> "CellGrid":
        starts, widths, lines = self.starts[chosen], self.widths[chosen], self.lines[chosen]
        return replace(self, starts=starts, widths=widths, lines=lines)

    def without_lines(self, first: int, last: int) -> "CellGrid":
        kept = (self.empty_lines < first) | (self.empty_lines > last)
        grid = replace(
            self, empty_lines=self.empty_lines[kept], empty_widths=self.empty_widths[kept]
        )
        return grid.rows((self.lines < first) | (self.lines > last))

    def with_empty_rows(self, below: int, width: int) -> "CellGrid":
        """Puts back the empty rows below a line. A blank line is a row only of a single column."""
        lines = self.empty_lines[(self.empty_lines > below) & (self.empty_widths >= min(width, 2))]
        at = np.searchsorted(self.lines, lines)
        starts, widths = np.insert(self.starts, at, 0), np.insert(self.widths, at, 0)
        return replace(self, starts=starts, widths=widths, lines=np.insert(self.lines, at, lines))

    def require_width(self, width: int, source: str, *, or_less: bool = False) -> None:
        wrong = self.widths > width if or_less else self.widths != width
        for row in np.flatnonzero(wrong)[:1].tolist():
            found, cells = self.widths[row], excerpt(", ".join(self.cells(row)))
            amount = "few" if found < width else "many"
            cause = f"too {amount} cells: {source} has {width}, and the row {cells} has {found}"
            raise InputError(cause, line=int(self.lines[row]))

    def column_codes(self, index: int) -> NDArray[np.unsignedinteger]:
        """A row that is too short counts as empty there."""
        codes = self.codes.take(self.starts + index, mode="clip")
        codes[self.widths <= index] = EMPTY
        return codes

    def columns(self, names: Iterable[str]) -> list[Column]:
        return [self.column(index, name) for index, name in enumerate(names)]

    def column(self, index: int, name: str) -> Column:
        """Its values are in no order yet, and an empty cell is still ""."""
        codes = self.column_codes(index)
        if self.numerals and codes.max() >= len(self.texts):
            if numbers := self.numerals.column(name, codes, self._text):
                return numbers
            cells = np.fromiter(map(self._text, codes.tolist()), object)
            texts, found = distinct_cells(cells, name)
            return Column(name, tuple(texts), found.astype(np.min_scalar_type(len(texts))))
        used: NDArray[np.integer]
        if len(self.texts) > _COUNTING_SHARE * len(codes):
            used, local = np.unique(codes, return_inverse=True)
        else:
            used = np.bincount(codes).nonzero()[0]
            places = np.empty(used[-1] + 1, np.min_scalar_type(len(used)))
            places[used] = np.arange(len(used))
            local = places.take(codes)
        values = tuple([self.texts[code] for code in used.tolist()])
        return Column(name, values, local.astype(np.min_scalar_type(len(values))))


def cells_below(rows: list[list[str]], index: int) -> set[str]:
    """The present values in one column of a sample."""
    return {row[index] for row in rows if index < len(row)} - {"", MISSING}


def collect(records: Iterable[Record], clean: Callable[[str], str] = str.strip) -> CellGrid:
    coder = _CellCoder()
    lines, widths = array("q"), array("q")
    parts: list[NDArray[np.unsignedinteger]] = [np.zeros(0, np.uint8)]
    cells = 0
    for batch in _batches(records, lines, widths):
        parts.append(coder.codes(batch))
        cells += len(batch)
        for seen, limit, what in (
            (cells, limits.MAX_CELLS, "cells"),
            (len(coder.raw), MAX_DISTINCT_CELLS, "different cells"),
        ):
            if seen > limit:
                raise LimitError(f"the table is past the limit of {limit:,} {what}")
    texts, codes, numerals = coder.finished(parts, clean)
    sizes = np.asarray(widths)
    starts = np.cumsum(sizes) - sizes
    places = np.asarray(lines)
    empty = np.maximum.reduceat(codes, starts) == EMPTY
    grid = CellGrid(texts, codes, starts, sizes, places, places[empty], sizes[empty])
    return replace(grid, numerals=numerals).rows(~empty)


class _CellCoder:
    """Gives each cell a code: that of its text, or in a large table a new one for a number."""

    def __init__(self) -> None:
        numbers = count()
        self.raw: defaultdict[str, int] = defaultdict(numbers.__next__, {"": next(numbers)})
        self._numerals: list[Numerals] = []
        self._next = _IN_ARRAYS

    def codes(self, cells: list[str]) -> NDArray[np.unsignedinteger]:
        raw, size = self.raw, len(cells)
        if len(raw) < MOST_NUMBERS_AS_TEXT:
            codes = np.fromiter(map(raw.__getitem__, cells), np.uint32, size)
            return codes.astype(np.min_scalar_type(len(raw)))
        codes = np.fromiter(map(raw.get, cells, repeat(_IN_ARRAYS)), np.uint32, size)
        is_new = codes == _IN_ARRAYS
        new = list(compress(cells, is_new.tolist()))
        numbers, spellings = Numerals.of(list(map(str.strip, new)))
        is_word, places = np.isnan(numbers), np.flatnonzero(is_new)
        codes[places[is_word]] = [raw[new[at]] for at in np.flatnonzero(is_word).tolist()]
        places = places[~is_word]
        codes[places] = np.arange(self._next, self._next + len(places))
        self._numerals.append(Numerals(numbers[~is_word], spellings[~is_word]))
        self._next += len(places)
        return codes

    def finished(
        self, parts: list[NDArray[np.unsignedinteger]], clean: Callable[[str], str]
    ) -> tuple[list[str], NDArray[np.unsignedinteger], Numerals | None]:
        """The distinct texts once they are clean, the parts' codes among those, and the numbers."""
        cleaned: dict[str, int] = {}
        recode = [cleaned.setdefault(clean(text), len(cleaned)) for text in self.raw]
        texts = list(cleaned)
        merged = np.array(recode, np.min_scalar_type(len(texts)))
        if self._next == _IN_ARRAYS:
            if len(texts) < len(recode):
                parts = [merged.take(part) for part in parts]
            return texts, np.concatenate(parts), None
        shift = np.uint32(_IN_ARRAYS - len(texts))
        for at, part in enumerate(parts):
            parts[at] = np.where(part < len(merged), merged.take(part, mode="clip"), part - shift)
        return texts, np.concatenate(parts), Numerals.joined([Numerals.of(texts), *self._numerals])


def _batches(
    records: Iterable[Record], lines: "array[int]", widths: "array[int]"
) -> Iterator[list[str]]:
    """The cells of several rows at a time. Each row's line and width are noted on the way."""
    batch: list[str] = []
    for line, cells in records:
        if cells:
            lines.append(line)
            widths.append(len(cells))
            batch += cells
            if len(batch) >= _BATCH_CELLS:
                yield batch
                batch = []
    yield batch
