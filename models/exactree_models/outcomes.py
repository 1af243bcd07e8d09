"""Answers as `diff` compares them: by their decisions, whatever format or task they came from."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from exactree_models.expansion import expand
from exactree_models.forests import MeanVote
from exactree_models.hit_policies import (
    Agreeing,
    LogicFunction,
    Ordered,
    Priority,
    Unique,
    by_precedence,
    places_by,
)
from exactree_models.rule_index import Box
from exactree_models.rules import Rule, RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import NAMING_RULES, Decisions, FamilyTask, Function, Rules
from exactree_models.terms import terms_of
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, answer_key, answer_text, identity, natural_order

Source: TypeAlias = Table | RuleSystem | Tree


class Outcome(NamedTuple):
    """The answers that will do for an input: nearly always just one."""

    answers: tuple[Answer, ...]
    keys: frozenset[Hashable]

    def differs_from(self, other: "Outcome") -> bool:
        """A free choice, such as a don't-care, agrees with each answer that it allows."""
        return self.keys.isdisjoint(other.keys)


class ChangedRegion(NamedTuple):
    #: With a mask for every feature.
    box: Box
    old: Outcome
    new: Outcome


def single(answer: Answer) -> Answer:
    """A set of one decision is that decision, and an empty set is no answer."""
    if isinstance(answer, frozenset):
        answer = tuple(sorted(answer, key=natural_order))
    if isinstance(answer, tuple) and len(answer) < 2:
        return single(next(iter(answer), None))
    return answer


class Spelling:
    """One side's keys for its answers. Its number 1 is the other side's text "1".

    Two texts are never one answer, and a side that has both the number and the text keeps them
    apart.
    """

    def __init__(self, own: Source, other: Source) -> None:
        mine, theirs = _parts(_decisions(own)), _parts(_decisions(other))
        ways = Counter(identity(answer_text(answer)) for answer in theirs)
        ways.update(identity(answer) for answer in mine if isinstance(answer, str))
        texts = {identity(answer): answer for answer in theirs if isinstance(answer, str)}
        self._texts = {value: text for value, text in texts.items() if ways[value] == 1}
        task = own.task if isinstance(own, RuleSystem) else None
        #: With so many answers, an input is a don't-care in every output.
        self._all_free = 1 << task.width if isinstance(task, LogicFunction) else None

    def key(self, answer: Answer) -> Hashable:
        if (answer := single(answer)) is None or isinstance(answer, str):
            return answer
        if (text := self._texts.get(identity(answer_text(answer)))) is not None:
            return text
        return tuple(map(self.key, answer)) if isinstance(answer, tuple) else answer_key(answer)

    def outcome(self, answers: Sequence[Answer]) -> Outcome:
        allowed = [*answers, *[None] * (len(answers) == self._all_free)]
        return Outcome(tuple(map(single, answers)), frozenset(map(self.key, allowed)))


def _decisions(source: Source) -> Iterable[Answer]:
    if isinstance(source, Table):
        return source.classes
    if isinstance(source, Tree):
        return [node.answer for node in source.stored if isinstance(node, Leaf)]
    if isinstance(source.task, MeanVote):
        return source.task.forest.classes
    return (*source.distinct_decisions, source.default)


def _parts(answers: Iterable[Answer]) -> list[Answer]:
    """The distinct values in some answers."""
    parts: dict[Hashable, Answer] = {}
    for answer in map(single, answers):
        for part in _parts(answer) if isinstance(answer, tuple) else [answer]:
            parts[answer_key(part)] = part
    return [part for part in parts.values() if part is not None]


class _DecisionsOrDefault(Decisions):
    """Under UNIQUE and ANY. A forbidden overlap shows as its decisions, so that a fix is seen."""

    def answers(self, system: RuleSystem, summary: Rules) -> tuple[Answer, ...]:
        return super().answers(system, summary) if summary else (system.default,)


def with_compared_task(system: RuleSystem) -> RuleSystem:
    """The system with a task that answers with decisions, and never with rules."""
    task = system.task
    if isinstance(task, (*NAMING_RULES, FamilyTask)):
        return system.with_task(Decisions.name)
    if isinstance(task, Unique | Agreeing):
        return system.with_task(_DecisionsOrDefault())
    if isinstance(task, Ordered) and task.name == "collect":  # DMN gives its list no order.
        return system.with_task(Ordered(task.name, places_by(system.ranks)))
    if isinstance(task, Priority):
        return by_precedence(system)
    if isinstance(task, Function):
        listing = expand(system)
        boxes = ({at: 1 << code for at, code in enumerate(row)} for row in listing.codes.tolist())
        answers = (listing.choices[label][0] for label in listing.labels)
        rules = list(map(Rule, (terms_of(system.features, box) for box in boxes), answers))
        return RuleSystem(rules, system.features, task="first")
    return system
