"""A key's cells as floras and manuals print them, put into the grammar of rule tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from exactree.io.rules.grammar import NEGATION, OR
from exactree.io.tables.sheet import Sheet
from exactree_models.columns import Column
from exactree_models.values import MISSING, means_no_number

_NUMBER, _DASH = r"\d+(?:[.,]\d+)?", "(?: ?[-–—] ?| to )"
_UNKNOWN = re.compile(r"unknown|not known|no data|n/a|variable|\?+", re.IGNORECASE)
_RANGE = re.compile(rf"\d\)?(?:{_DASH}| ?\.\. ?)\(?-?\d")
_UNIT = re.compile(r"(?<=[\d)]) ?((?!to\b|or\b|and\b)[^\W\d_]+|%|°[CF]?)\.?(?=$|[-–—, ])")
_EXTREMES = re.compile(
    rf"(?:\(({_NUMBER})(?:{_DASH})?\) ?)?({_NUMBER})(?:{_DASH}({_NUMBER}))?"
    rf"(?: ?\((?:{_DASH})?({_NUMBER})\))?"
)
_COMMA_RANGE = re.compile(rf"\d,(\d\d?){_DASH}(\d+)")
# A comma between two digits may be a decimal mark, which the grammar settles.
_LIST_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_HOW_OFTEN = re.compile(
    r"\b(?:usually|mostly|often|sometimes|occasionally|(?:very )?rarely|seldom) ", re.IGNORECASE
)
_ABOUT = r"ca?\.|ca\b|circa|approx\w*\.?|about|around|roughly|nearly|(?:up )?to|[~≈±∼]|\+/?-"
_ROUGH = re.compile(rf"(?:^|[,;{{] ?| or )(?:(?:{_ABOUT}) ?-?\.?\d|{_NUMBER} ?\+$)", re.IGNORECASE)
_PAIR = re.compile(r"(\d+),(\d\d?)")
_ASIDE = re.compile(r"\?$| \(.*\)$")


def is_description(cell: str) -> bool:
    """Whether it is a list or a range, as no candidate's name is."""
    return bool(_RANGE.search(cell) or OR.search(cell) or re.search("[,;{]", cell))


def has_decimal_commas(columns: Sequence[Column]) -> bool:
    """`2,5-4,5` cannot be a list, since its range would run backwards."""
    spans = (_COMMA_RANGE.search(cell) for column in columns for cell in column.values)
    return any(span and float(span[1]) > float(span[2]) for span in spans)


def with_plain_labels(column: Column) -> Column:
    """For a column whose cells the user has declared to be labels."""
    cells = ("" if cell == MISSING else _braced(cell, "," in cell) for cell in column.values)
    return column._replace(values=tuple(cells))


def with_plain_cells(column: Column, sheet: Sheet, levels: Sequence[str], unit: str) -> Column:
    """`levels` are the values of an ordered category, which stay as they are."""
    has_numbers = any(re.match(r"[-+\[(]?\.?\d", cell) for cell in column.values)
    # R writes NA for unknown, but beside EU it is a code.
    has_codes = any(re.fullmatch("(?!NA)[A-Z]{2}", cell) for cell in column.values)
    if not levels:
        _refuse_rough_numbers(column, sheet)
    cells = []
    for cell in [_UNIT.sub("", cell) for cell in column.values] if unit else column.values:
        is_unknown = _UNKNOWN.fullmatch(cell) or (has_numbers and means_no_number(cell))
        is_unknown = is_unknown or (cell == "NA" and not has_codes)
        if is_unknown and cell not in (MISSING, *levels):
            sheet.notes.append(f"{cell!r} in column {column.name} allows any value")
        cells.append("" if is_unknown and cell not in levels else cell)
    if levels:
        cells = [cell if cell in levels else _as_span(cell, levels) for cell in cells]
    else:
        cells = list(_with_plain_words(list(map(_with_extremes, cells)), column, sheet))
    listed = (_braced(cell, bool(_LIST_COMMA.search(cell))) for cell in cells)
    return column._replace(values=tuple(listed))


def with_plain_pairs(plain: Column, column: Column, sheet: Sheet, *, are_lists: bool) -> Column:
    """`1,2` among small counts or codes is a list, but `4,5` may as well be four and a half."""
    pairs = {cell: pair for cell in plain.values if (pair := _PAIR.fullmatch(cell))}
    others = set(plain.values) - pairs.keys() - {"", MISSING}
    are_lists = are_lists or any(re.search(r"\d(, |\.|,\d+,)\d", cell) for cell in others)
    are_small = others and not any(re.search(r"\d\d", cell) for cell in others)
    for cell, pair in () if are_lists else pairs.items():
        low, high = map(int, pair.groups())
        is_likely = high == low + 1 or (low < high and others.issuperset(pair.groups()))
        if not (are_small and is_likely and high != 5):
            written = column.values[plain.values.index(cell)]
            cause = f"{written!r} in column {column.name} may be one number or two"
            advice = "give --decimal comma for one, or --decimal point for a list"
            raise sheet.error_at(column, written, f"{cause}; {advice}")
    if pairs and not are_lists:
        sheet.notes.append(f"{min(pairs)!r} in column {column.name} is read as a list")
    return plain._replace(values=tuple(_braced(cell, cell in pairs) for cell in plain.values))


def _refuse_rough_numbers(column: Column, sheet: Sheet) -> None:
    """Only the author knows how far `ca. 5` or `5+` reaches."""
    for cell in filter(_ROUGH.search, column.values):
        cause = f"{cell!r} in column {column.name} does not say just which numbers it allows"
        advice = f'write a range with both ends, or give --categorical "{column.name}" for labels'
        raise sheet.error_at(column, cell, f"{cause}; {advice}")


def unit_of(column: Column, sheet: Sheet) -> str:
    """Only a range shows that the letters of `2-4 cm` are a unit. `2a` and `3b` are labels."""
    units = {unit: cell for cell in column.values for unit in _UNIT.findall(cell)}
    amounts = (_UNIT.sub("", cell) for cell in column.values if _UNIT.search(cell))
    if not any(_EXTREMES.fullmatch(cell) and _RANGE.search(cell) for cell in amounts):
        return ""
    unit, *others = units
    if others:
        cause = f"column {column.name} has numbers in {unit} and in {others[0]}; use one unit"
        raise sheet.error_at(column, units[others[0]], f"{cause}, or give --categorical for labels")
    sheet.notes.append(f"the numbers in column {column.name} are in {unit}")
    return str(unit)


def _with_extremes(cell: str) -> str:
    """`(2-)3-5(-7)` allows its rare ends too."""
    if "(" in cell and (match := _EXTREMES.fullmatch(cell)):
        ends = list(filter(None, match.groups()))
        return f"{ends[0]}..{ends[-1]}"
    return cell


def _as_span(cell: str, levels: Sequence[str]) -> str:
    ends = re.split(_DASH, cell)
    return "..".join(ends) if len(ends) == 2 and set(ends) <= set(levels) else cell


def _with_plain_words(cells: list[str], column: Column, sheet: Sheet) -> Iterator[str]:
    """What else the column names tells a list or a hedge from a label."""
    cells = [_HOW_OFTEN.sub("", cell) if is_description(cell) else cell for cell in cells]
    named = {part for cell in cells if "/" not in cell for part in _parts(cell)}
    counts = Counter(part for cell in set(cells) for part in _parts(cell))
    for written, cell in zip(column.values, cells, strict=True):
        bare = _ASIDE.sub("", _HOW_OFTEN.sub("", cell))
        slashed = _parts(cell) if "/" in cell and '"' not in cell else set()
        # `2/5` may be a fraction or a date.
        is_numeral = re.search(r"\d/\d", cell)
        if slashed & named and (slashed <= named or not is_numeral):
            sheet.notes.append(f"{written!r} in column {column.name} is read as a list")
            yield cell.replace("/", ", ")
        elif cell.lower().startswith("not ") and named == {cell, cell[4:]}:
            yield f'"{cell}"'  # It has no other value to stand for.
        elif (bare != cell and bare in named) or (
            not is_numeral and any(counts[part] > 1 for part in slashed)
        ):
            cause = f"{written!r} in column {column.name} may stand for several values"
            advice = f'list them with commas, or give --categorical "{column.name}" for labels'
            raise sheet.error_at(column, written, f"{cause}; {advice}")
        else:
            yield cell


def _parts(cell: str) -> set[str]:
    return {part.strip() for part in re.split("[,;/{}]", OR.sub(",", cell))} - {""}


def _braced(cell: str, has_comma: bool) -> str:
    """In a key a comma always lists, which is not so in a rule table."""
    is_bare = has_comma and cell[0] not in "{[(]" and not NEGATION.fullmatch(cell)
    return f"{{{cell}}}" if is_bare else cell
