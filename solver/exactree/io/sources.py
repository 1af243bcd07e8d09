"""Opening a file of any format, or data in memory, as a table's columns or the text of rules."""

from collections.abc import Collection

from exactree.io.files import Location, file_of
from exactree.io.formats import Format, recognize
from exactree.io.options import (
    FileLayout,
    ReadOptions,
    checked,
    decimal_mark,
    refuse,
)
from exactree.io.tables.decimal_marks import with_plain_numbers
from exactree.io.tables.frames import frame_sheet
from exactree.io.tables.headers import Widths
from exactree.io.tables.layout import delimited_sheet, find_table
from exactree.io.tables.sheet import Sheet
from exactree.io.text import decode, find_encoding, located, read_bytes
from exactree_models.errors import InputError
from exactree_models.frames import Data

_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"


def open_source(
    source: Location | Data, options: ReadOptions, keep_empty: bool = False
) -> tuple[Sheet | str, dict[str, str]]:
    """A table's columns or the text of rules, and what there is to say about the file."""
    if (file := file_of(source)) is None:
        refuse(options, "a table in memory", "header", "sheet", "encoding")
        return frame_sheet(source, keep_empty, options.get("decision")), {}
    data, header = read_bytes(file), options.get("header")
    if data.startswith(_OLD_EXCEL_MAGIC):
        raise InputError("this is an old or an encrypted workbook; save it as xlsx or CSV")
    if data.startswith(_ZIP_MAGIC):
        from exactree.io.tables.xlsx import workbook_grid

        refuse(options, "a workbook", "encoding")
        title, grid = workbook_grid(data, options.get("sheet"))
        reading = {"file": file, "format": "xlsx", "sheet": title}
        return find_table(grid, header, Widths.RAGGED, keep_empty=keep_empty), reading
    if "samples" not in options:
        refuse(options, "a file that is no workbook", "sheet")
    encoding = options.get("encoding") or find_encoding(data)
    text = decode(data, encoding)
    del data
    if not text or text.isspace():
        raise InputError("the file is empty")
    kind = recognize(file, text)
    reading = {"file": file, "format": kind.value}
    if not text.isascii() and not encoding.lower().startswith("utf"):
        reading["encoding"] = encoding
    if kind in (Format.CSV, Format.ORANGE):
        is_tab = kind is Format.ORANGE
        return delimited_sheet(text, header, is_tab=is_tab, keep_empty=keep_empty), reading
    if kind in (Format.ARFF, Format.RSES, Format.RSESLIB):
        from exactree.io.tables import arff, rses

        refuse(options, "a file that declares its attributes", "header")
        parsers = {
            Format.ARFF: arff.arff_sheet,
            Format.RSES: rses.rses_sheet,
            Format.RSESLIB: rses.rseslib_sheet,
        }
        return parsers[kind](text), reading
    return text, reading


def read_sheet(
    source: Location | Data, layout: FileLayout, numeric: Collection[str], *, keep_empty: bool
) -> Sheet:
    """Every column of a table, with the numbers of those in `numeric` in plain spelling.

    With `keep_empty` every row stays, as it must where each gets an answer.
    """
    options = checked(layout, FileLayout)
    with located(file_of(source)):
        sheet, reading = open_source(source, options, keep_empty)
        if not isinstance(sheet, Sheet):
            raise InputError(f"a table is needed, and this file's format is {reading['format']}")
        # A name in another letter case counts only where the name itself is not there.
        alike = {name.casefold() for name in numeric if name not in sheet.columns}
        columns = [
            c for c in sheet.columns.values() if c.name in numeric or c.name.casefold() in alike
        ]
        plain = with_plain_numbers(columns, sheet, decimal_mark(options))
    sheet.columns |= {column.name: column for column in plain}
    return sheet
