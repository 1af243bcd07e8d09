"""Excel workbooks."""

import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from exactree.io.options import find_name
from exactree.io.tables.delimited import Record
from exactree.io.tables.grid import CellGrid, collect
from exactree.runtime.extras import needs
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.values import symbol

# Less than MAX_FILE_BYTES, as XML takes far longer to parse than CSV.
MAX_UNPACKED_BYTES = 2**28
_MOST_ROWS = 2**20
_PEEK_ROWS = 100
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_NEVER_COMPUTED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_FORMULA_RESULT = re.compile(rb'<c r="([A-Z]+\d+)"[^<>]*><f[^<]*(?:</f>)?<v>([^<]*)</v>')
_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
_RECALCULATES = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def workbook_grid(data: bytes, name: str | None) -> tuple[str, CellGrid]:
    """The name and the cells of the named sheet, or of the only one with a table."""
    with needs("xlsx"):
        import openpyxl
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("this is a zip archive but no xlsx workbook; save it as xlsx or CSV")
        size = sum(member.file_size for member in archive.infolist())
        limits.require_at_most(size, MAX_UNPACKED_BYTES, "bytes once unpacked", "save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet = _choose(book.worksheets, name)
            xml = archive.read(sheet._worksheet_path)
            _require_computed(xml, archive.read("xl/workbook.xml"))
            return sheet.title, collect(_records(sheet, xml))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError(f"this workbook is damaged: {error}") from None


def _rows(sheet: Any) -> Iterator[tuple[object, ...]]:
    sheet.reset_dimensions()  # The size that a sheet states is often wrong.
    return islice(sheet.iter_rows(values_only=True), _MOST_ROWS)


def _choose(sheets: list[Any], name: str | None) -> Any:
    titled = {sheet.title: sheet for sheet in sheets}
    if name is not None:
        return titled[find_name(name, titled, "sheet")]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if len(visible) == 1:
        return visible[0]
    tables = [sheet for sheet in visible if _has_table(sheet)] or visible
    if len(tables) > 1:
        listed = ", ".join(sheet.title for sheet in tables)
        raise InputError(f"the workbook has several sheets; give --sheet with one of {listed}")
    return tables[0]


def _has_table(sheet: Any) -> bool:
    return sum(len(row) - row.count(None) > 1 for row in islice(_rows(sheet), _PEEK_ROWS)) > 1


def _require_computed(xml: bytes, workbook_xml: bytes) -> None:
    """A program that writes formulas leaves their values out, or saves 0 and asks for a rerun."""
    formula = _NEVER_COMPUTED.search(xml)
    if not formula and _RECALCULATES.search(workbook_xml):
        is_placeholder = (found[2] in (b"0", b"") for found in _FORMULA_RESULT.finditer(xml))
        formula = _FORMULA_RESULT.search(xml) if all(is_placeholder) else None
    if formula:
        advice = "open the workbook in a spreadsheet program, recalculate it and save it again"
        raise InputError(f"cell {formula[1].decode()} has a formula but no value; {advice}")


def _records(sheet: Any, xml: bytes) -> Iterator[Record]:
    """openpyxl's streaming mode shows a merged cell as empty."""
    from openpyxl.utils.cell import range_boundaries

    merged = defaultdict(list)
    for span in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(span.decode())
        merged[top].append((left - 1, right, bottom))
    carried: dict[int, tuple[str, int]] = {}
    is_below_header, last_filled = False, 0
    for number, row in enumerate(_rows(sheet), 1):
        cells = ["" if cell is None else _text(cell) for cell in row]
        filled = len(cells) - cells.count("")
        spans = [span for span in merged.get(number, ()) if span[0] < len(cells)]
        carried = {at: (text, last) for at, (text, last) in carried.items() if last >= number}
        for left, right, bottom in spans:
            # A title, a group of columns or a footnote is one cell however wide it is.
            end = right if is_below_header and filled > 1 else left + 1
            carried |= dict.fromkeys(range(left, end), (cells[left], bottom))
        is_below_header |= filled > 1 and all(right == left + 1 for left, right, _ in spans)
        for at, (text, _) in carried.items():
            cells += [""] * (at + 1 - len(cells))
            cells[at] = text
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            # Only a later row shows that empty ones lie within the table.
            yield from ((empty, ["", ""]) for empty in range(last_filled + 1, number))
            yield (last_filled := number), cells


def _unescaped(text: str) -> str:
    """A workbook spells a control character as `_x000D_`."""
    spelled = _CONTROL.sub(lambda code: chr(int(code[1], 16)), text)
    return spelled.replace("\r\n", "\n").replace("\r", "\n")


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", _unescaped(cell) if "_x" in cell else cell)
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return symbol(cell)
