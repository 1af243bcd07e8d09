"""An outline in use: walked for one input, stored as a tree, or offered to a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random
from typing import NamedTuple

from exactree.checker.outlines import check_outline
from exactree.engines.greedy.paths import GammaPath
from exactree.engines.symbolic.policies import Policy, by_gamma, by_rule, usual_policy
from exactree.engines.symbolic.residuals import Residuals, State
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.features import Question
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.outlines import CERTAIN, END, Outline
from exactree_models.rules import RuleSystem
from exactree_models.tree import Tree, TreeBuilder
from exactree_models.values import Answer, answer_key
from exactree_models.verdict import Verdict

# A search for two different answers is tried with so few undecided rules, for so many steps.
FEW_RULES, CERTAINTY_STEPS = 100, 1000
SAMPLED_PATHS = 60
# Estimates past which a tree is not tried: from all the paths, and from only some of them.
HOPELESS, SURELY_HOPELESS = 4 * MAX_STORED_NODES, 2**40


class Place(NamedTuple):
    """Where a strategy stands: which outline, which of its steps, and what remains there."""

    part: int
    step: int
    state: State


@dataclass(frozen=True, eq=False, repr=False)
class Outlined:
    """The strategy that follows some outlines in turn, and after the last one a policy."""

    system: RuleSystem
    outlines: Sequence[Outline] = ()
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
    def _start(self) -> Place:
        return self._next_question(Place(-1, END, self.residuals.root))

    def _next_question(self, place: Place) -> Place:
        """Moves on to a step that asks something, or past the last outline."""
        part, step, state = place
        while state.rules and step == CERTAIN:
            question = by_rule(self.residuals, state)
            state = next(filter(None, self.residuals.children(state, question)))
        while state.rules and (step >= 0 or part + 1 < len(self.outlines)):
            if step < 0:
                part, step = part + 1, self.outlines[part + 1].root
            elif state.features >> self.outlines[part].steps[step].feature & 1:
                return Place(part, step, state)
            else:
                step = self.outlines[part].steps[step].children[0]
        return Place(len(self.outlines), END, state)

    def _question(self, place: Place) -> Question:
        if place.step >= 0:
            return Question(*self.outlines[place.part].steps[place.step][:2])
        return (self.policy or usual_policy(self.residuals))(self.residuals, place.state)

    def _after(self, place: Place, feature: int, branch: int, mask: int) -> Place:
        part, step, state = place
        following = self.outlines[part].steps[step].children[branch] if step >= 0 else END
        return self._next_question(
            Place(part, following, self.residuals.after(state, feature, mask))
        )

    def _children(self, place: Place, question: Question) -> dict[int, Place]:
        masks = enumerate(self.residuals.branches(place.state, question))
        return {at: self._after(place, question.feature, at, mask) for at, mask in masks if mask}

    def walk(self, read: Callable[[str], object]) -> Answer:
        place, codes = self._start, dict[int, int]()
        while not (answers := certain_answers(self.residuals, place.state)):
            if place.step < 0 and self._rest:
                return self._rest.walk(read, codes)
            question = self._question(place)
            feature = self.system.features[index := question.feature]
            if index not in codes:
                codes[index] = feature.code(read(feature.name))
            masks = enumerate(self.residuals.branches(place.state, question))
            branch, mask = next(pair for pair in masks if pair[1] >> codes[index] & 1)
            place = self._after(place, index, branch, mask)
        return answers[0]

    def tree(self, deadline: Deadline) -> Tree | None:
        """The strategy as a shared graph, or None if that has too many nodes to store."""
        if self._seems_too_large(deadline):
            return None
        builder, features = TreeBuilder(self.system.features), self.system.features
        tests = cache(lambda question: features[question.feature].tests(question.cut))
        built: dict[Place, int] = {}
        opened: dict[Place, tuple[Question, dict[int, Place]]] = {}
        waiting = [self._start]
        while waiting:
            if (place := waiting[-1]) in built:
                waiting.pop()
            elif not place.state.rules:
                built[place] = builder.leaf(self.residuals.answers(place.state)[0])
            elif place not in opened:
                deadline.check()
                if len(builder) > MAX_STORED_NODES or len(built) > 2 * MAX_STORED_NODES:
                    return None
                question = self._question(place)
                opened[place] = question, self._children(place, question)
                waiting += opened[place][1].values()
            else:
                question, children = opened.pop(place)
                edges = [(tests(question)[branch], built[to]) for branch, to in children.items()]
                if all(to == edges[0][1] for _, to in edges):
                    built[place] = edges[0][1]
                else:
                    built[place] = builder.ask(features[question.feature].name, edges)
        return builder.tree(built[self._start])

    def _seems_too_large(self, deadline: Deadline) -> bool:
        """Knuth's estimate from random paths, over the places that only one of them meets.

        It is for `all-rules`, whose many answers leave little to share.
        """
        residuals = self.residuals
        if not residuals.is_family or residuals.root.features.bit_count() < 12:
            return False
        rng, odds_of, lonely = Random(0), dict[Place, int](), 0
        for _ in range(SAMPLED_PATHS):
            place, odds = self._start, 1
            while place.state.rules:
                deadline.check()
                is_new = place not in odds_of
                lonely += odds if is_new else -odds_of[place]
                odds_of[place] = odds if is_new else 0
                children = list(self._children(place, self._question(place)).values())
                place, odds = rng.choice(children), odds * len(children)
                if place.state.summary and lonely > SURELY_HOPELESS * SAMPLED_PATHS:
                    return True
        return lonely > HOPELESS * SAMPLED_PATHS


def certain_answers(residuals: Residuals, state: State) -> tuple[Answer, ...]:
    """The answers that will do for all of a state's inputs, if a short search can show that."""
    if not state.rules:
        return residuals.answers(state)
    if residuals.is_family or state.rules.bit_count() > FEW_RULES:
        return ()
    common: tuple[Answer, ...] | None = None
    waiting, seen = [state], {state}
    while waiting and common != () and len(seen) < CERTAINTY_STEPS:
        state = waiting.pop()
        if state.rules:
            children = filter(None, residuals.children(state, by_rule(residuals, state)))
            waiting += (fresh := [child for child in children if child not in seen])
            seen.update(fresh)
        else:
            answers = residuals.answers(state)
            keys = set(map(answer_key, answers))
            common = tuple(answer for answer in common or answers if answer_key(answer) in keys)
    return () if waiting or not common else common


def offer_outline(
    run: Run, system: RuleSystem, outline: Outline, policy: Policy | None = None
) -> Verdict:
    verdict = check_outline(system, outline, run.goal.costs)
    run.accept(Outlined(system, [outline], policy), verdict)
    return verdict


def offer_tree(run: Run, strategy: Outlined) -> Verdict | None:
    """Offers a strategy as a stored tree, if that is small enough."""
    tree = strategy.tree(run.deadline)
    return run.offer(tree) if tree else None
