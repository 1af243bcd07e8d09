"""Rule systems written as DMN 1.3 models, with one decision table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from html import escape
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from exactree.io.rules.rule_writer import option_text, quoted
from exactree.io.rules.written_tables import POLICIES, entries_of, outputs_of
from exactree_models.conditions import Option, Term, comparison
from exactree_models.domains import Date, scale_kind
from exactree_models.features import Feature
from exactree_models.rules import RuleSystem
from exactree_models.terms import allowed_spans
from exactree_models.values import (
    MISSING,
    OTHER,
    Answer,
    answer_text,
    answer_to_json,
    as_number,
    is_quantity,
    symbol,
)

_DMN = "https://www.omg.org/spec/DMN/20191111/MODEL/"
_OWN = "urn:exactree"
_EXPONENT = re.compile(r"\d(\.\d+)?e[-+]\d+")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ENTRY = """\
        <{tag}>
          <text>{text}</text>
        </{tag}>
"""
_OUTPUT_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def dmn_text(system: RuleSystem) -> str:
    outputs = outputs_of(system)
    name = str(system.reading.get("decision") or "decision")
    while name in system.positions:
        name += " result"
    model = Element("definitions", xmlns=_DMN, id="model", name=name, namespace=f"{_OWN}:rules")
    decision = SubElement(model, "decision", id="decision", name=name)
    SubElement(decision, "variable", name=name)
    for number, feature in enumerate(system.features, 1):
        data = SubElement(model, "inputData", id=f"data_{number}", name=feature.name)
        SubElement(data, "variable", name=feature.name, typeRef=_type(feature))
        requirement = SubElement(decision, "informationRequirement", id=f"requirement_{number}")
        SubElement(requirement, "requiredInput", href=f"#data_{number}")
    table = SubElement(decision, "decisionTable", id="table", hitPolicy=POLICIES[system.task.name])
    for number, feature in enumerate(system.features, 1):
        _add_input(table, f"input_{number}", feature)
    for number, (label, values) in enumerate(outputs.items(), 1):
        _add_output(table, f"output_{number}", label, values)
    indent(model)
    head, end, tail = tostring(model, "unicode").partition("    </decisionTable>")
    rules = "".join(_rules(system, list(outputs.values())))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{head}{rules}{end}{tail}\n'


def _rules(system: RuleSystem, outputs: Sequence[list[Answer]]) -> Iterator[str]:
    """As text, since most entries recur and ElementTree would spell each anew."""
    types = {feature.name: _type(feature) for feature in system.features}
    rows = entries_of(system, lambda feature, term: _input_entry(term, types[feature.name]))
    for at, inputs in enumerate(rows):
        yield f'      <rule id="rule_{at + 1}">\n'
        yield from inputs
        yield from (_entry("outputEntry", _output(values[at])) for values in outputs)
        yield "      </rule>\n"


def _entry(tag: str, text: str) -> str:
    return _ENTRY.format(tag=tag, text=escape(text, quote=False))


def _add_text(parent: Element, tag: str, text: str) -> Element:
    SubElement(element := SubElement(parent, tag), "text").text = text
    return element


def _add_input(table: Element, key: str, feature: Feature) -> None:
    clause = SubElement(table, "input", id=key, label=feature.name)
    _add_text(clause, "inputExpression", feature.name).set("typeRef", _type(feature))
    allowed: list[Option] = [*feature.levels, *feature.values]
    if feature.reads_numerals:
        # DMN says that a number may be null only by listing null beside all the numbers.
        middle = "2000-01-01" if isinstance(feature, Date) else 0
        every = [comparison(op, middle) for op in ("<", ">=") if feature.values]
        allowed = [*(list(allowed_spans(feature)) or every), *feature.values]
    if allowed and OTHER not in allowed:
        _add_text(clause, "inputValues", _tests(allowed, _type(feature)))
    if feature.levels:  # DMN has no ordered categories, and lets a tool add attributes of its own.
        clause.attrib |= {"xmlns:exactree": _OWN, "exactree:ordered": "true"}


def _add_output(table: Element, key: str, name: str, values: list[Answer]) -> None:
    clause = SubElement(table, "output", id=key, name=name)
    given = [value for value in values if value is not None]
    types = {_OUTPUT_TYPES.get(type(answer_to_json(value)), "string") for value in given}
    if len(types) == 1:
        clause.set("typeRef", types.pop())
        _add_text(clause, "outputValues", ", ".join(dict.fromkeys(map(_output, given))))
    if values[-1] is not None:
        _add_text(clause, "defaultOutputEntry", _output(values[-1]))


def _type(feature: Feature) -> str:
    if feature.reads_numerals:
        return scale_kind(feature)
    present = {*feature.levels, *feature.values} - {MISSING}
    if present <= {"false", "true"}:
        return "boolean"
    is_numeral = (is_quantity(value) and symbol(as_number(value)) == value for value in present)
    return "number" if all(is_numeral) else "string"


def _input_entry(term: Term | None, kind: str) -> str:
    tests = _tests(term.options, kind) if term else "-"
    return _entry("inputEntry", f"not({tests})" if term and term.negated else tests)


def _tests(options: Iterable[Option], kind: str) -> str:
    def test(option: Option) -> str:
        if option == MISSING:
            return "null"
        if isinstance(option, str) and kind == "string":
            return quoted(option, always=True)
        text = option if isinstance(option, str) else option_text(option)
        return _DAY.sub(r'date("\g<0>")', _without_exponents(text))

    return ", ".join(map(test, options))


def _output(value: Answer) -> str:
    if (plain := answer_to_json(value)) is None:
        return "null"
    if isinstance(plain, int | float):
        return _without_exponents(symbol(plain))
    return quoted(plain if isinstance(plain, str) else answer_text(value), always=True)


def _without_exponents(text: str) -> str:
    """FEEL writes every number in full."""
    return _EXPONENT.sub(lambda number: format(Decimal(number[0]), "f"), text)
