"""CSV and TSV text, in and out."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from exactree.io.files import Location, write_atomically
from exactree.io.text import numbered_lines
from exactree_models import limits
from exactree_models.errors import InputError, LimitError
from exactree_models.table import Table
from exactree_models.values import answer_text, as_number

# A row's line in the file, and its cells.
Record: TypeAlias = tuple[int, list[str]]

# A tie goes to the earlier one, as commas are the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_BLOCK_ROWS = 10_000
_SAMPLE_LINES = 40
_QUOTED = re.compile(r'(?<![^,;\t| \n])"(?:[^"]++|"")*+"')
_ESCAPED_QUOTE = re.compile(r'\\"(?![,;\t|\n"]|$)')
_DECIMAL_COMMA = re.compile(r"(?<!\S)(-?\d+),(?=\d+(e[-+]\d+)?(?!\S))")
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*[=+\-@].", re.DOTALL)
_OTHER_SEPARATOR = re.compile("[;\t|\r]")


def find_separator(text: str) -> str:
    """The separator that gives the most rows one width. A title above them cannot mislead this."""
    if declared := _EXCEL_SEPARATOR.match(text):
        return declared[1]
    filled = (line for _, line in numbered_lines(text) if line.strip())
    sample = "\n".join(islice(filled, _SAMPLE_LINES))
    sample = _QUOTED.sub("x", _ESCAPED_QUOTE.sub("", sample))
    words = [len(line.split()) for line in sample.split("\n")]
    [(width, spaced)] = Counter(words).most_common(1)
    # Two words are often one cell of a single column, such as New York.
    is_wide = width > 2 or (width == 2 and words[0] > 1 and set(words[1:]) == {2})
    if is_wide and 2 * spaced >= max(len(words), 3):
        _, rivals = _likeliest_mark(_DECIMAL_COMMA.sub(r"\1.", sample))
        if spaced > 2 * rivals:
            return " "
    return _likeliest_mark(sample)[0]


def _likeliest_mark(sample: str) -> tuple[str, int]:
    """A separator other than spaces, and the number of lines to which it gives one width."""
    lines = sample.split("\n")

    def agreeing(separator: str) -> int:
        widths = Counter(line.count(separator) for line in lines if separator in line)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing)
    return best if agreeing(best) > 1 or best in lines[0] else ",", agreeing(best)


def records(text: str, separator: str) -> Iterator[Record]:
    lines = numbered_lines(text)
    if _EXCEL_SEPARATOR.match(text):
        next(lines)
    most = limits.MAX_FEATURES
    for number, line in lines:
        if len(line) > most and line.count(separator) > 2 * most:
            raise LimitError(f"this row is past the limit of {most:,} columns", line=number)
        if '"' in line:
            yield number, _quoted_cells(number, line, lines, separator)
        else:
            yield number, line.split(None if separator == " " else separator)


def _quoted_cells(
    number: int, line: str, following: Iterator[tuple[int, str]], separator: str
) -> list[str]:
    # R's write.table puts a backslash before a quote in a cell.
    doubled = line.replace('\\"', '""')
    line = doubled.strip() if separator == " " else line
    lines = chain([line + "\n"], (more + "\n" for _, more in following))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader)
    except csv.Error as error:
        # Text after a closing quote is harmless within one line. Across lines it means that a
        # stray quote has swallowed rows.
        if reader.line_num == 1 and "expected after" in str(error):
            return next(csv.reader([doubled], delimiter=separator, skipinitialspace=True))
        if "limit" in str(error):
            cause = f"a quoted cell is not closed within {csv.field_size_limit():,} characters"
            raise LimitError(cause, line=number) from None
        raise InputError('a quote (") opens here and is not closed', line=number) from None


def protected(cell: str) -> str:
    """A cell that a spreadsheet shows as text."""
    return f"'{cell}" if _FORMULA.match(cell) and as_number(cell) is None else cell


def cell_text(raw: str) -> str:
    """A cell without its padding, and without the apostrophe that `protected` adds."""
    cell = raw.strip().strip("\0\ufeff\u200b")
    return cell[1:] if cell[:1] == "'" and protected(cell[1:]) == cell else cell


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """CSV in which every text stays text in a spreadsheet. None is an empty cell.

    >>> print(csv_text([["=1+1", "b"], [-3, None]]), end="")
    '=1+1,b
    -3,
    """
    out = io.StringIO()
    plain = csv.writer(out, delimiter=separator, lineterminator="\n")
    quoting = csv.writer(out, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    spell = lru_cache(2**16, typed=True)(lambda cell: "" if cell is None else protected(str(cell)))
    for row in rows:
        cells = list(map(spell, row))
        # Elsewhere in the world a spreadsheet splits at semicolons, and could so find a formula.
        (quoting if _OTHER_SEPARATOR.search("".join(cells)) else plain).writerow(cells)
    return out.getvalue()


def table_rows(table: Table) -> Iterator[Sequence[str]]:
    """The header, then each row's values and decision."""
    columns = (*table.columns, table.decision)
    yield [column.name for column in columns]
    spelled = [np.array([answer_text(value) for value in c.values], object) for c in columns]
    for start in range(0, len(table), _BLOCK_ROWS):
        block = (c.codes[start : start + _BLOCK_ROWS] for c in columns)
        yield from zip(*map(np.take, spelled, block), strict=True)


def save_rows(
    path: Location, rows: Iterable[Iterable[object]], *, source: Location | None = None
) -> None:
    """Writes CSV, or by the path's suffix TSV, or gzip of either. The first row is the header."""
    name = str(path).lower()
    data = csv_text(rows, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",").encode()
    packed = gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data
    write_atomically(path, packed, source=source)
