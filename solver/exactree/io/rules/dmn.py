"""DMN decision tables."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exactree.io.options import ReadOptions, allow_only, find_name
from exactree.io.rules.clauses import (
    InputClause,
    Literal,
    OutputClause,
    as_decision,
    number_or_text,
    output_faults,
    policy_task,
)
from exactree.io.rules.grammar import (
    AFFIRMATION,
    QUOTED,
    SIGNS,
    Entry,
    Grammar,
    is_number,
    is_quoted,
    seal,
    unsealed,
)
from exactree.io.rules.safe_xml import Element, parse_xml
from exactree.io.text import excerpt, located
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.rules import Rule, RuleSystem, allowed_ranges
from exactree_models.values import symbol

_QUOTES_OR_FEEL_COMMENT = re.compile(
    QUOTED + r"| (?P<comment> //.* | /\*(?s:.*?)(?:\*/|\Z) )", re.VERBOSE
)
_WORDS: dict[str, Literal] = {"true": True, "false": False, "null": None}
_COMPUTED = re.compile(r"[+*/(<>=]| - ")
_INTEGERS = ("integer", "int", "long")
_KINDS = {
    **dict.fromkeys(("number", "double", "decimal", "float", *_INTEGERS), "number"),
    "string": "string",
    "boolean": "boolean",
}

# A type and those that it narrows, each with its definition. A built-in one has none.
Types = list[tuple[str, Element | None]]


class Feel(Grammar):
    """The entries of one DMN input or output. A bare word is a variable, and is refused."""

    def __init__(self) -> None:
        super().__init__()
        #: "string", "number" or "boolean", once an entry shows it.
        self.kind = ""
        self._literals: dict[str, Literal] = {}

    def cell(self, entry: str) -> Entry | None:
        """None stands for an entry that any value passes."""
        text = seal(entry, _QUOTES_OR_FEEL_COMMENT).translate(SIGNS).strip()
        if text in ("", "-"):
            return None
        try:
            tests = self.condition(text)
            if not tests.options or re.search(r"(^|[,(]) ?,|, ?\)?$", text):
                raise InputError("a value is missing")
        except InputError as error:
            raise InputError(
                f"the entry {excerpt(entry)} is not supported: {error.cause}"
            ) from None
        if tests.compares:
            self._meet("number")
        return tests

    def value(self, text: str) -> str:
        text = AFFIRMATION.sub("", text)
        if not _is_literal(text):
            raise InputError(
                "use quoted strings, numbers, true, false, null, comparisons or ranges"
            )
        value = _literal(text)
        if value is not None:
            self._meet({str: "string", bool: "boolean"}.get(type(value), "number"))
        if (twin := self._literals.setdefault(symbol(value), value)) != value:
            twins = " and ".join(json.dumps(each, ensure_ascii=False) for each in (twin, value))
            raise InputError(
                f"{twins} are one input, as inputs are trimmed and an empty one is null"
            )
        return symbol(value)

    def _meet(self, kind: str) -> None:
        self.kind = self.kind or kind
        if kind != self.kind:
            raise InputError(f"its column has a {self.kind} elsewhere, and a {kind} here")


def _is_literal(text: str) -> bool:
    return is_quoted(text) or text.lower() in _WORDS or is_number(text)


def _literal(text: str) -> Literal:
    return unsealed(text) if is_quoted(text) else _WORDS.get(text.lower(), number_or_text(text))


def _output_entry(element: Element | None) -> tuple[Literal, bool]:
    """An output's value, and whether that is the text of an expression."""
    if element is None:
        return None, False
    with located(line=element.line):
        text = seal(entry := element.text("text"), _QUOTES_OR_FEEL_COMMENT)
        if '"' in text:
            raise InputError(f"the output {excerpt(entry)} has a quote that is not closed")
    if text in ("", "-"):
        return None, False
    return (_literal(text), False) if _is_literal(text) else (unsealed(text), True)


@dataclass
class _Variable:
    """What an input's columns say about it."""

    name: str
    type: str
    line: int
    feel: Feel = field(default_factory=Feel)
    allowed: Entry | None = None
    cells: list[Entry] = field(default_factory=list)

    def read(self, entry: Element) -> Entry | None:
        with located(line=entry.line):
            if cell := self.feel.cell(entry.text("text")):
                self.cells.append(cell)
            # Editors make every new input a string, and people often leave it so.
            declared, found = _KINDS.get(self.type), self.feel.kind
            if found and declared not in (None, "string", found):
                raise InputError(f"{self.name} is a {declared}, and here it meets a {found}")
        return cell

    def input(self, notes: list[str]) -> InputClause:
        kind = self.feel.kind or _KINDS.get(self.type, "string")
        if self.type == "string" != kind:
            notes.append(
                f"{self.name} is declared a string, and is read as a {kind} as its rules do"
            )
        if _COMPUTED.search(self.name):
            notes.append(f"{excerpt(self.name)} is one feature, independent of the others")
        with located(line=self.line):
            result = InputClause(
                self.name, "integer" if self.type in _INTEGERS else kind, self.allowed, self.cells
            )
        notes += result.notes()
        return result


def parse_dmn(text: str, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    allow_only(options, "a DMN file", "decision")
    model = parse_xml(text)
    if model.tag != "definitions":
        raise InputError(f"this is not a DMN model: its root is <{model.tag}>, not <definitions>")
    name, table = _choose_table(model, options.get("decision"))
    variables: dict[str, _Variable] = {}
    columns = []
    for element in table.all("input"):
        with located(line=element.line):
            variable = _variable(element, table, model)
        columns.append(variables.setdefault(variable.name, variable))
    heads, rows = table.all("output"), table.all("rule")
    if not heads or not rows:
        raise InputError(
            f"the table {name} has no {'rules' if heads else 'output'}", line=table.line
        )
    cells = [_row(row, columns, len(heads)) for row in rows]
    outputs = [_output(index, table, model) for index in range(len(heads))]
    names = [head.get("name") or head.get("label") or name for head in heads]
    notes = [f"{name} has the outputs {', '.join(names)}"] if names[1:] else []
    if any(output.computed for output in outputs):
        notes.append("an output that is an expression is not evaluated: its text is the answer")
    inputs = {variable.name: variable.input(notes) for variable in variables.values()}
    rules = []
    for index, (row, tests) in enumerate(zip(rows, cells, strict=True)):
        terms = [inputs[c.name].term(cell) for c, cell in zip(columns, tests, strict=True) if cell]
        decision = as_decision([output.values[index] for output in outputs])
        rules.append(Rule(terms, decision, line=row.line))
    policy = f"{table.get('hitPolicy') or 'UNIQUE'} {table.get('aggregation')}"
    policy = policy.strip().upper().replace("_", " ")
    with located(line=table.line):
        task = policy_task(policy, outputs)
    defaults = tuple(_output_entry(head.find("defaultOutputEntry"))[0] for head in heads)
    faults = output_faults(outputs)
    features = [column.feature() for column in inputs.values()]
    about = {
        "decision": name,
        "hit_policy": policy,
        "outputs": names,
        "notes": notes + faults[:1],
        "ranges": allowed_ranges(features),
    }
    return RuleSystem(
        rules,
        features,
        default=None if set(defaults) == {None} else as_decision(defaults),
        task=task,
        disallowed_outputs=faults,
        default_fills_gaps=False,
        reading={**reading, **about},
    )


def _choose_table(model: Element, wanted: str | int | None) -> tuple[str, Element]:
    holders = model.all("businessKnowledgeModel") + model.all("decision")
    named = {holder.get("name") or holder.get("id"): holder for holder in holders}
    if len(named) < len(holders):
        named = {holder.get("id") or holder.get("name"): holder for holder in holders}
    tables = {
        name: table
        for name, holder in named.items()
        if (
            table := holder.find("decisionTable")
            or holder.find("encapsulatedLogic", "decisionTable")
        )
    }
    listed = ", ".join(tables)
    if not tables:
        raise InputError("no decision in this model is a single decision table")
    if wanted is None:
        if len(tables) > 1:
            raise InputError(f"there are several tables; give --decision with one of {listed}")
        return next(iter(tables.items()))
    by_id = {holder.get("id"): name for name, holder in named.items()}
    name = (
        by_id[str(wanted)]
        if str(wanted) in by_id.keys() - named.keys()
        else find_name(wanted, named, "decision")
    )
    # A decision that only calls a table stands for that table.
    called = named[name].text("invocation", "literalExpression", "text")
    if not (table := tables.get(name) or tables.get(called)):
        cause = f"{name} is an expression and no single decision table; the tables are {listed}"
        raise InputError(cause, line=named[name].line)
    return name, table


def _variable(element: Element, table: Element, model: Element) -> _Variable:
    expression = element.find("inputExpression")
    name = " ".join(element.text("inputExpression", "text").split()) or element.get("label")
    variables = {holder.get("name"): holder.find("variable") for holder in model.children}
    if not name:
        raise InputError("an input has no expression")
    root, *fields = [name] if name in variables else name.split(".")
    types = list(_types(expression.get("typeRef") if expression else "", model))
    if _is_in_decision(table, model):
        types += _field_types(variables.get(root), fields, model)
    base = next((kind for kind, item in types if item is None and kind not in ("", "any")), "")
    variable = _Variable(name, base, element.line)
    variable.allowed = variable.feel.cell(element.text("inputValues", "text") or _allowed(types))
    return variable


def _field_types(variable: Element | None, fields: Sequence[str], model: Element) -> Types:
    types = list(_types(variable.get("typeRef") if variable else "", model))
    for part in fields:
        components = (c for _, item in types if item for c in item.all("itemComponent"))
        found = next((component for component in components if component.get("name") == part), None)
        types = [("", found), *_types(found.text("typeRef"), model)] if found else []
    return types


def _allowed(types: Types) -> str:
    tags = ("allowedValues", "typeConstraint")
    texts = (item.text(tag, "text") for _, item in types if item for tag in tags)
    return next(filter(None, texts), "")


def _is_in_decision(table: Element, model: Element) -> bool:
    """A knowledge model's parameters are its own, even if the model has variables so named."""
    return any(decision.find("decisionTable") is table for decision in model.all("decision"))


def _types(reference: str, model: Element) -> Iterator[tuple[str, Element | None]]:
    """A type and those that it narrows, down to a built-in one, which has no definition."""
    items = {item.get("name"): item for item in model.all("itemDefinition")}
    for _ in range(limits.MAX_NESTING):
        name = reference.rpartition(":")[2]
        yield name.lower(), items.get(name)
        if name not in items:
            return
        reference = items[name].text("typeRef")


def _row(rule: Element, columns: Sequence[_Variable], outputs: int) -> list[Entry | None]:
    entries, results = rule.all("inputEntry"), rule.all("outputEntry")
    if (len(entries), len(results)) != (len(columns), outputs):
        found = f"{len(entries)} input and {len(results)} output entries"
        raise InputError(f"this rule has {found}, not {len(columns)} and {outputs}", line=rule.line)
    return [column.read(entry) for column, entry in zip(columns, entries, strict=True)]


def _output(index: int, table: Element, model: Element) -> OutputClause:
    """Its allowed values are its own, or its type's, or those of the decision's type."""
    heads, rows = table.all("output"), table.all("rule")
    head = heads[index]
    holder = next((d for d in model.all("decision") if d.find("decisionTable") is table), None)
    types = list(_types(head.get("typeRef"), model))
    fields = [head.get("name")] if heads[1:] else []
    types += _field_types(holder and holder.find("variable"), fields, model)
    try:
        allowed = Feel().cell(head.text("outputValues", "text") or _allowed(types))
    except InputError:
        allowed = None  # Dates and expressions allow nothing that can be checked here.
    entries = [_output_entry(row.all("outputEntry")[index]) for row in rows]
    computed = frozenset(rule for rule, (_, is_computed) in enumerate(entries) if is_computed)
    return OutputClause(
        [value for value, _ in entries], [row.line for row in rows], allowed, computed
    )
