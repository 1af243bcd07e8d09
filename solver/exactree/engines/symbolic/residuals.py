"""What remains of a rule system once some questions are answered."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from exactree_models.bitmasks import mask_of, members
from exactree_models.features import Question
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AllRules, Task
from exactree_models.values import Answer


class RuleState(NamedTuple):
    """All that matters of a box of inputs. Sets of rules and of features are masks."""

    #: Of the rules that apply for sure.
    summary: Hashable
    #: The rules that may yet apply or fail, and that have a say in the answer.
    rules: int
    #: The features on which one of those rules still depends.
    features: int
    #: For each of those features that is a number and was asked before, its possible codes.
    narrowed: tuple[tuple[int, int], ...] = ()


class Residuals:
    """With `forgetful`, an `all-rules` state drops its summary, which no later question needs."""

    def __init__(self, system: RuleSystem, *, forgetful: bool = False) -> None:
        self.system = system = system.by_members()
        assert isinstance(system.task, Task)
        self.task: Task = system.task
        self.is_family = isinstance(self.task, AllRules)
        self._forgetful = forgetful and self.is_family
        self.numbers = mask_of(at for at, f in enumerate(system.features) if f.is_number)
        self.index = system.index
        # The inner loops use these three, so they skip a look-up.
        self.effect = self.index.effect
        self._rules_with, self._features_of = self.index.by_feature, self.index.features_of
        self._branches: dict[tuple[int, int | None], list[int]] = {}
        possible, everything = self.index.possible, (1 << len(system.features)) - 1
        start = RuleState(self.task.start, possible, everything)
        self.root = self._settled(start, possible, everything)

    def possible(self, state: RuleState, feature: int) -> int:
        return dict(state.narrowed).get(feature, self.index.full[feature])

    def hanging_on(self, state: RuleState, feature: int) -> int:
        """The undecided rules that depend on one of the state's features."""
        if state.narrowed:
            return state.rules & self.effect(feature, self.possible(state, feature))[1]
        return state.rules & self._rules_with[feature]

    def open_features(self, state: RuleState, rule: int) -> int:
        features = self._features_of[rule] & state.features
        for feature, mask in state.narrowed:
            if not self.effect(feature, mask)[1] >> rule & 1:
                features &= ~(1 << feature)
        return features

    def branches(self, state: RuleState, question: Question) -> list[int]:
        """For each branch of a question, its codes among those that are still possible."""
        feature, cut = question
        if question not in self._branches:
            tests = self.system.features[feature].tests(cut)
            self._branches[question] = list(map(self.system.features[feature].mask, tests))
        if cut is None:
            return self._branches[question]
        return [mask & self.possible(state, feature) for mask in self._branches[question]]

    def questions(self, state: RuleState, feature: int) -> list[Question]:
        """The questions on one of the state's features that bear on an undecided rule."""
        if not self.numbers >> feature & 1:
            return [Question(feature)]
        present = self.possible(state, feature) & (1 << self.system.features[feature].intervals) - 1
        edges = 0
        for allowed, rules in self.index.by_condition[feature].items():
            if rules & state.rules:
                edges |= (allowed ^ allowed >> 1) & present & present >> 1
        # With no edge, the rules only tell a number from "missing", as any cut does.
        return [Question(feature, cut) for cut in members(edges or 1)]

    def bisections(self, state: RuleState, feature: int) -> list[Question]:
        """Those of `questions` that lose nothing against halving the cuts each time.

        d questions can settle 2^d - 1 cuts, so fewer than 2^(d-1) may stay on either side.
        """
        questions = self.questions(state, feature)
        half = 1 << len(questions).bit_length() - 1
        return questions[len(questions) - half : half]

    def after(self, state: RuleState, feature: int, mask: int) -> RuleState:
        """The state once one of its features is known to be in a mask of its possible codes."""
        failing, hanging = self.effect(feature, mask)
        summary, rules, features, narrowed = state
        failing &= rules
        rules ^= failing
        if narrowed:
            narrowed = tuple([pair for pair in narrowed if pair[0] != feature])
        if rules & hanging:
            narrowed = tuple(sorted([*narrowed, (feature, mask)]))
        else:
            features ^= 1 << feature
        met = rules & self._rules_with[feature] & ~hanging
        return self._settled(
            RuleState(summary, rules, features, narrowed), met, self._features_in(failing)
        )

    def children(self, state: RuleState, question: Question) -> list[RuleState | None]:
        """The state on each branch of a question, or None where no input is left."""
        masks = self.branches(state, question)
        return [self.after(state, question.feature, mask) if mask else None for mask in masks]

    def _features_in(self, rules: int) -> int:
        features = 0
        while rules:
            features |= self._features_of[rule := rules.bit_length() - 1]
            rules ^= 1 << rule
        return features

    def _settled(self, state: RuleState, met: int, loosened: int) -> RuleState:
        """Moves the `met` rules that now apply to the summary, and drops needless features."""
        system, task = self.system, self.task
        summary, rules, features, narrowed = state
        for rule in members(met):
            if not self.open_features(state, rule):
                rules ^= 1 << rule
                if not self._forgetful:
                    summary = task.add(system, summary, rule)
        if not self.is_family and rules:
            undecided = members(rules)
            if task.skips_rules and summary != state.summary:
                idle = [rule for rule in undecided if task.add(system, summary, rule) == summary]
                rules ^= (dropped := sum([1 << rule for rule in idle]))
                loosened |= self._features_in(dropped)
                undecided = members(rules)
            if task.is_settled(system, summary, undecided):
                return RuleState(summary, 0, 0)
        if not rules:
            return RuleState(summary, 0, 0)
        known = dict(narrowed)
        for feature in members(loosened & features):
            mask = known.get(feature)
            if not rules & (self.effect(feature, mask)[1] if mask else self._rules_with[feature]):
                features ^= 1 << feature
                known.pop(feature, None)
        return RuleState(summary, rules, features, tuple(known.items()))

    def answers(self, state: RuleState) -> tuple[Answer, ...]:
        """The answers that will do if none of the undecided rules applies."""
        return self.task.answers(self.system, state.summary)

    def most_questions(self, state: RuleState) -> int:
        """How many questions it can take to settle a state's features, bisecting each number."""
        count = state.features.bit_count()
        for feature in members(state.features & self.numbers):
            present = (1 << self.system.features[feature].intervals) - 1
            intervals = (self.possible(state, feature) & present).bit_count()
            count += max(0, (intervals - 1).bit_length() - 1)
        return count

    def parts(self, state: RuleState) -> Iterator[RuleState]:
        """The groups of undecided rules that share no open feature, each with no summary."""
        left = state.features
        while left:
            features, rules, fresh = 0, 0, left & -left
            while fresh:
                features |= fresh
                known = rules
                for feature in members(fresh):
                    rules |= self.hanging_on(state, feature)
                fresh = self._features_in(rules ^ known) & left & ~features
            left ^= features
            narrowed = tuple([pair for pair in state.narrowed if features >> pair[0] & 1])
            yield RuleState(self.task.start, rules, features, narrowed)

    def smallest_part(self, state: RuleState) -> RuleState:
        return min(self.parts(state), key=lambda part: part.features.bit_count())
