"""Inputs and boxes in a user's terms, and a second look at each input that is shown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from exactree.engines.audit.findings import Example
from exactree.io.rules.rule_files import term_text
from exactree_models.conditions import Between, Option, Term, meets
from exactree_models.errors import WrongAnswerError
from exactree_models.features import Compare, Feature, Value
from exactree_models.rules import Box, RuleSystem, codes_in
from exactree_models.values import as_number, number_text


def shown_input(
    system: RuleSystem,
    codes: Sequence[int],
    *,
    applying: Iterable[int] = (),
    failing: Iterable[int] = (),
) -> Example:
    """An input with these codes, once the rules as written confirm what is claimed of it."""
    example = system.example(codes)
    ranges: Any = system.reading.get("ranges", {})
    for name, allowed in ranges.items():
        if not isinstance(value := example[name], str):
            least, greatest = next((ends for ends in allowed[:-1] if value <= ends[1]), allowed[-1])
            value = value if least is None else max(value, least)
            example[name] = value if greatest is None else min(value, greatest)
    for rules, claim in ((applying, True), (failing, False)):
        for rule in rules:
            if all(_holds(term, example) for term in system.rules[rule].terms) != claim:
                raise WrongAnswerError(f"rule {system.names[rule]} was misjudged at {example}")
    return example


def _holds(term: Term, example: Mapping[str, Value]) -> bool:
    return any(_meets(example[term.feature], option) for option in term.options) != term.negated


def _meets(value: Value, option: Option) -> bool:
    if isinstance(option, str) and not isinstance(value, str):
        return value == as_number(option)
    return meets(value, option)


def conditions_of(system: RuleSystem, box: Box) -> tuple[str, ...]:
    """Each number's mask must be one range, or "missing" alone."""
    return tuple(term_text(_term(system.features[at], mask)) for at, mask in box.items())


def _term(feature: Feature, mask: int) -> Term:
    codes = codes_in(mask)
    if codes[0] >= feature.intervals:
        values = dict.fromkeys(feature.values[code - feature.intervals] for code in codes)
        others = tuple(value for value in feature.values if value not in values)
        if feature.is_number or len(values) <= len(others):
            return Term(feature.name, tuple(values))
        return Term(feature.name, others, negated=True)
    above = feature.tests(codes[0] - 1)[1:2] if codes[0] else ()
    below = feature.tests(codes[-1])[:1] if codes[-1] + 1 < feature.intervals else ()
    ends = [test for test in (*above, *below) if isinstance(test, Compare)]
    if not ends:
        return Term(feature.name, feature.values, negated=True)
    if len(ends) == 1:
        return Term(feature.name, (ends[0],))
    low, high = ends
    is_point = low.threshold == high.threshold
    return Term(feature.name, (number_text(low.threshold) if is_point else Between(low, high),))
