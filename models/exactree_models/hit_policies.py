"""The tasks that files bring: DMN's hit policies, and logic functions with don't-cares."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, TypeAlias

from exactree_models import limits
from exactree_models.bitmasks import lowest
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import Rules, Task
from exactree_models.values import Answer, answer_text, natural_order

MAX_FREE_OUTPUTS = 12

# The outputs that are set to 1, set to 0, and left free, with the first output as the highest bit.
Outputs: TypeAlias = tuple[int, int, int]


def both_apply(rules: str, features: Sequence[Feature], box: Box) -> str:
    """Says that two rules overlap, with the values of an input that shows it."""
    shown = ", ".join(
        f"{features[at].name} = {answer_text(features[at].example(lowest(codes)))}"
        for at, codes in sorted(box.items())
    )
    return f"rules {rules} both apply to {shown or 'every input'}"


def forbidden_overlap(system: RuleSystem, rules: Sequence[int], why: str) -> InputError:
    first, second = map(system.own_name, rules)
    cause = (
        f"{both_apply(f'{first} and {second}', system.features, system.box(rules) or {})}, {why}"
    )
    file = system.reading.get("file")
    return InputError(cause, str(file) if file else None, system.rules[rules[1]].line)


class HitPolicy(Task):
    """The summary is the applicable rules. With none, the answer is the table's default."""

    nothing: Answer = None

    @abstractmethod
    def result(self, system: RuleSystem, hits: Rules) -> Answer: ...

    def answers(self, system: RuleSystem, summary: Rules) -> tuple[Answer, ...]:
        if summary:
            return (self.result(system, summary),)
        return (self.nothing if system.default is None else system.default,)


class Unique(HitPolicy):
    name = "unique"

    def result(self, system: RuleSystem, hits: Rules) -> Answer:
        if len(hits) > 1:
            raise forbidden_overlap(system, hits[:2], "which the hit policy UNIQUE forbids")
        return system.decisions[hits[0]]


class Agreeing(HitPolicy):
    """The summary keeps the first rule of each decision."""

    name = "agreeing"
    skips_rules = True

    def add(self, system: RuleSystem, summary: Rules, rule: int) -> Rules:
        firsts = {system.ranks[hit]: hit for hit in sorted((*summary, rule), reverse=True)}
        return tuple(sorted(firsts.values()))

    def result(self, system: RuleSystem, hits: Rules) -> Answer:
        if len(hits) > 1:
            why = "with different outputs, which the hit policy ANY forbids"
            raise forbidden_overlap(system, hits[:2], why)
        return system.decisions[hits[0]]


@dataclass(frozen=True)
class Priority(HitPolicy):
    """The decision of the rule with the lowest place. MIN and MAX are rankings too."""

    name: str
    places: tuple[int, ...]
    allows_gaps: bool = False
    skips_rules = True

    def add(self, system: RuleSystem, summary: Rules, rule: int) -> Rules:
        return (min((*summary, rule), key=self.places.__getitem__),)

    def result(self, system: RuleSystem, hits: Rules) -> Answer:
        return system.decisions[hits[0]]


@dataclass(frozen=True)
class Ordered(HitPolicy):
    """All the decisions, by their rules' places."""

    name: str
    places: tuple[int, ...]
    nothing = ()
    allows_gaps = True

    def result(self, system: RuleSystem, hits: Rules) -> Answer:
        return tuple(system.decisions[hit] for hit in sorted(hits, key=self.places.__getitem__))


class CollectSum(Task):
    """The summary is the exact sum, or None before the first rule."""

    name = "collect-sum"
    start = None
    allows_gaps = True

    def add(self, system: RuleSystem, summary: Fraction | int | None, rule: int) -> Fraction | int:
        term = system.decisions[rule]
        return (summary or 0) + (term if isinstance(term, int) else Fraction(str(term)))

    def answers(self, system: RuleSystem, summary: Fraction | int | None) -> tuple[Answer, ...]:
        if summary is None:
            return (system.default,)
        return (int(summary) if summary.denominator == 1 else float(summary),)


class CollectCount(HitPolicy):
    """The task `count`, but for the default."""

    name = "collect-count"
    nothing = 0
    allows_gaps = True

    def result(self, system: RuleSystem, hits: Rules) -> Answer:
        return len(hits)


def places_by(keys: Sequence[Any], *, descending: bool = False) -> tuple[int, ...]:
    """Each rule's place when they are sorted by their keys. Ties keep the rules' order."""
    order = sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)
    return tuple(sorted(range(len(keys)), key=order.__getitem__))


def precedence(system: RuleSystem) -> Sequence[int]:
    """The rules by their places under a priority, and otherwise as they stand."""
    rules = range(len(system.rules))
    if isinstance(system.task, Priority):
        return sorted(rules, key=system.task.places.__getitem__)
    return rules


def by_precedence(system: RuleSystem) -> RuleSystem:
    """The same answers as a `Priority` gives, from the task `first`."""
    rules = [system.rules[rule] for rule in precedence(system)]
    return RuleSystem(rules, system.features, default=system.default, task="first")


def extreme(decisions: Sequence[Answer], *, largest: bool) -> Priority:
    places = places_by([natural_order(decision) for decision in decisions], descending=largest)
    return Priority("collect-max" if largest else "collect-min", places, allows_gaps=True)


class LogicFunction(Task):
    """As in Espresso, a don't-care frees an output that a cube sets to 1, but not one set to 0."""

    name = "outputs"
    start = (0, 0, 0)
    allows_gaps = True
    skips_rules = True

    def __init__(self, effects: Sequence[Outputs], width: int, unlisted: str) -> None:
        self.effects, self.width = effects, width
        #: The value of an output about which no cube says anything: "0", "1" or "-".
        self.unlisted = unlisted
        self.has_free_choices = unlisted == "-" or any(free for _, _, free in effects)

    def add(self, system: RuleSystem, summary: Outputs, rule: int) -> Outputs:
        ones, zeros, free = (a | b for a, b in zip(summary, self.effects[rule], strict=True))
        return ones, zeros, free

    def answers(self, system: RuleSystem, summary: Outputs) -> tuple[Answer, ...]:
        ones, zeros, free = summary
        if ones & zeros:
            raise self._contradiction(system)
        bits = [1 << place for place in reversed(range(self.width))]
        marks = [
            "0" if b & zeros else "-" if b & free else "1" if b & ones else self.unlisted
            for b in bits
        ]
        what, advice = "free outputs of one input", "pick fewer outputs with --decision"
        limits.require_at_most(marks.count("-"), MAX_FREE_OUTPUTS, what, advice)
        choices = map("".join, product(*("01" if mark == "-" else mark for mark in marks)))
        return tuple(map(int, choices)) if self.width == 1 else tuple(choices)

    def contradict(self, first: int, second: int) -> bool:
        (ones, zeros, _), (other_ones, other_zeros, _) = self.effects[first], self.effects[second]
        return bool(ones & other_zeros or zeros & other_ones)

    def _contradiction(self, system: RuleSystem) -> InputError:
        pairs = ((a, b) for b in range(len(self.effects)) for a in range(b))
        clash = next(
            pair for pair in pairs if self.contradict(*pair) and system.box(pair) is not None
        )
        return forbidden_overlap(system, clash, "and set an output to both 0 and 1")
