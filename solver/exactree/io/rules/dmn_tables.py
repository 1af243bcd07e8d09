"""A DMN decision table's inputs and outputs, as they are written."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from exactree.io.rules.dmn_graph import RequirementsGraph, Types, Use, allowed_text
from exactree.io.rules.feel import Feel, literal_of
from exactree.io.rules.grammar import Entry
from exactree.io.rules.input_clauses import InputClause
from exactree.io.rules.output_clauses import Literal, OutputClause, as_decision, policy_task
from exactree.io.rules.safe_xml import Element
from exactree.io.text import excerpt, located
from exactree_models.domains import DATE, INTEGER, NUMBER
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.ordinals import ordinal
from exactree_models.tasks import Task
from exactree_models.values import MISSING, Answer

FORMULA = re.compile(r"[+*/(<>=]| - ")
_INTEGERS = ("integer", "int", "long")
_KINDS = {
    **dict.fromkeys(("number", "double", "decimal", "float", *_INTEGERS), NUMBER),
    **{kind: kind for kind in ("string", "boolean", DATE)},
}
# DMN has no ordered categories, so the files that exactree writes mark them.
_ORDERED = "urn:exactree}ordered"
_LIST_POLICIES = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")


@dataclass
class Variable:
    """What the columns that read one value say about it, in one table or in several."""

    name: str
    line: int
    type: str = ""
    is_whole: bool = False
    is_ordered: bool = False
    feel: Feel = field(default_factory=Feel)
    #: By table.
    allowed: dict[str, Entry | None] = field(default_factory=dict)
    cells: dict[str, list[Entry]] = field(default_factory=dict)

    def declare(self, table: str, column: Element, types: Types) -> None:
        built_in = [kind for kind, item in types if item is None and kind not in ("", "any")]
        self.type = self.type or next(iter(built_in), "")
        self.is_whole |= any(kind in _INTEGERS for kind in built_in)
        self.is_ordered |= column.get(_ORDERED) == "true"
        if table not in self.allowed:
            listed = column.text("inputValues", "text") or allowed_text(types)
            self.allowed[table], self.cells[table] = self.feel.cell(listed), []

    def read(self, table: str, entry: Element) -> Entry | None:
        if (text := entry.text("text")) == "-":  # Most entries of a large table are.
            return None
        with located(line=entry.line):
            if cell := self.feel.cell(text):
                self.cells[table].append(cell)
            # Editors make every new input a string, and people often leave it so.
            declared, found = _KINDS.get(self.type), self.feel.kind
            is_dated = declared == DATE and found == "string"
            if found and declared not in (None, "string", found) and not is_dated:
                raise InputError(f"{self.name} is a {declared}, and here it meets a {found}")
        return cell

    @property
    def kind(self) -> str:
        kind = self.feel.kind or _KINDS.get(self.type, NUMBER if self.is_whole else "string")
        return INTEGER if self.is_whole and kind == NUMBER else kind

    def input(self, notes: list[str]) -> tuple[InputClause, Feature]:
        if self.type == "string" != self.kind:
            kind = self.feel.kind
            notes.append(
                f"{self.name} is declared a string, and is read as a {kind} as its rules do"
            )
        if FORMULA.search(self.name):
            notes.append(f"{excerpt(self.name)} is one feature, independent of the others")
        can_be_null = any(
            own and not own.negated and MISSING in own.options for own in self.allowed.values()
        )
        cells = [cell for own in self.cells.values() for cell in own]
        with located(line=self.line):
            clause = InputClause(self.name, self.kind, self._domain(), cells, can_be_null)
            notes += clause.notes()
            if not (self.is_ordered and clause.listed):
                return clause, clause.feature()
            return clause, ordinal(self.name, clause.listed, has_missing=clause.can_be_null)

    def _domain(self) -> Entry | None:
        """All that some table allows. One with no list allows every number, or what it names."""
        listed = {table: own for table, own in self.allowed.items() if own and not own.negated}
        if not listed:
            return None
        allowed = _union(listed.values())
        if allowed.compares and len(listed) < len(self.allowed):
            return None
        named = _union(cell for t, cells in self.cells.items() if t not in listed for cell in cells)
        outside = filter(InputClause(self.name, self.kind, allowed, ()).rules_out, named.options)
        return _union([allowed, Entry(tuple(outside))])


def _union(entries: Iterable[Entry]) -> Entry:
    return Entry(tuple(dict.fromkeys(option for entry in entries for option in entry.options)))


class Outputs:
    """A table's output columns, its default and its hit policy."""

    def __init__(self, use: Use, graph: RequirementsGraph) -> None:
        self._table, heads, rows = use.table, use.table.all("output"), use.table.all("rule")
        if not heads or not rows:
            cause = f"the table {use.name} has no {'rules' if heads else 'output'}"
            raise InputError(cause, line=use.table.line)
        expected = len(use.table.all("input")), len(heads)
        for row in rows:
            if (found := (len(row.all("inputEntry")), len(row.all("outputEntry")))) != expected:
                cause = "this rule has {} input and {} output entries, not {} and {}"
                raise InputError(cause.format(*found, *expected), line=row.line)
        self.columns = [_output(index, use, graph) for index in range(len(heads))]
        self.decisions = list(map(as_decision, zip(*(c.values for c in self.columns), strict=True)))
        self._defaults = [_entry(head.find("defaultOutputEntry")) for head in heads]
        policy = f"{use.table.get('hitPolicy') or 'UNIQUE'} {use.table.get('aggregation')}"
        self.policy = policy.strip().upper().replace("_", " ")

    @property
    def default(self) -> Answer:
        values = [value for value, _ in self._defaults]
        return None if set(values) == {None} else as_decision(values)

    def task(self, rules: Sequence[int]) -> Task:
        """For a system whose rules are these of the table's, in rising order."""
        with located(line=self._table.line):
            return policy_task(self.policy, [c.of_rules(rules) for c in self.columns])

    def values(self, place: int | None) -> list[Literal] | None:
        """What an output column may hand another table. None if that is not one plain value."""
        column, (default, is_formula) = self.columns[place or 0], self._defaults[place or 0]
        if self.policy == "COLLECT COUNT" and not is_formula:
            return [0, default]
        if self.policy in _LIST_POLICIES or column.computed or is_formula:
            return None
        return [*column.values, default]


def _entry(element: Element | None) -> tuple[Literal, bool]:
    with located(line=element.line if element else None):
        return literal_of(element.text("text") if element else "")


def _output(index: int, use: Use, graph: RequirementsGraph) -> OutputClause:
    """Its allowed values are its own, or its type's, or those of the decision's type."""
    heads, rows = use.table.all("output"), use.table.all("rule")
    head = heads[index]
    types = graph.types(head.get("typeRef"))
    if use.owner.tag == "decision":
        types += graph.field_types(use.owner.find("variable"), [head.get("name")] * bool(heads[1:]))
    try:
        allowed = Feel().cell(head.text("outputValues", "text") or allowed_text(types))
    except InputError:
        allowed = None  # Expressions allow nothing that can be checked here.
    entries = [_entry(row.all("outputEntry")[index]) for row in rows]
    computed = frozenset(rule for rule, (_, is_computed) in enumerate(entries) if is_computed)
    values = [value for value, _ in entries]
    return OutputClause(values, [row.line for row in rows], allowed, computed)
