"""DMN decision tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exactree.formats import hit_policies as policies
from exactree.formats.dmn_inputs import Input
from exactree.formats.feel import Literal, Tests, literal, unary_tests
from exactree.formats.options import Options, find_name
from exactree.formats.safe_xml import Element, parse_xml
from exactree.formats.text import excerpt, located
from exactree_models import limits
from exactree_models.errors import InputError, unknown
from exactree_models.rules import Rule, RuleSystem
from exactree_models.tasks import TaskLike
from exactree_models.values import Answer, symbol

_COMPUTED = re.compile(
    r"""[+*/()<>=!,"\[\]{}]|^-| - |^[\d.]+$"""
    r"|^(if|for|some|every) | (and|or|in|between|instance of) "
)
_POLICIES = ("UNIQUE", "FIRST", "PRIORITY", "ANY", "COLLECT", "RULE ORDER", "OUTPUT ORDER")


class _Row(NamedTuple):
    line: int
    cells: list[Tests | None]
    outputs: tuple[Literal, ...]


def parse_dmn(text: str, options: Options, reading: Mapping[str, object]) -> RuleSystem:
    options.allow_only("a DMN file", "decision", "read_as")
    model = parse_xml(text)
    if model.tag != "definitions":
        raise InputError(f"this is not a DMN model: its root is <{model.tag}>, not <definitions>")
    name, table = _choose_table(model, options.decision)
    inputs: dict[str, Input] = {}
    columns = []
    for element in table.all("input"):
        with located(line=element.line):
            column = _input(element, table, model)
        columns.append(inputs.setdefault(column.name, column))
    outputs = table.all("output")
    if not outputs or not table.all("rule"):
        raise InputError(
            f"the table {name} has no {'rules' if outputs else 'output'}", line=table.line
        )
    rows = [_row(element, columns, len(outputs)) for element in table.all("rule")]
    rules = []
    for line, cells, values in rows:
        terms = [column.term(cell) for column, cell in zip(columns, cells, strict=True) if cell]
        rules.append(Rule(terms, _answer(values), line=line))
    policy = (table.get("hitPolicy") or "UNIQUE").upper().replace("_", " ")
    aggregation = table.get("aggregation").upper()
    with located(line=table.line):
        task = _task(policy, aggregation, outputs, rows)
        defaults = tuple(_output(output.find("defaultOutputEntry")) for output in outputs)
    names = [output.get("name") or output.get("label") or name for output in outputs]
    about = {
        "decision": name,
        "hit_policy": f"{policy} {aggregation}".strip(),
        "outputs": names,
        "notes": [f"{name} has the outputs {', '.join(names)}"] if names[1:] else [],
        "ranges": {column.name: column.ranges for column in inputs.values() if column.ranges},
    }
    return RuleSystem(
        rules,
        [column.feature() for column in inputs.values()],
        default=None if set(defaults) == {None} else _answer(defaults),
        task=task,
        reading={**reading, **about},
    )


def _answer(outputs: tuple[Literal, ...]) -> Answer:
    return outputs[0] if len(outputs) == 1 else outputs


def _choose_table(model: Element, wanted: str | None) -> tuple[str, Element]:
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
        by_id[wanted]
        if wanted in by_id.keys() - named.keys()
        else find_name(wanted, named, "decision")
    )
    # A decision that only calls a table stands for that table.
    called = named[name].text("invocation", "literalExpression", "text")
    if not (table := tables.get(name) or tables.get(called)):
        cause = f"{name} is an expression and no single decision table; the tables are {listed}"
        raise InputError(cause, line=named[name].line)
    return name, table


def _input(element: Element, table: Element, model: Element) -> Input:
    expression = element.find("inputExpression")
    name = element.text("inputExpression", "text") or element.get("label")
    variables = {holder.get("name"): holder.find("variable") for holder in model.children}
    if not name:
        raise InputError("an input has no expression")
    if _COMPUTED.search(element.text("inputExpression", "text")) and name not in variables:
        cause = "an input must be a variable, or a field of one"
        raise InputError(f"the input expression {excerpt(name)} is not supported; {cause}")
    root, *fields = [name] if name in variables else name.split(".")
    own = list(_types(expression.get("typeRef") if expression else "", model))
    variable = variables.get(root) if _is_in_decision(table, model) else None
    inherited = list(_types(variable.get("typeRef") if variable else "", model))
    for part in fields:
        components = (c for _, item in inherited if item for c in item.all("itemComponent"))
        found = next((component for component in components if component.get("name") == part), None)
        inherited = [("", found), *_types(found.text("typeRef"), model)] if found else []
    chain = own + inherited
    allowed = [element.text("inputValues", "text")]
    allowed += [
        item.text(tag, "text")
        for _, item in chain
        if item
        for tag in ("allowedValues", "typeConstraint")
    ]
    base = next((kind for kind, item in chain if item is None and kind not in ("", "any")), "")
    return Input(name, base, unary_tests(next(filter(None, allowed), "")))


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


def _row(rule: Element, columns: Sequence[Input], outputs: int) -> _Row:
    entries, results = rule.all("inputEntry"), rule.all("outputEntry")
    if (len(entries), len(results)) != (len(columns), outputs):
        found = f"{len(entries)} input and {len(results)} output entries"
        raise InputError(f"this rule has {found}, not {len(columns)} and {outputs}", line=rule.line)
    cells = []
    for column, entry in zip(columns, entries, strict=True):
        with located(line=entry.line):
            if cell := unary_tests(entry.text("text")):
                column.add(cell)
        cells.append(cell)
    return _Row(rule.line, cells, tuple(map(_output, results)))


def _output(entry: Element | None) -> Literal:
    if entry is None or entry.text("text") in ("", "-"):
        return None
    with located(line=entry.line):
        return literal(entry.text("text"))


def _task(policy: str, aggregation: str, outputs: list[Element], rows: list[_Row]) -> TaskLike:
    if policy not in _POLICIES:
        raise unknown("hit policy", policy, _POLICIES)
    if aggregation:
        if policy != "COLLECT" or len(outputs) > 1:
            raise InputError(f"{aggregation} needs the hit policy COLLECT and a single output")
        return _aggregation(aggregation, rows)
    name = policy.lower().replace(" ", "-")
    if policy in ("PRIORITY", "OUTPUT ORDER"):
        ranked = policies.Priority if policy == "PRIORITY" else policies.Ordered
        return ranked(name, _places(policy, outputs, rows))
    if policy in ("COLLECT", "RULE ORDER"):
        return policies.Ordered(name, tuple(range(len(rows))))
    if policy == "FIRST":
        return "first"
    return policies.Unique() if policy == "UNIQUE" else policies.Agreeing()


def _aggregation(name: str, rows: list[_Row]) -> TaskLike:
    if name == "COUNT":
        return policies.Tally()
    if name not in ("SUM", "MIN", "MAX"):
        raise unknown("aggregation", name, ["SUM", "MIN", "MAX", "COUNT"])
    for line, _, (value,) in rows:
        if type(value) not in (int, float):
            raise InputError(f"{name} needs numbers, and this rule gives {value!r}", line=line)
    decisions = [row.outputs[0] for row in rows]
    return policies.Sum() if name == "SUM" else policies.extreme(decisions, largest=name == "MAX")


def _places(policy: str, outputs: list[Element], rows: list[_Row]) -> tuple[int, ...]:
    listed = (unary_tests(output.text("outputValues", "text")) for output in outputs)
    rankings = {index: tests.options for index, tests in enumerate(listed) if tests}
    if not rankings:
        cause = "needs a ranking of the outputs, and the table lists no outputValues"
        raise InputError(f"the hit policy {policy} {cause}")
    keys = []
    for line, _, values in rows:
        for index, ranking in rankings.items():
            if symbol(values[index]) not in ranking:
                cause = f"{values[index]!r} is not among the outputValues, so it has no priority"
                raise InputError(cause, line=line)
        keys.append([ranking.index(symbol(values[index])) for index, ranking in rankings.items()])
    return policies.places_by(keys)
