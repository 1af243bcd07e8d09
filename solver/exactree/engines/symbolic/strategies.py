"""An outline in use: walked for one input, stored as a tree, or offered to a run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random
from typing import NamedTuple

from exactree.engines.recursion import Recursion, unwound
from exactree.engines.symbolic.paths import GammaPath
from exactree.engines.symbolic.policies import Policy, by_gamma, by_rule, usual_policy
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.bitmasks import members
from exactree_models.costs import Goal
from exactree_models.features import Question
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.outlines import CERTAIN, END, Outline, OutlinedStrategy
from exactree_models.rules import RuleSystem
from exactree_models.tree import Tree, TreeBuilder
from exactree_models.values import Answer, answer_key
from exactree_models.verdict import Verdict

# A search for two different answers is tried with so few undecided rules, for so many steps.
MOST_RULES_TO_COMPARE, CERTAINTY_STEPS = 100, 1000
SAMPLED_PATHS = 60
# Estimates past which a tree is not tried: from all the paths, and from only some of them.
HOPELESS, SURELY_HOPELESS = 4 * MAX_STORED_NODES, 2**40


class _Position(NamedTuple):
    """Where a strategy stands: which outline, which of its steps, and what remains there."""

    part: int
    step: int
    state: RuleState


@dataclass(frozen=True, eq=False, repr=False)
class Outlined(OutlinedStrategy):
    """The strategy that follows some outlines in turn, and after the last one a policy."""

    #: None is the usual one for the task.
    policy: Policy | None = None

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals(self.system)

    @cached_property
    def _rest(self) -> GammaPath | None:
        """The quick form of the usual policy, where it has one."""
        is_usual = self.policy in (None, by_gamma) and self.residuals.is_family
        return GammaPath(self.system) if is_usual and not self.residuals.numbers else None

    @property
    def _start(self) -> _Position:
        return self._next_question(_Position(-1, END, self.residuals.root))

    def _next_question(self, position: _Position) -> _Position:
        """Moves on to a step that asks something, or past the last outline."""
        part, step, state = position
        while state.rules and step == CERTAIN:
            question = by_rule(self.residuals, state)
            state = next(filter(None, self.residuals.children(state, question)))
        while state.rules and (step >= 0 or part + 1 < len(self.outlines)):
            if step < 0:
                part, step = part + 1, self.outlines[part + 1].root
            elif state.features >> self.outlines[part].steps[step].feature & 1:
                return _Position(part, step, state)
            else:
                step = self.outlines[part].steps[step].children[0]
        return _Position(len(self.outlines), END, state)

    def _question(self, position: _Position) -> Question:
        if position.step >= 0:
            return Question(*self.outlines[position.part].steps[position.step][:2])
        return (self.policy or usual_policy(self.residuals))(self.residuals, position.state)

    def _after(self, position: _Position, feature: int, branch: int, mask: int) -> _Position:
        part, step, state = position
        following = self.outlines[part].steps[step].children[branch] if step >= 0 else END
        return self._next_question(
            _Position(part, following, self.residuals.after(state, feature, mask))
        )

    def _children(self, position: _Position, question: Question) -> dict[int, _Position]:
        masks = enumerate(self.residuals.branches(position.state, question))
        return {at: self._after(position, question.feature, at, mask) for at, mask in masks if mask}

    def walk(self, read: Callable[[str], object]) -> Answer:
        position, codes = self._start, dict[int, int]()
        while not (answers := certain_answers(self.residuals, position.state)):
            if position.step < 0 and self._rest:
                return self._rest.walk(read, codes)
            question = self._question(position)
            feature = self.system.features[index := question.feature]
            if index not in codes:
                codes[index] = feature.code(read(feature.name))
            masks = enumerate(self.residuals.branches(position.state, question))
            branch, mask = next(pair for pair in masks if pair[1] >> codes[index] & 1)
            position = self._after(position, index, branch, mask)
        return answers[0]

    def tree(self, deadline: Deadline) -> Tree | None:
        """The strategy as a shared graph, or None if that has too many nodes to store."""
        if self._seems_too_large(deadline):
            return None
        builder, features = TreeBuilder(self.system.features), self.system.features
        tests = cache(lambda question: features[question.feature].tests(question.cut))
        built: dict[_Position, int] = {}

        def node(position: _Position) -> Recursion[int]:
            if not position.state.rules:
                return builder.leaf(self.residuals.answers(position.state)[0])
            deadline.check()
            if len(builder) > MAX_STORED_NODES or len(built) > 2 * MAX_STORED_NODES:
                raise OutOfRoom
            question, edges = self._question(position), []
            for branch, child in self._children(position, question).items():
                if child not in built:
                    built[child] = yield node(child)
                edges.append((tests(question)[branch], built[child]))
            if all(to == edges[0][1] for _, to in edges):
                return edges[0][1]
            return builder.ask(features[question.feature].name, edges)

        try:
            return builder.tree(unwound(node(self._start)))
        except OutOfRoom:
            return None

    def _seems_too_large(self, deadline: Deadline) -> bool:
        """Knuth's estimate from random paths, over the positions that only one of them meets.

        It is for `all-rules`, whose many answers leave little to share.
        """
        residuals = self.residuals
        if not residuals.is_family or residuals.root.features.bit_count() < 12:
            return False
        rng, odds_of, lonely = Random(0), dict[_Position, int](), 0
        for _ in range(SAMPLED_PATHS):
            position, odds = self._start, 1
            while position.state.rules:
                deadline.check()
                is_new = position not in odds_of
                lonely += odds if is_new else -odds_of[position]
                odds_of[position] = odds if is_new else 0
                children = list(self._children(position, self._question(position)).values())
                position, odds = rng.choice(children), odds * len(children)
                if position.state.summary and lonely > SURELY_HOPELESS * SAMPLED_PATHS:
                    return True
        return lonely > HOPELESS * SAMPLED_PATHS


@dataclass(frozen=True, eq=False, repr=False)
class OutlinedCertificates(OutlinedStrategy):
    """A nondeterministic tree that is too large to store: a short certificate for each input."""

    def certificate(self, read: Callable[[str], object]) -> list[str]:
        """The features on the path that accepts an input. Finding the path may read others."""
        needed, features = Residuals(self.system).root.features, self.system.features
        for outline in self.outlines:
            at = outline.root
            while at >= 0:
                index, _, children = outline.steps[at]
                at = children[features[index].code(read(features[index].name))]
            needed &= ~outline.omitted[~at]
        return [features[index].name for index in members(needed)]

    def walk(self, read: Callable[[str], object]) -> Answer:
        return Outlined(self.system).walk(read)


def certain_answers(residuals: Residuals, state: RuleState) -> tuple[Answer, ...]:
    """The answers that will do for all of a state's inputs, if a short search can show that."""
    if not state.rules:
        return residuals.answers(state)
    if residuals.is_family or state.rules.bit_count() > MOST_RULES_TO_COMPARE:
        return ()
    common: tuple[Answer, ...] = ()
    for steps, below in enumerate(states_below(residuals, state)):
        if steps == CERTAINTY_STEPS:
            return ()
        if not below.rules:
            answers = residuals.answers(below)
            keys = set(map(answer_key, answers))
            common = tuple(answer for answer in common or answers if answer_key(answer) in keys)
            if not common:
                break
    return common


def states_below(residuals: Residuals, state: RuleState) -> Iterator[RuleState]:
    """Each state that the heuristic reaches, depth first. Those with no rules cover the inputs."""
    waiting, seen = [state], {state}
    while waiting:
        yield (state := waiting.pop())
        if state.rules:
            children = filter(None, residuals.children(state, by_rule(residuals, state)))
            waiting += (fresh := [child for child in children if child not in seen])
            seen.update(fresh)


def can_outline(goal: Goal) -> bool:
    """Whether a goal's costs can be told from an outline. An average takes a stored tree."""
    return not any(cost.is_average for cost in goal.costs)


def offer_outline(
    run: Run, system: RuleSystem, outline: Outline, policy: Policy | None = None
) -> Verdict:
    return run.offer(Outlined(system, [outline], run.goal.costs, policy))


def offer_tree(run: Run, strategy: Outlined) -> Verdict | None:
    """Offers a strategy as a stored tree, if that is small enough."""
    tree = strategy.tree(run.deadline)
    return run.offer(tree) if tree else None
