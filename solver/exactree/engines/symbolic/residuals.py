"""What remains of a rule system once some questions are answered."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from exactree_models.features import Question
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.tasks import AllRules, Task
from exactree_models.values import Answer


class State(NamedTuple):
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
        self.numbers = sum(
            1 << at for at, feature in enumerate(system.features) if feature.is_number
        )
        self.full = [(1 << feature.size) - 1 for feature in system.features]
        self.features_of = [sum([1 << feature for feature in box]) for box in system.masks]
        #: For each feature, the rules that allow each mask of its codes.
        self._conditions: list[dict[int, int]] = [{} for _ in system.features]
        for rule, box in enumerate(system.masks):
            for feature, allowed in box.items():
                rules = self._conditions[feature]
                rules[allowed] = rules.get(allowed, 0) | 1 << rule
        self.rules_with = [sum(rules.values()) for rules in self._conditions]
        self._effects: dict[tuple[int, int], tuple[int, int]] = {}
        self._branches: dict[tuple[int, int | None], list[int]] = {}
        possible = sum(1 << r for r, box in enumerate(system.masks) if all(box.values()))
        everything = (1 << len(system.features)) - 1
        self.root = self._settled(
            State(self.task.start, possible, everything), possible, everything
        )

    def effect(self, feature: int, mask: int) -> tuple[int, int]:
        """The rules that fail once a feature's code is in a mask; those still hanging on it."""
        if (feature, mask) not in self._effects:
            conditions = self._conditions[feature].items()
            failing = sum([rules for allowed, rules in conditions if not mask & allowed])
            unmet = sum([rules for allowed, rules in conditions if mask & ~allowed])
            self._effects[feature, mask] = failing, unmet - failing
        return self._effects[feature, mask]

    def possible(self, state: State, feature: int) -> int:
        return dict(state.narrowed).get(feature, self.full[feature])

    def hanging_on(self, state: State, feature: int) -> int:
        """The undecided rules that depend on one of the state's features."""
        if state.narrowed:
            return state.rules & self.effect(feature, self.possible(state, feature))[1]
        return state.rules & self.rules_with[feature]

    def open_features(self, state: State, rule: int) -> int:
        features = self.features_of[rule] & state.features
        for feature, mask in state.narrowed:
            if not self.effect(feature, mask)[1] >> rule & 1:
                features &= ~(1 << feature)
        return features

    def branches(self, state: State, question: Question) -> list[int]:
        """For each branch of a question, its codes among those that are still possible."""
        feature, cut = question
        if question not in self._branches:
            tests = self.system.features[feature].tests(cut)
            self._branches[question] = list(map(self.system.features[feature].mask, tests))
        if cut is None:
            return self._branches[question]
        return [mask & self.possible(state, feature) for mask in self._branches[question]]

    def questions(self, state: State, feature: int) -> list[Question]:
        """The questions on one of the state's features that bear on an undecided rule."""
        if not self.numbers >> feature & 1:
            return [Question(feature)]
        present = self.possible(state, feature) & (1 << self.system.features[feature].intervals) - 1
        edges = 0
        for allowed, rules in self._conditions[feature].items():
            if rules & state.rules:
                edges |= (allowed ^ allowed >> 1) & present & present >> 1
        # With no edge, the rules only tell a number from "missing", as any cut does.
        return [Question(feature, cut) for cut in codes_in(edges or 1)]

    def bisections(self, state: State, feature: int) -> list[Question]:
        """Those of `questions` that lose nothing against halving the cuts each time.

        d questions can settle 2^d - 1 cuts, so fewer than 2^(d-1) may stay on either side.
        """
        questions = self.questions(state, feature)
        half = 1 << len(questions).bit_length() - 1
        return questions[len(questions) - half : half]

    def after(self, state: State, feature: int, mask: int) -> State:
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
        met = rules & self.rules_with[feature] & ~hanging
        return self._settled(State(summary, rules, features, narrowed), met, self._of(failing))

    def children(self, state: State, question: Question) -> list[State | None]:
        """The state on each branch of a question, or None where no input is left."""
        masks = self.branches(state, question)
        return [self.after(state, question.feature, mask) if mask else None for mask in masks]

    def _of(self, rules: int) -> int:
        features = 0
        while rules:
            features |= self.features_of[rule := rules.bit_length() - 1]
            rules ^= 1 << rule
        return features

    def _settled(self, state: State, met: int, loosened: int) -> State:
        """Moves the `met` rules that now apply to the summary, and drops needless features."""
        system, task = self.system, self.task
        summary, rules, features, narrowed = state
        for rule in codes_in(met):
            if not self.open_features(state, rule):
                rules ^= 1 << rule
                if not self._forgetful:
                    summary = task.add(system, summary, rule)
        if not self.is_family and rules:
            undecided = codes_in(rules)
            if task.skips_rules and summary != state.summary:
                idle = [rule for rule in undecided if task.add(system, summary, rule) == summary]
                rules ^= (dropped := sum([1 << rule for rule in idle]))
                loosened |= self._of(dropped)
                undecided = codes_in(rules)
            if task.is_settled(system, summary, undecided):
                return State(summary, 0, 0)
        if not rules:
            return State(summary, 0, 0)
        known = dict(narrowed)
        for feature in codes_in(loosened & features):
            mask = known.get(feature)
            if not rules & (self.effect(feature, mask)[1] if mask else self.rules_with[feature]):
                features ^= 1 << feature
                known.pop(feature, None)
        return State(summary, rules, features, tuple(known.items()))

    def answers(self, state: State) -> tuple[Answer, ...]:
        """The answers that will do if none of the undecided rules applies."""
        return self.task.answers(self.system, state.summary)

    def most_questions(self, state: State) -> int:
        """How many questions it can take to settle a state's features, bisecting each number."""
        count = state.features.bit_count()
        for feature in codes_in(state.features & self.numbers):
            present = (1 << self.system.features[feature].intervals) - 1
            intervals = (self.possible(state, feature) & present).bit_count()
            count += max(0, (intervals - 1).bit_length() - 1)
        return count

    def parts(self, state: State) -> Iterator[State]:
        """The groups of undecided rules that share no open feature, each with no summary."""
        left = state.features
        while left:
            features, rules, fresh = 0, 0, left & -left
            while fresh:
                features |= fresh
                known = rules
                for feature in codes_in(fresh):
                    rules |= self.hanging_on(state, feature)
                fresh = self._of(rules ^ known) & left & ~features
            left ^= features
            narrowed = tuple([pair for pair in state.narrowed if features >> pair[0] & 1])
            yield State(self.task.start, rules, features, narrowed)
