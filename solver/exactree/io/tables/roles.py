"""What part each column of a sheet plays, and what kind of values it has."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exactree.io.options import (
    ReadAs,
    ReadOptions,
    as_orders,
    find_name,
    find_names,
)
from exactree.io.tables.numerals import is_fractional, is_stand_in, loose_number
from exactree.io.tables.sheet import Sheet
from exactree_models.columns import Column
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.ordinals import ordinal
from exactree_models.sequences import NumberTexts, words_of
from exactree_models.values import MISSING

ANNOTATION = re.compile(r"(annotation|description|comment|note|remark)s?", re.IGNORECASE)
_TEXT_NAMES_FROM_ROWS = 20
_ID_HEADER = re.compile(
    r"(id|row|no|name|index|nr|#|№|rule|(row|rule) ?(id|no|names?)|unnamed: 0)\.?", re.I
)
_ID_SUFFIX = re.compile(r".+([ _.-](?i:id)|[a-z](Id|ID))")
_ID_SUFFIX_FROM_ROWS = 10
_SAMPLE_VALUES = 200
_DECISION_HEADER = re.compile(r"class|decision|label|target", re.IGNORECASE)
_NAMES_THE_ROWS = "names the rows"
_ALL_COLUMNS = "*"


class Roles(NamedTuple):
    conditions: list[Column]
    decision: Column
    weights: Column | None
    #: Column → why.
    set_aside: dict[str, str]


def assign_roles(sheet: Sheet, options: ReadOptions) -> Roles:
    names = sheet.columns
    ignored = find_names(options.get("ignore", ()), names)
    kept = set(find_names(options.get("keep", ()), names))
    if both := kept.intersection(ignored):
        raise InputError(f"{min(both)} cannot be both kept and ignored")
    kept.update(*_named_kinds(sheet, options))
    aside = {name: why for name, why in sheet.set_aside.items() if name not in kept}
    aside |= dict.fromkeys(ignored, "ignored")
    weights = sheet.weights if "weights" not in options else find_name(options["weights"], names)
    if weights is not None:
        aside[weights] = "weights"
    if "decision" not in options:
        decision = _default_decision(sheet, aside)
    elif (decision := find_name(options["decision"], names)) in (*ignored, weights):
        raise InputError(f"{decision} cannot be both the decision and {aside[decision]}")
    aside.pop(decision, None)
    conditions, is_table = [], options.get("read_as") != ReadAs.RULES
    for name, column in names.items():
        if name != decision and name not in aside:
            if name not in kept and _names_rows(column, sheet, is_table):
                aside[name] = _NAMES_THE_ROWS
            else:
                conditions.append(column)
    if not conditions:  # With nothing else to ask, even names are what the table is about.
        conditions = [names[name] for name, why in aside.items() if why == _NAMES_THE_ROWS]
        aside = {name: why for name, why in aside.items() if why != _NAMES_THE_ROWS}
    if not ("decision" in options or sheet.decision):
        sheet.notes += _doubts_about_decision(decision, conditions)
    return Roles(conditions, names[decision], None if weights is None else names[weights], aside)


def unused_columns(sheet: Sheet, options: ReadOptions) -> set[str]:
    return {*sheet.set_aside, *find_names(options.get("ignore", ()), sheet.columns)}


def _default_decision(sheet: Sheet, aside: Collection[str]) -> str:
    if sheet.decision is not None and sheet.decision not in aside:
        return sheet.decision
    if not (left := [name for name in sheet.columns if name not in aside]):
        raise InputError("no column is left to be the decision")
    column = sheet.columns[left[-1]]
    if column.name in sheet.unnamed and "" in column.values:
        advice = f'remove it, or give --ignore or --decision "{column.name}"'
        stray = next(value for value in column.values if value)
        raise sheet.error_at(column, stray, f"{stray!r} is in a column with no header; {advice}")
    if set(column.values) <= {"", MISSING}:
        cause = f"the last column, {column.name}, is empty; name the decision with --decision"
        raise InputError(cause, line=sheet.header_line)
    return column.name


def _doubts_about_decision(last: str, conditions: Sequence[Column]) -> Iterator[str]:
    """A column of remarks or of ids is often added at the end."""
    likelier = [column.name for column in conditions if _DECISION_HEADER.fullmatch(column.name)]
    taken = f"the decision is the last column, {last}"
    if likelier and not _DECISION_HEADER.match(last):
        yield f"{taken}; give --decision {likelier[0]} if that is the one"
    elif ANNOTATION.fullmatch(last) or last.lower() == "id":
        yield f"{taken}; give --ignore {last} if it is not"


def _names_rows(column: Column, sheet: Sheet, is_table: bool) -> bool:
    """In rules, a column of different texts is no sign: each may be a range or a case."""
    name, values, codes = column
    if 10 * len(values) < 9 * len(codes):
        return False
    sample = values[:_SAMPLE_VALUES]
    if is_table and any(map(is_fractional, sample)):
        return False
    if sheet.is_headless and len(codes) > 2 and is_counter(column):
        return True
    if name in sheet.unnamed or _ID_HEADER.fullmatch(name):
        return True
    if len(codes) >= _ID_SUFFIX_FROM_ROWS and _ID_SUFFIX.fullmatch(name):
        return True
    if len(codes) < _TEXT_NAMES_FROM_ROWS or sheet.is_number.get(name) or not is_table:
        return False
    # Measurements with a few words among them, such as NA, are not names.
    return 2 * sum(map(loose_number, sample)) < len(sample)


def is_counter(column: Column) -> bool:
    """Whether it holds consecutive integers. A few of them count only in the rows' order."""
    if not all(value.isdecimal() and len(value) < 19 for value in column.values):
        return False
    numbers = np.array(list(map(int, column.values))).take(column.codes)
    if len(numbers) >= _ID_SUFFIX_FROM_ROWS:
        numbers.sort()
    return bool((np.diff(numbers) == 1).all())


class Kinds(NamedTuple):
    """What the user, or else the file, says that some columns hold."""

    #: An ordered category has no entry here.
    is_number: dict[str, bool]
    whole: list[str]
    orders: dict[str, Feature]


def column_kinds(sheet: Sheet, options: ReadOptions, used: Sequence[Column]) -> Kinds:
    """Only the `used` columns can be ordered."""
    numeric, whole, categorical, ordered = _named_kinds(sheet, options)
    numeric += whole
    if both := set(numeric) & set(categorical):
        raise InputError(f"{min(both)} cannot be both numeric and categorical")
    if both := ordered.keys() & {*numeric, *categorical}:
        raise InputError(f"{min(both)} cannot be both ordinal and numeric or categorical")
    require_features("--ordinal", ordered, used)
    if _ALL_COLUMNS in numeric and _ALL_COLUMNS not in sheet.columns:
        numeric.remove(_ALL_COLUMNS)
        numeric += [name for name, column in sheet.columns.items() if _holds_numbers(column)]
    said = sheet.is_number | dict.fromkeys(numeric, True) | dict.fromkeys(categorical, False)
    is_number = {name: kind for name, kind in said.items() if name not in ordered}
    return Kinds(is_number, whole, {name: ordinal(name, order) for name, order in ordered.items()})


def require_features(flag: str, names: Iterable[str], features: Sequence[Column]) -> None:
    if strays := set(names) - {column.name for column in features}:
        raise InputError(f"{flag} applies to features, and {min(strays)} is not one")


def _named_kinds(
    sheet: Sheet, options: ReadOptions
) -> tuple[list[str], list[str], list[str], dict[str, Iterable[object]]]:
    """The columns that `--numeric`, `--integer`, `--categorical` and `--ordinal` name."""
    names, orders = sheet.columns, as_orders(options.get("ordinal") or ())
    return (
        find_names(options.get("numeric", ()), [*names, _ALL_COLUMNS]),
        find_names(options.get("integer", ()), names),
        find_names(options.get("categorical", ()), names),
        {find_name(name, names): order for name, order in orders.items()},
    )


def _holds_numbers(column: Column) -> bool:
    present = [value for value in words_of(column.values) if not is_stand_in(value)]
    has_some = bool(present) or isinstance(column.values, NumberTexts)
    return has_some and all(map(loose_number, present))
