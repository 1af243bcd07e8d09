"""From a file's columns to a Table."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from exactree.io.options import (
    ReadOptions,
    decimal_mark,
    refuse,
)
from exactree.io.tables.decimal_marks import are_measured, respelled, words_in
from exactree.io.tables.numerals import loose_number
from exactree.io.tables.roles import assign_roles, column_kinds
from exactree.io.tables.sheet import Sheet, cells_of
from exactree.io.text import excerpt
from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.domains import INTEGER, declare
from exactree_models.scales import MOST_CATEGORIES, all_plain, respellings
from exactree_models.sequences import NumberTexts, words_of
from exactree_models.table import Conflicts, Table
from exactree_models.values import FLOAT_WHOLE_LIMIT, MISSING, as_number, exact, identity

_FEW_WORDS = 3
_WORD = re.compile(r"[^\W\d_]{3}|^no\.?$", re.IGNORECASE)


def sheet_table(sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]) -> Table:
    refuse(options, "a table, whose values are those in its rows", "k")
    conditions, decision, weights, set_aside = assign_roles(sheet, options)
    is_number, whole, ordered = column_kinds(sheet, options, [*conditions, decision])
    for name, feature in ordered.items():
        sheet.check_values(sheet.columns[name], feature.read)
    orders = {name: feature.levels for name, feature in ordered.items()}
    ranked = orders.pop(decision.name, ())
    is_number |= dict.fromkeys(orders, False)
    for column in conditions:
        if not ("read_as" in options or column.name in sheet.is_number or column.name in orders):
            _refuse_any_value_marks(column, sheet)
    if weights:
        is_number[weights.name] = True
    measured = [*conditions, weights] if weights else conditions
    worded = {column.name for column in (*measured, decision) if words_in(column)}
    plain = respelled(measured, worded, is_number, sheet, decimal_mark(options))
    priors = row_weights(plain.pop(), sheet) if weights else None
    for column in plain:
        _limit_categories(column, is_number.get(column.name))
        if column.name in whole:
            sheet.check_values(column, declare(column.name, INTEGER).read)
        if is_number.get(column.name) and column.name in worded:
            _require_numbers(column, sheet)
    for column in (*plain, decision):
        if column.name in worded and column.name not in is_number and (words := words_in(column)):
            if column is not decision:
                if "read_as" not in options:
                    _refuse_several_values(column, words, sheet)
                _refuse_words_among_numbers(column, words, sheet)
            refuse_two_spellings(column, sheet, column is decision)
    names = [column.name for column in plain]
    table = Table(
        [_condition(column) for column in plain],
        decision_column(sheet, decision, is_number.get(decision.name)),
        numeric=[name for name in names if is_number.get(name)],
        categorical=[name for name in names if is_number.get(name) is False and name not in orders],
        ordinal=orders,
        conflicts=options.get("conflicts") or Conflicts.SET,
        weights=priors,
        reading={**reading, "set_aside": set_aside, "notes": sheet.notes},
    )
    table.orders = {name: sheet.orders[name].values for name in names if name in sheet.orders}
    declared = sheet.orders.get(decision.name)
    table.class_order = ranked or (declared.values if declared and declared.is_ranked else ())
    return table


def decision_column(sheet: Sheet, decision: Column, is_number: bool | None) -> Column:
    if sheet.is_number.get(decision.name) and is_number:
        _require_numbers(decision, sheet)
        decision = _ordered(decision)
        decision = decision.respelled(respellings(decision.name, decision.values, True))
    return _ordered(sheet.objects.get(decision.name, decision), decision.name not in sheet.objects)


def _limit_categories(column: Column, is_number: bool | None) -> None:
    if len(column.values) > limits.MAX_VALUES and (
        is_number is False or words_in(column)[_FEW_WORDS:]
    ):
        advice = "group them, or leave the column out with --ignore"
        what = f"different values in column {column.name}"
        limits.require_at_most(len(column.values), limits.MAX_VALUES, what, advice)


def _condition(column: Column) -> Column:
    """As `_ordered`, but many numbers are kept as such, so that no one reads them again."""
    if isinstance(column.values, NumberTexts):
        return column.respelled({"": MISSING} if "" in column.values else {})
    numbers = all_plain(column.values) if len(column.values) > MOST_CATEGORIES else None
    if numbers is None or np.abs(numbers).max() >= FLOAT_WHOLE_LIMIT:
        return _ordered(column)
    distinct, order, ranks = np.unique(numbers + 0.0, return_index=True, return_inverse=True)
    if len(distinct) < len(numbers):
        return _ordered(column)
    values = NumberTexts(distinct, (), tuple([column.values[at] for at in order.tolist()]))
    return Column(column.name, values, ranks.astype(column.codes.dtype).take(column.codes))


def _ordered(column: Column, as_text: bool = True) -> Column:
    if as_text and len(column.values) <= MOST_CATEGORIES:
        _, values, recode = _few_ordered(tuple(column.values))
    else:
        _, values, recode = Column.of(column.name, column.values, as_text=as_text)
    return Column(column.name, values, recode.take(column.codes))


@lru_cache(256)
def _few_ordered(texts: tuple[str, ...]) -> Column:
    """The columns of a wide table mostly share a few values."""
    return Column.of("", texts)


def _refuse_any_value_marks(column: Column, sheet: Sheet) -> None:
    possible = {"*"} if "+" in column.values else {"*", "-"}
    if marks := possible.intersection(words_of(column.values)):
        cause = (
            f'{min(marks)!r} in column {column.name} may mean "any value"; give --as rules if it'
            " does, or --as table if it is a value like any other"
        )
        raise sheet.error_at(column, min(marks), cause)


def _refuse_several_values(column: Column, words: list[str], sheet: Sheet) -> None:
    """`white, pink` lists values if one of them also stands alone. `Paris, TX` is a name."""
    listing = [word for word in words if "," in word]
    alone = set(column.values) - {""} if listing else set()
    for cell in listing:
        if any(part.strip() in alone for part in cell.strip("{}").split(",")):
            cause = (
                f"{excerpt(cell)} in column {column.name} may list several values; give --as table"
                " if it is one value, or --as key if the row allows each of them"
            )
            raise sheet.error_at(column, cell, cause)


def _refuse_words_among_numbers(column: Column, words: list[str], sheet: Sheet) -> None:
    if 2 * len(words) >= len(column.values):
        return
    numbers = [value for value in column.values if as_number(value) is not None]
    is_few = len(words) < len(numbers) and len(words) <= max(_FEW_WORDS, len(numbers) // 10)
    if is_few and are_measured(numbers):
        cause = (
            f"{excerpt(words[0])} in column {column.name} stands among numbers; write ? if it means"
            f' missing, or give --categorical "{column.name}" for a branch per value'
        )
        raise sheet.error_at(column, words[0], cause)


def _require_numbers(column: Column, sheet: Sheet) -> None:
    if strays := words_in(column):
        stray = next((value for value in strays if not loose_number(value)), strays[0])
        cause = f"column {column.name} is numeric but holds {excerpt(stray)}"
        raise sheet.error_at(column, stray, cause)


def row_weights(column: Column, sheet: Sheet) -> Iterable[object]:
    sheet.check_values(column, lambda value: exact(value, "a weight"))
    return cells_of(column)


def refuse_two_spellings(column: Column, sheet: Sheet, is_decision: bool) -> None:
    """Cells are text, but `Sun` beside `sun` is more often a slip than a value of its own."""
    seen: dict[str, str] = {}
    for value in column.values:
        key = unicodedata.normalize("NFKC", value)
        # In short codes, such as the genotypes Aa and aa, letter case does tell values apart.
        key = (key.casefold() if _WORD.search(key) else key).removesuffix(".")
        other = seen.setdefault(key, value)
        if other != value and (is_decision or identity(other) != identity(value)):
            counts = dict(zip(column.values, np.bincount(column.codes), strict=False))
            rarer, commoner = sorted((value, other), key=counts.__getitem__)
            both = f"{excerpt(commoner)} and {excerpt(rarer)} in column {column.name}"
            advice = f'Spell them alike, or give --categorical "{column.name}" to keep both'
            raise sheet.error_at(column, rarer, f"are {both} one value? {advice}")
