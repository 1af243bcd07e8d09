"""What a task makes of rules that apply together."""

from collections.abc import Iterator

from exactree_models.bitmasks import members
from exactree_models.hit_policies import (
    Agreeing,
    CollectCount,
    LogicFunction,
    Priority,
    Unique,
    by_precedence,
    precedence,
)
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AllRules, AnyRule, ConflictingPairs, Count, Decisions, First


class Rivalry:
    """Sets of rules are masks here."""

    def __init__(self, system: RuleSystem) -> None:
        self._system = system
        self._alike = [0] * len(system.distinct_decisions)
        for rule, rank in enumerate(system.ranks):
            self._alike[rank] |= 1 << rule

    def conflicting(self, rule: int, overlapping: int) -> int:
        """The overlapping rules with which the task cannot reconcile a rule."""
        task = self._system.task
        if isinstance(task, Unique):
            return overlapping
        differing = overlapping & ~self._alike[self._system.ranks[rule]]
        if isinstance(task, LogicFunction):
            contrary = members(differing) if task.unlisted == "-" else ()
            return sum(1 << other for other in contrary if task.contradict(rule, other))
        if isinstance(task, AllRules | Decisions | ConflictingPairs | Agreeing):
            return differing
        return 0

    def shadowing(self) -> Iterator[tuple[int, int]]:
        """Each rule that can be shadowed, with the rules that leave it no say where they apply."""
        task, earlier = self._system.task, 0
        for rule in precedence(self._system):
            if isinstance(task, First | AnyRule | Priority):
                yield rule, earlier
            elif isinstance(task, Decisions | Agreeing | LogicFunction):
                yield rule, earlier & self._alike[self._system.ranks[rule]]
            earlier |= 1 << rule


def with_plain_task(system: RuleSystem, has_conflicts: bool) -> RuleSystem:
    """The same answers from a task that has an encoding, and that no conflict makes fail."""
    if isinstance(system.task, Priority):
        return by_precedence(system)
    if isinstance(system.task, Unique | Agreeing):
        return system.with_task(Decisions.name if has_conflicts else First.name)
    if isinstance(system.task, LogicFunction) and has_conflicts:
        return system.with_task(Decisions.name)
    if isinstance(system.task, CollectCount) and system.default is None:
        return system.with_task(Count.name)
    return system


def telling_groups(system: RuleSystem) -> list[list[int]]:
    """The answer depends only on which of these groups have a rule that applies."""
    if not isinstance(system.task, LogicFunction):
        return [[rule] for rule in range(len(system.masks))]
    groups: dict[tuple[int, int], list[int]] = {}
    for rule, effect in enumerate(system.task.effects):
        for kind, outputs in enumerate(effect):
            for output in members(outputs):
                groups.setdefault((kind, output), []).append(rule)
    return list(groups.values())
