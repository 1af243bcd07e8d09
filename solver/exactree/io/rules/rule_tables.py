"""A table whose rows are rules, and whose cells are conditions."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from exactree.io.options import (
    DecimalMark,
    ReadAs,
    ReadOptions,
    as_names,
    find_names,
    refuse,
)
from exactree.io.rules.cells import (
    ConditionColumn,
    allowed_values,
    cell_decimal,
    condition_kinds,
    declaration,
    ends_in_otherwise,
    slips,
)
from exactree.io.rules.grammar import Entry
from exactree.io.rules.output_clauses import (
    Literal,
    OutputClause,
    as_decision,
    number_or_text,
    output_faults,
    policy_task,
    whole_if_all_are,
)
from exactree.io.rules.policy_column import hit_policy_of, rule_numbers
from exactree.io.tables.roles import ANNOTATION, Roles, assign_roles, unused_columns
from exactree.io.tables.sheet import Sheet, cell_at, cells_of
from exactree.io.text import located
from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.conditions import Between, Rule, meets
from exactree_models.errors import InputError
from exactree_models.features import Compare
from exactree_models.rules import RuleSystem
from exactree_models.values import identity

_OUTPUT_GROUP = re.compile(r"(output|action|result|conclusion)s?\b|then\b", re.IGNORECASE)
_OUTPUT_NAME = re.compile(r"(output|then)(?![a-z])", re.IGNORECASE)
_OUTPUT_MARK = "Output:"
_TYPES = ("number", "integer", "date", "string", "text", "boolean")
# Among fewer rules, an input often tells none apart by chance.
_RULES_TO_SHOW_AN_OUTPUT = 4


def sheet_rules(sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    refuse(options, "rules", "conflicts", "weights")
    limits.require_at_most(len(sheet), limits.MAX_RULES, "rules")
    notes, policy = [*sheet.notes], _take_hit_policy(sheet, options)
    if policy:
        advice = "give --as table if the rows are data"
        notes.append(f"{next(iter(sheet.columns))} gives the hit policy {policy}; {advice}")
    declared = _declared_outputs(sheet, options)
    roles = _roles(sheet, _keeping_inputs(sheet, options) if policy else options, declared)
    conditions, decisions = roles.conditions, [sheet.columns[name] for name in declared]
    decisions = decisions or [roles.decision]
    if policy:
        has_domains = rule_numbers(sheet)[0] is None
    else:
        has_domains = _lists_allowed_values(conditions, roles.decision)
    if has_domains:
        notes.append("the row under the header gives the allowed values")
    has_else = ends_in_otherwise(conditions)
    rows = slice(int(has_domains), len(sheet) - has_else)

    kinds, decimal = condition_kinds(sheet, options, conditions), cell_decimal(sheet, options)
    columns = [ConditionColumn(sheet, column, rows, kinds, decimal) for column in conditions]
    values = [_output_values(sheet, column, rows.start, policy, decimal) for column in decisions]
    answers = list(map(as_decision, zip(*values, strict=True)))
    lines = sheet.row_lines()[rows]
    rules = [
        Rule(filter(None, terms), answer, line=line)
        for *terms, answer, line in zip(*(c.terms for c in columns), answers, lines, strict=False)
    ]
    outputs = [
        OutputClause(given[: len(rules)], lines, _heading(column) if has_domains else None)
        for column, given in zip(decisions, values, strict=True)
    ]
    with located(line=sheet.header_line):
        task = policy_task(policy, outputs) if policy else None

    faults = output_faults(outputs)
    notes += [*(note for column in columns for note in column.notes), *faults[:1]]
    about = {
        "decision": ", ".join(column.name for column in decisions),
        "set_aside": roles.set_aside,
        "notes": notes,
        **({"hit_policy": policy} if policy else {}),
    }
    system = RuleSystem(
        rules,
        [column.feature(options.get("k")) for column in columns],
        k=options.get("k"),
        default=answers[-1] if has_else else None,
        task=task,
        disallowed_outputs=faults,
        reading={**reading, **about},
    )
    if not declared:
        doubts = _doubts_about_outputs(system, columns, roles.decision.name, sheet.header_line)
        system.reading["notes"] = notes + doubts
    return system


def _take_hit_policy(sheet: Sheet, options: ReadOptions) -> str | None:
    """The first column's policy. That column is then set aside, and so are any annotations."""
    first, *others = sheet.columns
    if first in as_names(options.get("keep", ())):
        return None
    if policy := hit_policy_of(sheet, is_rules=True):
        sheet.set_aside[first] = "numbers the rules"
        for name in filter(ANNOTATION.fullmatch, others[2:]):
            if name not in _with_allowed_values(sheet):
                sheet.set_aside[name] = "annotates the rules"
    return policy


def _with_allowed_values(sheet: Sheet) -> list[str]:
    """In a table that marks its outputs, the columns with a cell in the row of allowed values."""
    if not list(sheet.columns)[-1].startswith(_OUTPUT_MARK) or rule_numbers(sheet)[0] is not None:
        return []
    return [name for name, column in sheet.columns.items() if cell_at(column, 0)]


def _keeping_inputs(sheet: Sheet, options: ReadOptions) -> ReadOptions:
    """A column with allowed values does not name the rows, even if it is called `id`."""
    unused = unused_columns(sheet, options)
    inputs = [name for name in _with_allowed_values(sheet) if name not in unused]
    return options | {"keep": [*as_names(options.get("keep", ())), *inputs]}


def _declared_outputs(sheet: Sheet, options: ReadOptions) -> list[str]:
    """The output columns that the user names, or else the header or a row of groups above it."""
    if "decision" in options:
        if not (named := find_names(str(options["decision"]), sheet.columns)):
            raise InputError("--decision names no column")
        return list(dict.fromkeys(named))
    unused = unused_columns(sheet, options)
    names = [name for name in sheet.columns if name not in unused]
    grouped = [name for name in names if _OUTPUT_GROUP.match(sheet.groups.get(name, ""))]
    # Beside `Output: fee`, a column called `output` or `then` is an input.
    is_marked = bool(names) and names[-1].startswith(_OUTPUT_MARK)
    found = [
        n for n in names if (n.startswith(_OUTPUT_MARK) if is_marked else _OUTPUT_NAME.match(n))
    ]
    found = grouped or found
    return found if len(found) < len(names) and sheet.decision is None else []


def _roles(sheet: Sheet, options: ReadOptions, outputs: Sequence[str]) -> Roles:
    options = options | {"read_as": ReadAs.RULES}
    if not outputs:
        return assign_roles(sheet, options)
    roles = assign_roles(sheet, options | {"decision": outputs[-1]})
    return roles._replace(
        conditions=[column for column in roles.conditions if column.name not in outputs],
        set_aside={name: why for name, why in roles.set_aside.items() if name not in outputs},
    )


def _doubts_about_outputs(
    system: RuleSystem, columns: Sequence[ConditionColumn], decision: str, line: int | None
) -> list[str]:
    """Last columns that give each rule one value, unlike those before, may be outputs as well.

    That is refused if they also tell no rules apart, and is otherwise worth a note.
    """
    first = len(columns)
    while first and columns[first - 1].is_plain:
        first -= 1
    if first in (0, len(columns)):
        return []
    if len(set(zip(*(column.terms for column in columns[:-1]), strict=True))) < len(system.rules):
        return []  # Some rules differ only in the last column, so that is an input.
    idle = len(columns)
    if len(system.rules) >= _RULES_TO_SHOW_AN_OUTPUT:
        while idle > first and not _tells_rules_apart(system, idle - 1):
            idle -= 1
    if names := [column.name for column in columns[idle:]]:
        cause = f"{names[0]} tells no rules apart, so it may be an output"
        advice = f'--decision "{",".join([*names, decision])}" if it is, or else --decision'
        raise InputError(f'{cause}; give {advice} "{decision}"', line=line)
    last = columns[-1].name
    return [f'the only output is {decision}; give --decision "{last},{decision}" if {last} is one']


def _tells_rules_apart(system: RuleSystem, feature: int) -> bool:
    """Whether two rules are apart that would overlap without this feature and those after it."""
    for box in system.masks:
        before = {at: codes for at, codes in box.items() if at < feature}
        if system.index.meeting(before) != system.index.meeting(box):
            return True
    return False


def _output_values(
    sheet: Sheet, column: Column, start: int, policy: str | None, decimal: DecimalMark | None
) -> list[Literal]:
    cells = cells_of(column)[start:].tolist()
    if not cells:
        raise InputError("the table has no rules", line=sheet.header_line)
    if "" in cells:
        line = sheet.row_lines()[start + cells.index("")]
        raise InputError(f"this rule has no decision in column {column.name}", line=line)
    if policy in ("COLLECT SUM", "COLLECT MIN", "COLLECT MAX"):
        has_commas = decimal is DecimalMark.COMMA
        return [number_or_text(cell.replace(",", ".") if has_commas else cell) for cell in cells]
    spellings: dict[str, str] = {}
    spelling = {cell: spellings.setdefault(identity(cell), cell) for cell in dict.fromkeys(cells)}
    if twins := slips(answer for answer in spellings.values() if answer[0] != '"'):
        cause = f"are {twins[0]!r} and {twins[1]!r} two decisions? Spell them alike, or quote them"
        raise sheet.error_at(column, twins[1], cause)
    unquoted = [re.sub(r'^"([^"]+)"$', r"\1", text) for text in spelling.values()]
    value = dict(zip(spelling, whole_if_all_are(unquoted), strict=True))
    return [value[cell] for cell in cells]


def _heading(column: Column) -> Entry | None:
    return allowed_values(column.name, cell_at(column, 0))


def _lists_allowed_values(conditions: Sequence[Column], decision: Column) -> bool:
    """Whether the first row, with no rule numbers to go by, lists what the others choose from."""
    first, *others = cells_of(decision)
    if (not first or first.lower() in _TYPES) and first not in others and _declares(conditions):
        return True
    if first:
        outputs = allowed_values(decision.name, first)
        if not outputs or first in others or not _is_wide(outputs):
            return False
        named = (other.strip('"') for other in others)
        return any(meets(other, option) for other in named for option in outputs.options)
    # With no decision it may be a rule that lacks one, unless it allows all that the others name.
    filled = [column for column in conditions if _heading(column)]
    return bool(filled) and all(map(_first_allows_the_rest, filled))


def _declares(conditions: Sequence[Column]) -> bool:
    """Whether the first row has a cell such as `integer` or `low < high`."""
    with suppress(InputError):
        return any(declaration(each.name, cell_at(each, 0)) for each in conditions)
    return False


def _is_wide(tests: Entry) -> bool:
    return not tests.negated and (tests.compares or len(tests.options) > 1)


def _first_allows_the_rest(column: Column) -> bool:
    first, *others = (allowed_values(column.name, cell) for cell in cells_of(column))
    if not first or not _is_wide(first):
        return False
    if not first.compares:
        named = {identity(value) for tests in others if tests for value in tests.values}
        return len(named.intersection(map(identity, first.values))) > len(named) // 2
    ends = [end for tests in others if tests for end in tests.thresholds]
    is_domain = all(isinstance(o, Between) or o == Compare(">=", 0) for o in first.options)
    return is_domain and all(any(meets(end, option) for option in first.options) for end in ends)
