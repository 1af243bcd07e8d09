"""Tasks, the paper's solution maps: what answer each input of a rule system gets."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, compress, groupby, product, repeat
from math import prod
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from exactree_models import limits
from exactree_models.errors import InputError, unknown
from exactree_models.values import Answer, answer_key, is_null, natural_order

if TYPE_CHECKING:
    from exactree_models.rules import RuleSystem

# Indices of rules, rising.
Rules: TypeAlias = tuple[int, ...]

# Up to so many applicable rules, the quickest way to their conflicts is to try every pair.
FEW_APPLICABLE = 12


class Task(ABC):
    """Maps the set of applicable rules to the answers that will do.

    A subclass needs a `name` and `answers`. By default the *summary* that `answers` gets is the
    sorted tuple of the applicable rules' indices. A task that needs less overrides `start` and
    `add`, in a way that does not depend on the rules' order, and is then faster to expand.
    """

    name: str
    #: The summary when no rule applies.
    start: Hashable = ()
    #: Whether `answers` may return several.
    has_free_choices = False
    #: Whether `add` can leave a summary as it is. The rule then has no more say in the answer.
    skips_rules = False
    #: Whether the task expects inputs to which no rule applies, so that `check` reports no gaps.
    allows_gaps = False

    def add(self, system: "RuleSystem", summary: Any, rule: int) -> Hashable:
        return tuple(sorted((*summary, rule)))

    @abstractmethod
    def answers(self, system: "RuleSystem", summary: Any) -> tuple[Answer, ...]:
        """The answers that will do, the preferred one first: nearly always just one."""

    def is_settled(self, system: "RuleSystem", summary: Any, undecided: Sequence[int]) -> bool:
        """True only if the summary's answers will do, whichever of the undecided rules apply."""
        return not undecided

    def summary(self, system: "RuleSystem", applicable: Sequence[int]) -> Hashable:
        summary = self.start
        for rule in applicable:
            summary = self.add(system, summary, rule)
        return summary


class FamilyTask(Task):
    """Asks which members of a family W of sets of rules apply. The measure γ_W serves these."""

    @abstractmethod
    def family(self, system: "RuleSystem") -> Iterator[Rules]:
        """The members of W, and perhaps sets that never apply."""

    def summary(self, system: "RuleSystem", applicable: Sequence[int]) -> Rules:
        return tuple(sorted(applicable))


class AllRules(FamilyTask):
    name = "all-rules"

    def family(self, system: "RuleSystem") -> Iterator[Rules]:
        return ((rule,) for rule in range(len(system.masks)))

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        return (system.named(summary),)


class SomeRule(Task):
    """The problem SR: a set of one applicable rule, or the empty set if there is none."""

    name = "some-rule"
    has_free_choices = True

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        return tuple([(name,) for name in system.named(summary)]) or ((),)

    def is_settled(self, system: "RuleSystem", summary: Rules, undecided: Sequence[int]) -> bool:
        return bool(summary) or not undecided


class AllDecisions(Task):
    """The problem AD: a set with one applicable rule for each decision that has any."""

    name = "all-decisions"
    has_free_choices = True

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        by_decision: dict[int, list[int]] = {}
        for rule in summary:
            by_decision.setdefault(system.ranks[rule], []).append(rule)
        count, what = prod(map(len, by_decision.values())), "right answers for one input"
        limits.require_at_most(count, limits.MAX_ANSWERS, what, "try the task decisions")
        return tuple([system.named(sorted(rules)) for rules in product(*by_decision.values())])

    def is_settled(self, system: "RuleSystem", summary: Rules, undecided: Sequence[int]) -> bool:
        found = {system.ranks[rule] for rule in summary}
        return all(system.ranks[rule] in found for rule in undecided)


class ConflictingPairs(FamilyTask):
    name = "conflicts"

    def family(self, system: "RuleSystem") -> Iterator[Rules]:
        rules = len(system.rules)
        alike = sum(count * count for count in Counter(system.ranks).values())
        what = "pairs of rules with different decisions"
        limits.require_at_most((rules * rules - alike) // 2, limits.MAX_RULES, what)
        by_rank = groupby(
            sorted(range(rules), key=system.ranks.__getitem__), system.ranks.__getitem__
        )
        for these, those in combinations([list(group) for _, group in by_rank], 2):
            yield from ((min(a, b), max(a, b)) for a in these for b in those)

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        names, ranks = system.named(summary), [system.ranks[rule] for rule in summary]
        if len(summary) <= FEW_APPLICABLE:
            both = combinations(zip(names, ranks, strict=True), 2)
            return (tuple([(a, b) for (a, own), (b, other) in both if own != other]),)
        # For each decision, the rules with another one. There can be 100,000s of pairs to make.
        rivals = {own: list(compress(names, map(own.__ne__, ranks))) for own in set(ranks)}
        pairs, passed = list[Answer](), dict.fromkeys(rivals, 0)
        for place, (name, own) in enumerate(zip(names, ranks, strict=True)):
            pairs += zip(repeat(name), rivals[own][place - passed[own] :])
            passed[own] += 1
        return (tuple(pairs),)


class Subsets(FamilyTask):
    name = "subsets"

    def family(self, system: "RuleSystem") -> Iterator[Rules]:
        return iter(system.subsets)

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        applicable = set(summary)
        return (tuple(map(system.named, filter(applicable.issuperset, system.subsets))),)


class First(Task):
    name = "first"
    start = None
    skips_rules = True

    def add(self, system: "RuleSystem", summary: int | None, rule: int) -> int:
        return rule if summary is None else min(summary, rule)

    def answers(self, system: "RuleSystem", summary: int | None) -> tuple[Answer, ...]:
        return (system.default if summary is None else system.decisions[summary],)

    def is_settled(
        self, system: "RuleSystem", summary: int | None, undecided: Sequence[int]
    ) -> bool:
        (answer,) = self.answers(system, summary)
        key = answer_key(answer)
        return all(answer_key(system.decisions[rule]) == key for rule in undecided)


class AnyRule(Task):
    name = "any"
    start = False
    skips_rules = True

    def add(self, system: "RuleSystem", summary: bool, rule: int) -> bool:
        return True

    def answers(self, system: "RuleSystem", summary: bool) -> tuple[Answer, ...]:
        return (summary,)


class Count(Task):
    name = "count"
    start = 0

    def add(self, system: "RuleSystem", summary: int, rule: int) -> int:
        return summary + 1

    def answers(self, system: "RuleSystem", summary: int) -> tuple[Answer, ...]:
        return (summary,)


class Decisions(Task):
    """The summary is the sorted ranks of the decisions."""

    name = "decisions"
    skips_rules = True

    def add(self, system: "RuleSystem", summary: Rules, rule: int) -> Rules:
        return tuple(sorted({*summary, system.ranks[rule]}))

    def summary(self, system: "RuleSystem", applicable: Sequence[int]) -> Rules:
        return tuple(sorted({system.ranks[rule] for rule in applicable}))

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        return (tuple(system.distinct_decisions[rank] for rank in summary),)


class Majority(Task):
    """The summary is the sorted ranks of the decisions, once for each vote."""

    name = "majority"

    def add(self, system: "RuleSystem", summary: Rules, rule: int) -> Rules:
        return tuple(sorted((*summary, system.ranks[rule])))

    def summary(self, system: "RuleSystem", applicable: Sequence[int]) -> Rules:
        return tuple(sorted([system.ranks[rule] for rule in applicable]))

    def answers(self, system: "RuleSystem", summary: Rules) -> tuple[Answer, ...]:
        if summary:
            return (system.distinct_decisions[Counter(summary).most_common(1)[0][0]],)
        whole = all(_is_integer(decision) for decision in system.distinct_decisions)
        return (0 if system.default is None and whole else system.default,)

    def is_settled(self, system: "RuleSystem", summary: Rules, undecided: Sequence[int]) -> bool:
        (answer,) = self.answers(system, summary)
        key = answer_key(answer)
        rivals = [rule for rule in undecided if answer_key(system.decisions[rule]) != key]
        at_worst = tuple(sorted([*summary, *(system.ranks[rule] for rule in rivals)]))
        return answer_key(self.answers(system, at_worst)) == (key,)


def _is_integer(decision: Answer) -> bool:
    return isinstance(decision, int | np.integer) and not isinstance(decision, bool)


class Input(tuple[Any, ...]):
    """The features' values in order. As with a database row, a name finds a value too."""

    positions: dict[str, int]

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.positions[key] if isinstance(key, str) else key)

    def keys(self) -> list[str]:
        return list(self.positions)

    def values(self) -> list[Any]:
        return list(self)

    def items(self) -> list[tuple[str, Any]]:
        return list(zip(self.positions, self, strict=True))


@dataclass(frozen=True)
class Function:
    """A user's function of the whole input. It does not look at the rules."""

    function: Callable[[Input], object]
    #: Trees are checked in several threads, and the function need not be safe for that.
    _lock: RLock = field(default_factory=RLock, init=False, repr=False, compare=False)
    name = "function"

    def answer(self, given: Input) -> Answer:
        with self._lock:
            return _frozen(self.function(given))

    def __reduce__(self) -> tuple[object, ...]:
        return Function, (self.function,)  # A lock cannot be pickled.


def _frozen(answer: object) -> Answer:
    if isinstance(answer, np.generic | np.ndarray):
        answer = answer.tolist()
    if isinstance(answer, set | frozenset):
        return tuple(sorted(map(_frozen, answer), key=natural_order))
    if isinstance(answer, list | tuple):
        return tuple(map(_frozen, answer))
    if not isinstance(answer, Hashable) or (answer is not None and is_null(answer)):
        raise InputError(f"the task gave {answer!r}, which cannot be compared with other answers")
    return answer


#: The tasks whose answer is a set of rules.
NAMING_RULES = AllRules, SomeRule, AllDecisions

TASKS: dict[str, Task] = {
    task.name: task()
    for task in (
        *(AllRules, SomeRule, AllDecisions, First, AnyRule, Count, Decisions, Majority),
        *(ConflictingPairs, Subsets),
    )
}

TaskLike: TypeAlias = str | Task | Function | Callable[[Input], object]


def task_of(task: TaskLike) -> Task | Function:
    if isinstance(task, Task | Function):
        return task
    if callable(task):
        return Function(task)
    if (name := str(task).strip().lower().replace("_", "-")) not in TASKS:
        raise unknown("task", task, TASKS)
    return TASKS[name]
