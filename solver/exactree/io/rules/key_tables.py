"""A table whose rows are the candidates of a key, and whose cells say what each allows."""

import re
from collections.abc import Mapping

from exactree.io.options import (
    DecimalMark,
    ReadOptions,
    as_names,
    decimal_mark,
    find_names,
    refuse,
)
from exactree.io.rules.cells import ConditionColumn
from exactree.io.rules.grammar import NEGATION
from exactree.io.rules.rule_tables import ordered_features
from exactree.io.tables.columns import (
    decision_column,
    refuse_two_spellings,
    row_weights,
    with_plain_numbers,
)
from exactree.io.tables.sheet import Roles, Sheet, assign_roles, cells_of
from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.conditions import Rule
from exactree_models.domains import declare
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.keys import Key
from exactree_models.values import MISSING, means_no_number

_UNKNOWN = re.compile(r"unknown|not known|\?+", re.IGNORECASE)
_SEVERAL = re.compile(r"[,;|{]| or |\d ?(-|–|\.\.|to) ?-?\d")
_CANDIDATES = re.compile(
    r"name|species|taxon|genus|candidate|fault|diagnosis|disease", re.IGNORECASE
)
# A comma between two digits may be a decimal mark, which the grammar settles.
_LIST_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


def sheet_key(sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]) -> Key:
    refuse(options, "a key, whose answer is every candidate that fits", "conflicts")
    refuse(options, "a key, whose values are those in its cells", "k")
    limits.require_at_most(len(sheet), limits.MAX_CANDIDATES, "candidates")
    conditions, decision, weights, set_aside = _roles(sheet, options)
    for blank in {"", MISSING}.intersection(decision.values):
        raise sheet.error_at(decision, blank, f"this candidate has no name in {decision.name}")
    names, kinds = [column.name for column in conditions], sheet.kinds(options)
    whole, orders = find_names(options.get("integer", ()), names), ordered_features(options, names)
    if both := orders.keys() & kinds.keys():
        raise InputError(f"{min(both)} cannot be both ordinal and numeric or categorical")
    decimal = decimal_mark(options) or (DecimalMark.POINT if sheet.separator == "," else None)
    if decision.name not in kinds:
        refuse_two_spellings(decision, sheet, is_decision=True)
    features: list[Feature | str] = []
    terms = []
    for column in conditions:
        is_number = kinds.get(column.name)
        plain = _in_plain_grammar(column, is_number, sheet.notes)
        cells = ConditionColumn(
            sheet,
            plain,
            slice(0, len(sheet)),
            is_number,
            decimal,
            is_whole=column.name in whole,
            order=orders.get(column.name),
        )
        if is_number is None:
            refuse_two_spellings(plain, sheet, is_decision=False)
        features.append(_feature(cells, is_number))
        terms.append(cells.terms)
    answers = cells_of(decision_column(sheet, decision, kinds.get(decision.name)))
    rows = zip(*terms, answers, sheet.row_lines(), strict=True)
    priors = weights and with_plain_numbers([weights], sheet, decimal_mark(options))[0]
    return Key(
        [Rule(filter(None, cells), answer, line=line) for *cells, answer, line in rows],
        features,
        weights=priors and row_weights(priors, sheet),
        reading={
            **reading,
            "decision": decision.name,
            "set_aside": set_aside,
            "notes": sheet.notes,
        },
    )


def _roles(sheet: Sheet, options: ReadOptions) -> Roles:
    """As in a table, but ranges and lists that all differ do not name the rows."""
    unused = {*sheet.set_aside, *find_names(options.get("ignore", ()), sheet.columns)}
    described = [
        name
        for name, column in sheet.columns.items()
        if name not in {*unused, *sheet.unnamed}
        and 2 * sum(1 for cell in column.values if _SEVERAL.search(cell)) > len(column.values)
    ]
    roles = assign_roles(
        sheet, options | {"keep": (*as_names(options.get("keep", ())), *described)}
    )
    last = roles.decision.name
    if not ("decision" in options or sheet.decision or _CANDIDATES.fullmatch(last)):
        # Unlike other tables, a key often has the names first.
        for name in filter(_CANDIDATES.fullmatch, sheet.columns):
            if name not in unused and len(sheet.columns[name].values) > len(roles.decision.values):
                cause = f"{name} or the last column, {last}, may name the candidates"
                raise InputError(f'{cause}; give --decision "{name}"', line=sheet.header_line)
    return roles


def _in_plain_grammar(column: Column, is_number: bool | None, notes: list[str]) -> Column:
    """In a key `?` allows anything and a comma always lists, which is not so in a rule table."""
    has_numbers = is_number is not False and any(
        re.match(r"[-+\[(]?\.?\d", cell) for cell in column.values
    )
    values = []
    for cell in column.values:
        is_unknown = is_number is not False and _UNKNOWN.fullmatch(cell)
        if cell == MISSING or is_unknown or (has_numbers and means_no_number(cell)):
            if cell != MISSING:
                notes.append(f"{cell!r} in column {column.name} allows any value")
            cell = ""
        elif _is_bare_list(cell, is_number):
            cell = f"{{{cell}}}"
        values.append(cell)
    return column._replace(values=tuple(values))


def _is_bare_list(cell: str, is_number: bool | None) -> bool:
    has_comma = "," in cell if is_number is False else _LIST_COMMA.search(cell)
    return bool(has_comma) and cell[0] not in "{[(]" and not NEGATION.fullmatch(cell)


def _feature(cells: ConditionColumn, is_number: bool | None) -> Feature | str:
    """A bare name leaves the kind and the values to the key."""
    if is_number is False:
        named = {str(option) for term in cells.terms if term for option in term.options}
        return declare(cells.name, named or {MISSING})
    own = cells.feature(None)
    return own if isinstance(own, Feature) and own.is_number else cells.name
