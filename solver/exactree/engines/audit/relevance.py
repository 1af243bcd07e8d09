"""Whether a feature matters: whether two inputs that differ only in it have different answers."""

from collections.abc import Sequence
from functools import cached_property
from random import Random

import numpy as np
from numpy.typing import NDArray

from exactree.engines.audit.examples import random_input, rules_at
from exactree.engines.audit.meanings import telling_groups
from exactree.engines.sat.drivers import watched_formula
from exactree.engines.sat.pysat_driver import Sat
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import members
from exactree_models.encodings.answers import EncodedInput, can_encode
from exactree_models.encodings.formula import Model
from exactree_models.expansion import expand
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.values import Answer

# Past this many inputs, a solver is quicker than a list of every answer.
MOST_LISTED_INPUTS = 2**16
SAMPLES_PER_FEATURE = 30


class Relevance:
    def __init__(self, system: RuleSystem, deadline: Deadline) -> None:
        self._system, self._deadline = system, deadline
        self._random = Random(0)

    def matters(self, feature: int, effort: float) -> bool:
        system = self._system
        if isinstance(system.task, Task):
            if not system.index.by_condition[feature]:
                return False
            if any(self._sample_shows(feature, system.task) for _ in range(SAMPLES_PER_FEATURE)):
                return True
            if system.input_count > MOST_LISTED_INPUTS:
                return self._twins.can_differ(feature, effort)
        slower = np.prod([other.size for other in system.features[:feature]], dtype=int)
        labels = self._labels.reshape(slower, system.features[feature].size, -1)
        return bool((labels != labels[:, :1]).any())

    def _sample_shows(self, feature: int, task: Task) -> bool:
        """Steps from inside a rule to just outside it. This settles most features at once."""
        self._deadline.check()
        system, random = self._system, self._random
        mask, rules = random.choice(list(system.index.by_condition[feature].items()))
        inside = random_input(system, system.masks[random.choice(members(rules))], random)
        outside = inside.copy()
        outside[feature] = random.choice(members(system.index.full[feature] & ~mask))
        here, there = (
            task.summary(system, members(rules_at(system, x))) for x in (inside, outside)
        )
        return here != there and task.answers(system, here) != task.answers(system, there)

    @cached_property
    def _labels(self) -> NDArray[np.int32]:
        return expand(self._system, self._deadline.check).labels

    @cached_property
    def _twins(self) -> "_Twins":
        return _Twins(self._system, self._deadline)


class _Twins:
    """Two inputs in one formula. A pair with equal answers is ruled out, with others like it."""

    def __init__(self, system: RuleSystem, deadline: Deadline) -> None:
        self._system = system
        self._formula = formula = watched_formula(deadline)
        self._sat = Sat(formula, deadline)
        self._first, self._second = EncodedInput(formula, system), EncodedInput(formula, system)
        self._equal = formula.several(len(system.features))
        for feature, equal in enumerate(self._equal):
            for code in range(system.features[feature].size):
                own, twin = (x.within(feature, 1 << code) for x in (self._first, self._second))
                formula.extend([[-equal, -own, twin], [-equal, own, -twin]])
        # Only where some group of rules applies to one input alone can the answers differ.
        self._losses: list[list[int]] = [[] for _ in system.features]
        encoded = self._first.system
        for group in telling_groups(encoded):
            lost = formula.variable()
            formula.add([-lost, *(self._first.applies[rule] for rule in group)])
            formula.extend([-lost, -self._second.applies[rule]] for rule in group)
            for feature in {feature for rule in group for feature in encoded.masks[rule]}:
                self._losses[feature].append(lost)

    def can_differ(self, feature: int, effort: float) -> bool:
        asked = self._formula.variable()
        self._formula.add([-asked, *self._losses[feature]])
        assumed = [asked, *(equal for other, equal in enumerate(self._equal) if other != feature)]
        while (model := self._sat.solve(assumed, effort)) is not None:
            here, there = (
                self._system.answers(x.decode(model)) for x in (self._first, self._second)
            )
            if here != there:
                return True
            self._formula.add(self._unlike(here[0], model))
        return False

    def _unlike(self, answer: Answer, model: Model) -> Sequence[int]:
        if can_encode(self._system):
            return [self._first.differs(answer), self._second.differs(answer)]
        rules = (*self._first.applies, *self._second.applies)
        return [-abs(x) if abs(x) in model else abs(x) for x in rules]
