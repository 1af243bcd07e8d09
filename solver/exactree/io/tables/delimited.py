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
from exactree_models.values import MISSING, answer_text, as_number

# A row's line in the file, and its cells.
Record: TypeAlias = tuple[int, list[str]]

# A tie goes to the earlier one, as commas are the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_BLOCK_ROWS = 10_000
_SAMPLE_LINES = 40
_QUOTED = re.compile(r'(?<![^,;\t| \n])"(?:[^"]++|"")*+"')
# Weka puts a cell in single quotes, with backslashes for escapes.
_SINGLY_QUOTED = re.compile(r"(?<![^,;\t\n])'(?:[^'\\\n]|\\.)*+'(?![^,;\t\n])")
_OPENING_QUOTE = re.compile(r"""(?<![^,;\t\n]) *+['"]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_ESCAPED_QUOTE = re.compile(r'\\"(?![,;\t|\n"]|$)|\\"(?="(?:[,;\t| \n]|$))')
_DECIMAL_COMMA = re.compile(r"(?<!\S)(-?\d+),(?=\d+(e[-+]\d+)?(?!\S))")
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*[=+\-@].", re.DOTALL)
# Elsewhere in the world a spreadsheet splits at semicolons, and could so find a formula. And a cell
# that ends in an apostrophe could pass for one that Weka has quoted.
_NEEDS_QUOTES = re.compile("[;\t|\r]|'\0")


def find_separator(text: str) -> str:
    """The separator that gives the most rows one width. A title above them cannot mislead this."""
    if declared := _EXCEL_SEPARATOR.match(text):
        return declared[1]
    sample = "\n".join(_first_lines(text))
    if _quotes_as_weka(sample):
        sample = _SINGLY_QUOTED.sub("x", sample)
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


def _first_lines(text: str) -> list[str]:
    return list(islice((line for _, line in numbered_lines(text) if line.strip()), _SAMPLE_LINES))


def _quotes_as_weka(text: str) -> bool:
    """Whether some cells are in single quotes, and no other cell starts with a quote."""
    if "'" not in text:
        return False
    rest, quoted = _SINGLY_QUOTED.subn("x", text)
    return quoted > 0 and not _OPENING_QUOTE.search(rest)


def starts_as_sentence(text: str, separator: str) -> bool:
    """Whether only the first line has a space after its commas, or a capital before small words."""
    first, *others = (line.strip() for line in _first_lines(text))
    if separator != " ":
        spaced = separator + " "
        return spaced in first and '"' not in first and not any(spaced in line for line in others)
    is_capitalized = first[0].isupper() and first.split()[-1].islower()
    return is_capitalized and not any(line[0].isupper() for line in others)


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
    most, is_weka = limits.MAX_FEATURES, separator in ",;\t" and _quotes_as_weka(text)
    mark = re.escape(separator)
    weka_cell = f"{mark}({_SINGLY_QUOTED.pattern}|[^{mark}]*+)"
    for number, line in lines:
        if len(line) > most and line.count(separator) > 2 * most:
            raise LimitError(f"this row is past the limit of {most:,} columns", line=number)
        if is_weka and "'" in line:
            yield number, list(map(weka_text, re.findall(weka_cell, separator + line)))
        elif '"' in line:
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


def weka_text(token: str) -> str:
    """A value without the quotes and the backslashes that Weka writes."""
    if not token.startswith(("'", '"')):
        return token
    text = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1]).strip()
    # In quotes these are values, so they keep the quotes that tell them from a missing one.
    return f"'{text}'" if text in (MISSING, "") else text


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
        (quoting if _NEEDS_QUOTES.search("\0".join(cells) + "\0") else plain).writerow(cells)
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
