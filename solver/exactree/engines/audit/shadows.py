"""Whether other rules take all of a rule's inputs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

from exactree.engines.audit.examples import random_input, rules_at
from exactree.engines.sat.drivers import watched_formula
from exactree.engines.sat.pysat_driver import Sat
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import lowest, members
from exactree_models.encodings.answers import EncodedInput
from exactree_models.rules import Rule, RuleSystem
from exactree_models.tasks import AnyRule

SAMPLES_PER_RULE = 4


class Shadows:
    def __init__(self, system: RuleSystem, deadline: Deadline) -> None:
        self._system, self._deadline = system, deadline
        self._random = Random(0)
        self._shadowed = 0
        # Rules are encoded as they are needed, and dead ones never are.
        self._avoiding: dict[int, int] = {}

    @cached_property
    def _input(self) -> EncodedInput:
        return EncodedInput(watched_formula(self._deadline), self._system.with_task(AnyRule.name))

    @cached_property
    def _sat(self) -> Sat:
        return Sat(self._input.formula, self._deadline)

    def of(self, rule: int, rivals: int, effort: float) -> list[int]:
        """As `among`, with the rivals as bits. Quick tests come before the solver."""
        system, box = self._system, self._system.masks[rule]
        # What a shadowed rival takes, its own shadow takes too.
        if not (rivals := rivals & system.index.meeting(box) & ~self._shadowed):
            return []
        for _ in range(SAMPLES_PER_RULE):
            if not rivals & rules_at(system, random_input(system, box, self._random)):
                return []
        including = rivals
        for feature, full in enumerate(system.index.full):
            _, hanging = system.index.effect(feature, box.get(feature, full))
            including &= ~hanging
        shadow = [lowest(including)] if including else self.among(rule, members(rivals), effort)
        if shadow:
            self._shadowed |= 1 << rule
        return shadow

    def among(self, rule: int, others: Sequence[int], effort: float) -> list[int]:
        """Some of the others that take all of a rule's inputs, or none if not even all do."""
        inside = self._input.inside(self._system.masks[rule])
        if self._sat.holds([*inside, *map(self._avoid, others)], effort):
            return []
        core = set(self._sat.core())
        return [other for other in others if self._avoiding[other] in core]

    def _avoid(self, rule: int) -> int:
        if rule not in self._avoiding:
            inside = self._input.inside(self._system.masks[rule])
            self._avoiding[rule] = literal = self._input.formula.variable()
            self._input.formula.add([-literal, *(-condition for condition in inside)])
        return self._avoiding[rule]

    def shrunk(self, rule: int, shadow: list[int], effort: float) -> list[int]:
        """A part of a rule's shadow in which each rule is needed."""
        # This takes many calls, which are far quicker with only these rules and their thresholds.
        rules = [Rule(self._system.rules[index].terms, None) for index in (*shadow, rule)]
        named = {term.feature for each in rules for term in each.terms}
        features = [
            replace(f, cuts=f.cuts and ()) for f in self._system.features if f.name in named
        ]
        local = Shadows(RuleSystem(rules, features), self._deadline)
        kept = list(range(len(shadow)))
        for spare in reversed(range(len(shadow))):
            if spare in kept:
                kept = local.among(len(shadow), [at for at in kept if at != spare], effort) or kept
        return [shadow[at] for at in kept]
