"""Algorithm U with a user's uncertainty measure, and the check of that measure."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from itertools import product
from math import prod
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy.functions import failure, name_of
from exactree.engines.recursion import Recursion, unwound
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.strategies import states_below
from exactree.runtime.deadline import Deadline
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.expansion import expand
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task
from exactree_models.tree import Tree, TreeBuilder
from exactree_models.values import Answer, answer_key

# γ: from the equations known so far, as {feature: value}, to how much is still uncertain.
# One that needs two arguments gets the rule system first, and so can serve many systems.
Measure: TypeAlias = Callable[..., float]
# Equations as codes by feature's index.
Known: TypeAlias = dict[int, int]

MOST_CHECKED_SYSTEMS_OF_EQUATIONS = 3**12


def _takes_one_argument(measure: Measure) -> bool:
    try:
        signature(measure).bind({})
    except TypeError:
        return False
    except ValueError:  # Some built-in functions have no signature.
        pass
    return True


class MeasurePath:
    """U as the paper has it, for any function γ."""

    def __init__(self, system: RuleSystem, measure: Measure) -> None:
        if system.has_numbers:
            raise InputError(
                "a measure of your own needs features that are read whole, not numbers"
            )
        self.system, self._name = system, name_of(measure)
        self.measure = measure if _takes_one_argument(measure) else partial(measure, system)
        self._residuals = Residuals(system) if isinstance(system.task, Task) else None

    def _equations(self, known: Known) -> dict[str, object]:
        system = self.system
        return {system.features[at].name: system.arguments[at][code] for at, code in known.items()}

    def gamma(self, known: Known) -> float:
        try:
            value = self.measure(self._equations(known))
        except Exception as error:
            raise failure(f"the measure {self._name}", self._equations(known), error) from error
        if not (isinstance(value, Real | np.bool_) and 0 <= float(value) < np.inf):
            cause = f"a measure is a number from 0, and at {self._equations(known)} it is {value!r}"
            raise InputError(cause)
        return int(value) if isinstance(value, np.bool_ | np.integer) else value

    def _question(self, known: Known) -> int:
        def worst(at: int) -> float:
            codes = range(self.system.features[at].size)
            return max(self.gamma({**known, at: code}) for code in codes)

        unasked = [at for at in range(len(self.system.features)) if at not in known]
        if not unasked:
            raise InputError(f"the measure is not 0 at the whole input {self._equations(known)}")
        return min(unasked, key=worst)

    def _answer(self, known: Known, deadline: Deadline) -> Answer:
        """The answer where γ is 0, which is never taken on trust."""
        answer = self.system.answer([known.get(at, 0) for at in range(len(self.system.features))])
        key = answer_key(answer)
        for answers in self._answers_within(known, deadline):
            if key not in map(answer_key, answers):
                cause = f"the measure is 0 at {self._equations(known)}, where answers differ"
                raise InputError(cause)
        return answer

    def _answers_within(self, known: Known, deadline: Deadline) -> Iterator[tuple[Answer, ...]]:
        """The answers that will do, for each of some parts that cover the inputs that are left."""
        system, residuals = self.system, self._residuals
        if residuals is None:
            sizes = enumerate(feature.size for feature in system.features)
            axes = [[known[at]] if at in known else range(size) for at, size in sizes]
            limits.require_at_most(prod(map(len, axes)), limits.MAX_EXPANSION, "inputs to compare")
            yield from map(system.answers, product(*axes))
            return
        state = residuals.root
        for at, code in known.items():
            if state.features >> at & 1:
                state = residuals.after(state, at, 1 << code)
        for below in states_below(residuals, state):
            deadline.check()
            if not below.rules:
                yield residuals.answers(below)

    def walk(self, read: Callable[[str], object]) -> Answer:
        known: Known = {}
        while self.gamma(known):
            feature = self.system.features[at := self._question(known)]
            known[at] = feature.code(read(feature.name))
        return self._answer(known, Deadline())

    def tree(self, deadline: Deadline) -> Tree:
        builder = TreeBuilder(self.system.features)

        def grow(known: Known) -> Recursion[int]:
            deadline.check()
            if not self.gamma(known):
                return builder.leaf(self._answer(known, deadline))
            feature = self.system.features[at := self._question(known)]
            edges = []
            for code, test in enumerate(feature.tests()):
                edges.append((test, (yield grow({**known, at: code}))))
            advice = "`ask` follows the measure for one input at any size"
            limits.require_at_most(len(builder), limits.MAX_STORED_NODES, "stored nodes", advice)
            return builder.ask(feature.name, edges)

        return builder.tree(unwound(grow({})))

    def fault(self, deadline: Deadline) -> str | None:
        """Why the logarithmic bound cannot be claimed for this measure, or None if it can."""
        features = self.system.features
        axes = [at for at, feature in enumerate(features) if feature.size > 1]
        if (
            len(axes) < len(features)
            or prod(f.size + 1 for f in features) > MOST_CHECKED_SYSTEMS_OF_EQUATIONS
        ):
            return "the measure cannot be checked on every system of equations"
        # Along each axis, the index after the last code stands for "not known".
        gamma = np.empty([feature.size + 1 for feature in features], object)
        for index in np.ndindex(gamma.shape):
            deadline.check()
            gamma[index] = self.gamma(self._known(index))
        if np.any(wrong := gamma % 1 != 0):
            return f"the measure is not a whole number at {self._first(wrong)}"
        if np.any(wrong := (gamma == 0) != self._certainty(deadline)):
            return f"at {self._first(wrong)}, the measure must be 0 just if the answer is certain"
        for at in axes:
            gain = gamma.take([-1], at) - gamma
            for other in axes:
                deadline.check()
                if other != at and np.any(wrong := gain > gain.take([-1], other)):
                    name, later = features[at].name, features[other].name
                    return (
                        f"at {self._first(wrong)}, {name} gains more than it does without {later}"
                    )
        return None

    def _known(self, index: tuple[int, ...]) -> Known:
        features = self.system.features
        return {at: int(code) for at, code in enumerate(index) if code < features[at].size}

    def _first(self, flags: NDArray[np.bool_]) -> dict[str, object]:
        return self._equations(self._known(tuple(np.argwhere(flags)[0])))

    def _certainty(self, deadline: Deadline) -> NDArray[np.bool_]:
        sizes = [feature.size for feature in self.system.features]
        low = high = expand(self.system, deadline.check).labels.reshape(sizes)
        for at in range(len(sizes)):
            low = np.concatenate([low, low.min(at, keepdims=True)], at)
            high = np.concatenate([high, high.max(at, keepdims=True)], at)
        is_certain: NDArray[np.bool_] = low == high
        return is_certain
