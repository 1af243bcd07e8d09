"""A table whose rows are rules, and whose cells may allow any value."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from exactree.formats.feel import unary_tests
from exactree.formats.options import Options
from exactree.formats.sheet import Sheet, any_value_marks, assign_roles
from exactree.formats.text import excerpt
from exactree_models import limits
from exactree_models.conditions import term_of
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.rules import WHOLE_NUMBER, Not, Rule, RuleSystem, Term
from exactree_models.table import Column
from exactree_models.values import MISSING, OTHER, Answer, natural_order

_LIST = re.compile(r"(not\s*)?\{(.*)\}|(not\s*)\((.*)\)|(!=)(.*)", re.IGNORECASE | re.DOTALL)
_TWO_VALUED = {"0", "1", "no", "yes", "false", "true"}


def sheet_rules(sheet: Sheet, options: Options, reading: Mapping[str, object]) -> RuleSystem:
    options.refuse("rules", "conflicts", "weights", "decimal")
    conditions, decision, _, set_aside = assign_roles(sheet, options)
    limits.require_at_most(len(decision.codes), limits.MAX_RULES, "rules")
    if "" in decision.values:
        raise sheet.error_at(decision, "", "this rule has no decision")
    is_number = sheet.kinds(options)
    features: list[Feature | str] = []
    columns = []
    for column in conditions:
        anything = {"", "any", "Any", "ANY", *any_value_marks(column)}
        cells = [cell for cell in column.values if cell not in anything]
        terms = _number_terms(column, cells, is_number.get(column.name), sheet)
        if terms is None:
            terms = {cell: _value_term(column.name, cell) for cell in cells}
            named = {str(value) for term in terms.values() for value in term.options}
            closed = len(named) > 1 and not any(term.negated for term in terms.values())
            features.append(column.name if options.k else named_feature(column.name, named, closed))
        else:
            features.append(Feature(column.name, (), ()))
        columns.append([terms.get(column.values[code]) for code in column.codes.tolist()])
    answers = whole_if_all_are(decision.values)
    rows = zip(*columns, decision.codes.tolist(), sheet.row_lines(), strict=True)
    rules = [Rule(filter(None, row), answers[code], line=line) for *row, code, line in rows]
    about = {"decision": decision.name, "set_aside": set_aside, "notes": sheet.notes}
    return RuleSystem(rules, features, k=options.k, reading={**reading, **about})


def whole_if_all_are(decisions: Collection[str]) -> list[Answer]:
    whole = all(map(WHOLE_NUMBER.fullmatch, decisions))
    return [int(decision) if whole else decision for decision in decisions]


def named_feature(name: str, named: Iterable[str], closed: bool) -> Feature | str:
    """The named values, and unless `closed` any other. A bare name is left to the rule system."""
    values = sorted(set(named) - {OTHER}, key=natural_order)
    if len(values) in (1, 2) and not closed and {v.lower() for v in values} <= _TWO_VALUED:
        return name
    return Feature(name, tuple(values) if closed else (*values, OTHER))


def _value_term(name: str, cell: str) -> Term:
    if not (listed := _LIST.fullmatch(cell)):
        return Term(name, (cell,))
    values = (listed[2] or listed[4] or listed[6] or "").split(",")
    return term_of(name, Not(values) if listed[1] or listed[3] or listed[5] else values)


def _number_terms(
    column: Column, cells: list[str], is_number: bool | None, sheet: Sheet
) -> dict[str, Term] | None:
    """The cells as tests of a number, if one of them compares or the column is declared so."""
    if is_number is False:
        return None
    terms = {MISSING: Term(column.name, (MISSING,))} if MISSING in cells else {}
    for cell in cells:
        with suppress(InputError):
            if (tests := unary_tests(cell)) and tests.kinds <= {"number"}:
                terms[cell] = Term(column.name, tests.options, tests.negated)
    if not is_number and not any(term.comparisons for term in terms.values()):
        return None
    for cell in cells:
        if cell not in terms:
            cause = (
                f"column {column.name} compares numbers, and {excerpt(cell)} is no test such as 5,"
                f' <= 5 or [1..5); give --categorical "{column.name}" if its cells are labels'
            )
            raise sheet.error_at(column, cell, cause)
    return terms
