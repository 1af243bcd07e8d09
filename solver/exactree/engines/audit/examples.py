"""Inputs of a box of rules, and a second look at each input that is shown."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import TypeAlias

from exactree_models.bitmasks import lowest
from exactree_models.conditions import Option, Term, meets
from exactree_models.errors import WrongAnswerError
from exactree_models.features import Value
from exactree_models.rules import Box, RuleSystem
from exactree_models.values import Level, as_number, written

Example: TypeAlias = dict[str, Value]


def first_input(system: RuleSystem, box: Box) -> list[int]:
    return [lowest(box.get(feature, 1)) for feature in range(len(system.features))]


def random_input(system: RuleSystem, box: Box, random: Random) -> list[int]:
    codes = [int(random.random() * full.bit_length()) for full in system.index.full]
    for feature, mask in box.items():
        codes[feature] = lowest(mask >> codes[feature] << codes[feature] or mask)
    return codes


def rules_at(system: RuleSystem, codes: Sequence[int]) -> int:
    """The rules that apply to an input, as bits."""
    index, failing = system.index, 0
    for feature, code in enumerate(codes):
        failing |= index.effect(feature, 1 << code)[0]
    return index.possible & ~failing


def shown_input(
    system: RuleSystem,
    codes: Sequence[int],
    *,
    applying: Iterable[int] = (),
    failing: Iterable[int] = (),
) -> Example:
    """An input with these codes, once the rules as written confirm what is claimed of it."""
    example = system.example(codes)
    for feature in system.features:
        if feature.ranges and not isinstance(value := example[feature.name], str):
            reaching = (ends for ends in feature.ranges if value <= ends[1])
            least, greatest = next(reaching, feature.ranges[-1])
            example[feature.name] = min(max(value, least), greatest)
    for rules, claim in ((applying, True), (failing, False)):
        for rule in rules:
            if all(_holds(term, example) for term in system.rules[rule].terms) != claim:
                raise WrongAnswerError(f"rule {system.names[rule]} was misjudged at {example}")
    return {name: written(value) for name, value in example.items()}


def _holds(term: Term, example: Mapping[str, Value]) -> bool:
    return any(_meets(example[term.feature], option) for option in term.options) != term.negated


def _meets(value: Value, option: Option) -> bool:
    if isinstance(option, str) and not isinstance(value, str | Level):
        return value == as_number(option)
    return meets(value, option)
