"""One unknown input of a rule system as a formula, and literals that speak of its answer."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise

from exactree_models.bitmasks import run_ends
from exactree_models.certificates import Reply
from exactree_models.encodings.formula import Formula, Model
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import AnyRule, Count, Decisions, FamilyTask, First, Majority, Task
from exactree_models.values import Answer, answer_key


def can_encode(system: RuleSystem) -> bool:
    return isinstance(system.task, FamilyTask | First | AnyRule | Count | Decisions | Majority)


class EncodedInput:
    """The task is constant on a box if no model has `inside(box)` and `differs(answer)` true."""

    def __init__(self, formula: Formula, system: RuleSystem) -> None:
        self.formula = formula
        self.system = system.by_members()
        self._true = formula.true_variable()
        #: For each feature and each c from 0 to its size, true where its code is less than c.
        self._below = [self._ladder(feature.size) for feature in system.features]
        self._within: dict[tuple[int, int], int] = {}
        self._differs: dict[Hashable, int] = {}

    def within(self, feature: int, mask: int) -> int:
        """A literal that is true exactly where the feature's code is in the mask."""
        if (feature, mask) not in self._within:
            edges = [self._below[feature][code] for code in run_ends(mask)]
            runs = zip(edges[::2], edges[1::2], strict=True)
            self._within[feature, mask] = self._any([self._all([-low, high]) for low, high in runs])
        return self._within[feature, mask]

    def inside(self, box: Box) -> list[int]:
        return [self.within(feature, mask) for feature, mask in box.items()]

    def decode(self, model: Model) -> tuple[int, ...]:
        """The input's codes."""
        return tuple(sum([x not in model for x in below[1:-1]]) for below in self._below)

    @cached_property
    def applies(self) -> list[int]:
        """For each rule, or each member of W, a literal that is true exactly where it applies."""
        return [self._all(self.inside(box)) for box in self.system.masks]

    def differs(self, answer: Answer) -> int:
        """A literal that can be true exactly where the input's answer is not `answer`."""
        if (key := answer_key(answer)) not in self._differs:
            self._differs[key] = self._any(self._ways_to_differ(answer))
        return self._differs[key]

    def _ways_to_differ(self, answer: Answer) -> list[int]:
        key = answer_key(answer)
        system, task = self.system, self.system.task
        if isinstance(task, FamilyTask):
            return self._other_set(key, dict(zip(system.names, self.applies, strict=True)))
        if isinstance(task, Decisions):
            return self._other_set(key, self._present)
        if isinstance(task, AnyRule):
            cases = [(True, self._some), (False, -self._some)]
            return [literal for given, literal in cases if given != answer]
        if isinstance(task, Count):
            if not isinstance(answer, int):
                return [self._true]
            others = len(self.applies) - answer
            absent = [-literal for literal in self.applies]
            return [self._at_most(self.applies, answer - 1), self._at_most(absent, others - 1)]
        assert isinstance(system.task, Task)
        defaults = map(answer_key, system.task.answers(system, system.task.start))
        by_default = [] if key in defaults else [-self._some]
        if isinstance(task, First):
            return by_default + [x for given, x in self._comes_first.items() if given != key]
        return by_default + self._outvoted(key)

    def _other_set(self, key: Hashable, present: dict[Hashable, int]) -> list[int]:
        if not isinstance(key, tuple) or not (given := set(key)) <= present.keys():
            return [self._true]
        return [-literal if member in given else literal for member, literal in present.items()]

    def _outvoted(self, key: Hashable) -> list[int]:
        own, ways, lead = self._votes.get(key, []), [], 0
        for decision, votes in self._votes.items():
            if decision == key:
                lead = 1  # The later decisions lose a tie.
            else:
                catches_up = self._at_most([*own, *(-vote for vote in votes)], len(votes) - lead)
                ways.append(self._all([catches_up, self._some]))
        return ways

    @cached_property
    def _some(self) -> int:
        return self._any(self.applies)

    @cached_property
    def _votes(self) -> dict[Hashable, list[int]]:
        votes: dict[Hashable, list[int]] = {
            answer_key(decision): [] for decision in self.system.distinct_decisions
        }
        for decision, literal in zip(self.system.decisions, self.applies, strict=True):
            votes[answer_key(decision)].append(literal)
        return votes

    @cached_property
    def _present(self) -> dict[Hashable, int]:
        return {decision: self._any(votes) for decision, votes in self._votes.items()}

    @cached_property
    def _comes_first(self) -> dict[Hashable, int]:
        firsts: dict[Hashable, list[int]] = {}
        none_yet = self._true
        for decision, literal in zip(self.system.decisions, self.applies, strict=True):
            firsts.setdefault(answer_key(decision), []).append(self._all([none_yet, literal]))
            none_yet = self._all([none_yet, -literal])
        return {decision: self._any(literals) for decision, literals in firsts.items()}

    def _ladder(self, size: int) -> list[int]:
        rungs = self.formula.several(size - 1)
        self.formula.extend([-low, high] for low, high in pairwise(rungs))
        return [-self._true, *rungs, self._true]

    def _any(self, literals: Sequence[int]) -> int:
        literals = [literal for literal in literals if literal != -self._true]
        if len(literals) < 2:
            return literals[0] if literals else -self._true
        return self.formula.define_any(self.formula.variable(), literals)

    def _all(self, literals: Iterable[int]) -> int:
        return -self._any([-literal for literal in literals])

    def _at_most(self, literals: Sequence[int], bound: int) -> int:
        """A literal that, if true, lets at most `bound` of the literals be true."""
        if not 0 <= bound < len(literals):
            return self._true if bound >= 0 else -self._true
        # Rules may share a literal, so each term of the sum gets a variable of its own.
        holds, counted = self.formula.variable(), self.formula.several(len(literals))
        self.formula.extend([-holds, -x, y] for x, y in zip(literals, counted, strict=True))
        self.formula.at_most(counted, bound)
        return holds


class UncoveredInput(EncodedInput):
    """An input that none of the certificates found so far covers."""

    def __init__(self, formula: Formula, system: RuleSystem) -> None:
        super().__init__(formula, system)
        self._open: dict[tuple[int, frozenset[int]], int] = {}

    def block(self, replies: Iterable[Reply]) -> None:
        self.formula.add([-self.within(reply.feature, reply.mask) for reply in replies])

    def block_omission(self, omitted: frozenset[int]) -> None:
        """Blocks every input whose other features decide all the rules."""
        rules_on = self.system.index.lists_by_feature
        rules = sorted({rule for feature in omitted for rule in rules_on[feature]})
        self.formula.add([self._is_open(rule, omitted) for rule in rules])

    def _is_open(self, rule: int, omitted: frozenset[int]) -> int:
        box = self.system.masks[rule]
        if (key := (rule, omitted.intersection(box))) not in self._open:
            self._open[key] = self._all(self.inside({f: box[f] for f in box if f not in omitted}))
        return self._open[key]
