"""A table whose rows are the candidates of a key, and whose cells say what each allows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from exactree.io.options import (
    DecimalMark,
    ReadOptions,
    decimal_mark,
    find_name,
    find_names,
    refuse,
)
from exactree.io.rules.cells import ConditionColumn, cell_decimal, condition_kinds
from exactree.io.rules.key_cells import (
    has_decimal_commas,
    is_description,
    unit_of,
    with_plain_cells,
    with_plain_labels,
    with_plain_pairs,
)
from exactree.io.tables.columns import (
    decision_column,
    refuse_two_spellings,
    row_weights,
)
from exactree.io.tables.decimal_marks import with_plain_numbers
from exactree.io.tables.roles import Roles, assign_roles, unused_columns
from exactree.io.tables.sheet import Sheet, cells_of
from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.conditions import Rule
from exactree_models.domains import declare
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.keys import Key
from exactree_models.values import MISSING

_NAMES = re.compile(
    r"((common|scientific|latin|species|taxon)[ _.]?)?name|species|taxon|genus|candidate", re.I
)
_PRIORS = re.compile(r"priors?|prior probability", re.I)
# Beside a column of names, these may be features.
_FINDINGS = re.compile(r"fault|diagnosis|disease|cause|decision", re.I)


def sheet_key(sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]) -> Key:
    refuse(options, "a key, whose answer is every candidate that fits", "conflicts")
    refuse(options, "a key, whose values are those in its cells", "k")
    limits.require_at_most(len(sheet), limits.MAX_CANDIDATES, "candidates")
    conditions, decision, weights, set_aside = _roles(sheet, options)
    for blank in sorted({"", MISSING}.intersection(decision.values)):
        raise sheet.error_at(decision, blank, f"this candidate has no name in {decision.name}")
    kinds, given = condition_kinds(sheet, options, conditions), decimal_mark(options)
    unlabelled = [column for column in conditions if kinds.is_number.get(column.name) is not False]
    if not given and has_decimal_commas(unlabelled):
        given = DecimalMark.COMMA
        sheet.notes.append("a comma between digits is read as a decimal mark")
    decimal = given or cell_decimal(sheet, options)
    if decision.name not in kinds.is_number:
        refuse_two_spellings(decision, sheet, is_decision=True)
    features: list[Feature | str] = []
    terms = []
    for column in conditions:
        is_number, order = kinds.is_number.get(column.name), kinds.orders.get(column.name)
        unit = "" if order or is_number is False else unit_of(column, sheet)
        if is_number is False:
            plain = with_plain_labels(column)
        else:
            plain = with_plain_cells(column, sheet, order.levels if order else (), unit)
            if not order and given is not DecimalMark.COMMA:
                are_lists = bool(given) or column.name in kinds.whole
                plain = with_plain_pairs(plain, column, sheet, are_lists=are_lists)
        cells = ConditionColumn(sheet, plain, slice(0, len(sheet)), kinds, decimal)
        if is_number is None:
            refuse_two_spellings(plain, sheet, is_decision=False)
        features.append(_feature(cells, is_number, unit))
        terms.append(cells.terms)
    answers = cells_of(decision_column(sheet, decision, kinds.is_number.get(decision.name)))
    rows = zip(*terms, answers, sheet.row_lines(), strict=True)
    priors = weights and with_plain_numbers([weights], sheet, given)[0]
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
    """As in a table, but the names often come first, and ranges that all differ are no names."""
    kept = find_names(options.get("keep", ()), sheet.columns)
    unused = unused_columns(sheet, options)
    if "weights" in options:
        unused.add(find_name(options["weights"], sheet.columns))
    columns = [column for name, column in sheet.columns.items() if name not in unused]
    if columns and not ("decision" in options or sheet.decision):
        sheet.decision = _names_column(columns, sheet)
    described = [c.name for c in columns if c.name not in sheet.unnamed and _describes(c)]
    roles = assign_roles(sheet, options | {"keep": (*kept, *described)})
    names = roles.decision
    for genus in filter(_is_genus, roles.conditions):
        is_epithet = len(set(zip(genus.codes, names.codes, strict=True))) > len(names.values)
        if is_epithet and names.name.lower() == "species":
            raise InputError(f"two genera share a name in {names.name}; write the full names there")
    asked = []
    for column in roles.conditions:
        if column.name not in kept and _NAMES.fullmatch(column.name):
            roles.set_aside[column.name] = "names the rows"
        elif column.name not in kept and _PRIORS.fullmatch(column.name):
            roles.set_aside[column.name] = "counts only with --weights"
        else:
            asked.append(column)
    return roles._replace(conditions=asked)


def _names_column(columns: Sequence[Column], sheet: Sheet) -> str | None:
    """The column that names the candidates, or None for the last one."""
    first, last = columns[0], columns[-1]
    if _NAMES.fullmatch(last.name) or _FINDINGS.fullmatch(last.name):
        return None
    headed = [c for c in columns if _NAMES.fullmatch(c.name) or _FINDINGS.fullmatch(c.name)]
    likeliest = max(headed or [first], key=lambda c: (not _is_genus(c), len(c.values)))
    count = len(likeliest.values)
    if headed and (count >= len(last.values) or _describes(last)):
        sheet.notes.append(f"column {likeliest.name} names the candidates")
        return likeliest.name
    are_words = all(cell[:1].isalpha() for cell in first.values) and not _describes(first)
    is_likelier = are_words and 2 * count > len(sheet) and count > len(last.values)
    if headed or is_likelier or (are_words and _describes(last)):
        cause = f"{likeliest.name} or the last column, {last.name}, may name the candidates"
        raise InputError(f"{cause}; say which with --decision", line=sheet.header_line)
    return None


def _is_genus(column: Column) -> bool:
    return column.name.lower() == "genus"


def _describes(column: Column) -> bool:
    return 2 * sum(map(is_description, column.values)) > len(column.values)


def _feature(cells: ConditionColumn, is_number: bool | None, unit: str) -> Feature | str:
    """A bare name leaves the kind and the values to the key."""
    if is_number is False:
        named = {str(option) for term in cells.terms if term for option in term.options}
        return declare(cells.name, named or {MISSING})
    own = cells.feature(None)
    return replace(own, unit=unit) if isinstance(own, Feature) and own.is_number else cells.name
