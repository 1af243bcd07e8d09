"""What a set of rules must do for a problem: give each input one of its right answers.

The answer None means that an input may meet no rule. Where it is the only one, it must meet none.
"""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from exactree_models.errors import InputError
from exactree_models.hit_policies import LogicFunction, Ordered
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import NAMING_RULES, Decisions, FamilyTask, Task
from exactree_models.values import Answer, AnswerNumbers, answer_key, answer_text

#: Rules, each as its inputs and the number of its answer in `Labels.answers`.
Cover: TypeAlias = list[tuple[Box, int]]


def condition_count(cover: Cover) -> int:
    return sum([len(box) for box, _ in cover])


class Deciding(Task):
    """Another task, with a set of one decision as that decision, and an empty set as None.

    A don't-care may have None too.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.name, self.start = task, task.name, task.start
        self.has_free_choices, self.skips_rules = task.has_free_choices, task.skips_rules

    def add(self, system: RuleSystem, summary: Any, rule: int) -> Hashable:
        return self.task.add(system, summary, rule)

    def answers(self, system: RuleSystem, summary: Any) -> tuple[Answer, ...]:
        answers = self.task.answers(system, summary)
        if isinstance(self.task, LogicFunction) and len(answers) == 2**self.task.width:
            return (*answers, None)
        if isinstance(self.task, Decisions | Ordered):
            (only,) = answers
            return (only or (None,)) if isinstance(only, tuple) and len(only) < 2 else answers
        return answers

    def is_settled(self, system: RuleSystem, summary: Any, undecided: Sequence[int]) -> bool:
        # A further rule may bring a further choice, and the fewest rules may need it.
        if self.has_free_choices:
            return not undecided
        return self.task.is_settled(system, summary, undecided)


def deciding(system: RuleSystem) -> RuleSystem:
    """The system with decisions for answers, and never the names of rules."""
    if isinstance(system.task, NAMING_RULES):
        system = system.with_task(Decisions.name)
    if isinstance(system.task, FamilyTask):
        advice = "choose another, such as decisions or first"
        raise InputError(f"the task {system.task.name} names rules and gives no decision; {advice}")
    return system.with_task(Deciding(system.task)) if isinstance(system.task, Task) else system


def unmatched_answer(system: RuleSystem) -> Answer:
    """The decision of an input to which no rule applies, or None if it needs none."""
    task = deciding(system).task
    answers = task.answers(system, task.start) if isinstance(task, Task) else ()
    return answers[0] if len(answers) == 1 else None


class Labels:
    """Numbers the answers, and the sets of them between which an input may choose."""

    def __init__(self, default: Answer) -> None:
        self._numbers = AnswerNumbers[Answer]()
        self._numbers.of(default)
        #: The first is what an input gets that meets no rule.
        self.answers = self._numbers.answers
        self.choices: list[frozenset[int]] = []
        #: For each answer, the labels that have it.
        self.allowing: list[list[int]] = [[]]
        self._labels: dict[frozenset[int], int] = {}

    def of(self, answers: Sequence[Answer]) -> int:
        given = [answer for answer in answers if answer is not None or self.answers[0] is None]
        if not given:
            raise InputError(
                f"some inputs have no answer, and --else would give them"
                f" {answer_text(self.answers[0])}; leave it out, or fill the gaps that"
                " `exactree check` shows"
            )
        choices = frozenset(map(self._numbers.of, given))
        self.allowing += [[] for _ in range(len(self.allowing), len(self.answers))]
        if choices not in self._labels:
            self._labels[choices] = len(self.choices)
            for number in choices:
                self.allowing[number].append(len(self.choices))
            self.choices.append(choices)
        return self._labels[choices]

    def has_default(self, answers: Sequence[Answer]) -> bool:
        return answer_key(self.answers[0]) in map(answer_key, answers)

    def needs_rule(self, label: int) -> bool:
        return 0 not in self.choices[label]
