"""Rule systems written as spreadsheets: a hit policy, a row of allowed values, then the rules."""

import io
import math
import re
from collections.abc import Iterable
from functools import lru_cache

from exactree.io.rules.cell_readers import OTHERWISE
from exactree.io.rules.cells import allowed_values, slips
from exactree.io.rules.grammar import Entry
from exactree.io.rules.rule_writer import domain_text, option_text, quoted
from exactree.io.rules.written_tables import POLICIES, entries_of, outputs_of
from exactree.io.tables.delimited import csv_text
from exactree_models.conditions import Term
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.rules import RuleSystem
from exactree_models.values import OTHER, Answer, answer_text, identity

# Two numbers in one label may pass for a range.
_LABEL = re.compile(r"(?!.*\d[^\d.]+\d)[-\w ./?]+")
_NARROWEST, _WIDEST, _MARGIN = 6, 45, 3
_INPUT_COLOUR, _OUTPUT_COLOUR, _ALLOWED_COLOUR = "DDE8F6", "E2F0D9", "F3F3F3"
_LINE_HEIGHT, _MOST_LINES = 15, 4


def rules_csv(system: RuleSystem) -> str:
    text = csv_text(_rows(system))
    return text if text.isascii() else "\ufeff" + text  # Without the mark, Excel reads no UTF-8.


def _rows(system: RuleSystem) -> list[list[str]]:
    rows = entries_of(system, _entry)
    if system.default is not None:
        rows.append(["otherwise", *["-"] * (len(system.features) - 1)])
    outputs = {name: values[: len(rows)] for name, values in outputs_of(system).items()}
    names = [name if name.startswith("Output:") else f"Output: {name}" for name in outputs]
    policy = POLICIES[system.task.name]
    # A letter that the next column's name follows in the alphabet would be a name too.
    is_letter = any(feature.name == chr(ord(policy[0]) + 1) for feature in system.features[:1])
    columns = list(map(_output_cells, outputs.values()))
    return [
        [policy if is_letter else policy[0], *system.positions, *names],
        ["", *map(_allowed, system.features), *map(_allowed_outputs, outputs.values())],
        *([str(at + 1), *row, *(cells[at] for cells in columns)] for at, row in enumerate(rows)),
    ]


def _entry(feature: Feature, term: Term | None) -> str:
    if term is None:
        return "" if {"-", "+"} & set(feature.values) else "-"
    texts = [_value(o) if isinstance(o, str) else option_text(o) for o in term.options]
    if not all(isinstance(option, str) for option in term.options):
        return " or ".join(texts)
    listed = ", ".join(texts)
    if term.negated:
        return f"not({listed})"
    return listed if len(texts) == 1 else "{" + listed + "}"


@lru_cache(2**14)
def _value(text: str) -> str:
    """Quotes go around whatever the reader could take for more than one value."""
    is_plain = _LABEL.fullmatch(text) and not OTHERWISE.fullmatch(text)
    if is_plain and allowed_values("", text) == Entry((text,)):
        return text
    # In CSV, a backslash before a quote is how R escapes that quote.
    if '"' in text and text.isprintable() and not re.search(r'[“”„]|\\"', text):
        return f"“{text}”"
    escapes = {'\\"': "\\u0022", "\\\\": "\\u005c"}
    return re.sub(
        r'\\"|\\\\(?="$)|(\\\\)', lambda m: m[1] or escapes[m[0]], quoted(text, always=True)
    )


def _allowed(feature: Feature) -> str:
    if feature.levels:
        return " < ".join(map(_value, feature.levels)) + " or missing" * bool(feature.values)
    if feature.is_number:
        return domain_text(feature)
    is_list = len(feature.values) > 1
    return ", ".join(v if v == OTHER and is_list else _value(v) for v in feature.values)


def _allowed_outputs(values: Iterable[Answer]) -> str:
    return ", ".join(map(_value, dict.fromkeys(map(answer_text, values))))


def _output_cells(values: list[Answer]) -> list[str]:
    """Quotes keep two decisions from being read as two spellings of one."""
    if None in values:
        raise InputError("a spreadsheet cannot hold a rule with no decision; write a .rules file")
    texts = list(map(answer_text, values))
    distinct = dict.fromkeys(texts)
    are_alike = slips(distinct) or len(set(map(identity, distinct))) < len(distinct)
    return [f'"{text}"' if are_alike else text for text in texts]


def rules_workbook(system: RuleSystem) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    rows = _rows(system)
    if any(ILLEGAL_CHARACTERS_RE.search(text) for row in rows for text in row):
        raise InputError("a workbook cannot hold control characters; write a .rules file")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Rules")
    sheet.freeze_panes, sheet.print_title_rows = "B3", "1:2"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = len(rows[0]) < 20
    lines = [1, 1]
    for at, (name, allowed, *cells) in enumerate(zip(*rows, strict=True), 1):
        longest = max(len(name), len(allowed) // 2, *map(len, cells), _NARROWEST - _MARGIN)
        width = min(longest + _MARGIN, _WIDEST)
        sheet.column_dimensions[get_column_letter(at)].width = width
        needed = (math.ceil(len(text) / (width - _MARGIN)) for text in (name, allowed))
        lines = list(map(max, lines, needed))
    # These rows are frozen, so a long list of values must not fill the window.
    for line, count in enumerate(lines, 1):
        sheet.row_dimensions[line].height = _LINE_HEIGHT * min(count, _MOST_LINES)
    alignment = Alignment(horizontal="left", vertical="top", wrap_text=True)
    for line, row in enumerate(rows):
        cells = []
        for at, text in enumerate(row):
            cell = WriteOnlyCell(sheet, line - 1 if line > 1 and not at else text or None)
            cell.alignment = alignment
            if at:  # Text that stays text when it is edited, even if it starts like a formula.
                cell.data_type, cell.number_format = "s", "@"
            if line < 2:
                heading = _OUTPUT_COLOUR if at > len(system.features) else _INPUT_COLOUR
                cell.fill = PatternFill("solid", fgColor=_ALLOWED_COLOUR if line else heading)
                cell.font = Font(name="Calibri", size=11, bold=not line, italic=bool(line))
            cells.append(cell)
        sheet.append(cells)
    book.save(content := io.BytesIO())
    return content.getvalue()
