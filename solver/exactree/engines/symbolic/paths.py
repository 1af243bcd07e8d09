"""Quick forms of two policies, for one input whose features are read whole.

They ask what `by_gamma` and `by_rule` ask, in time about linear in the size of the rules.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from heapq import heappop, heapreplace
from itertools import accumulate, islice

from exactree.engines.symbolic.policies import RULES_IN_VIEW
from exactree_models.bitmasks import members
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AnyRule, Count, Decisions, First, Majority, Task
from exactree_models.values import Answer, answer_key

# A tally holds two sums, so that one subtraction updates both: `spared` above these bits, and
# `unmet` within them.
UNMET_BITS = 30
UNMET = (1 << UNMET_BITS) - 1
# Up to so many features a path is short enough to search, at each step, whether it may stop.
MOST_FEATURES_TO_SEARCH = 64


class GammaPath:
    """Algorithm U with γ_W.

    An equation's gain is what it takes off γ_W: 1 for each member that it meets, and all unmet
    conditions of each member that it breaks. That is the `unmet` conditions of all members with its
    feature, less those that it has `spared`. Each code has a tally of both, and a member's `unmet`
    stands at just one of the codes that it allows. Gains never grow, so a heap of old gains needs
    only its top brought up to date.

    With `by_rules`, W is the single rules, which serves `conflicts` and `subsets` too.
    """

    def __init__(self, system: RuleSystem, *, by_rules: bool = False) -> None:
        self.system = system = system if by_rules else system.by_members()
        self._starts = starts = list(accumulate([f.size for f in system.features], initial=0))
        lengths, self._conditions = system.index.lengths, system.index.lists_by_condition
        #: For each member, the tallies with its `unmet`, and any others with its `spared`.
        self._places = [
            tuple([starts[feature] + mask.bit_length() - 1 for feature, mask in box.items()])
            for box in system.masks
        ]
        self._further: dict[int, list[int]] = defaultdict(list)
        self._tallies = [0] * starts[-1]
        for start, conditions in zip(starts, self._conditions, strict=False):
            for mask, allowing in conditions.items():
                unmet = sum(map(lengths.__getitem__, allowing))
                *others, last = [start + code for code in members(mask)]
                self._tallies[last] += unmet
                for place in (*others, last):
                    self._tallies[place] += unmet - len(allowing) << UNMET_BITS
                for member in allowing if others else ():
                    self._further[member] += others

    def walk(self, read: Callable[[str], object], known: Mapping[int, int] = {}) -> Answer:
        """`known` has the codes of features that were read before, by their indices."""
        system, starts = self.system, self._starts
        tallies, unmet = self._tallies.copy(), system.index.lengths.copy()
        for at, code in known.items():
            self._learn(tallies, unmet, at, code)
        # The heap's keys are a feature's least gain, negated, with its index in the low bits.
        count = len(system.features)
        heap = [at - UNMET * count for at in range(count) if at not in known]
        while heap and heap[0] < 0:
            own = tallies[starts[(at := heap[0] % count)] : starts[at + 1]]
            key = ((max(own) >> UNMET_BITS) - (sum(own) & UNMET)) * count + at
            if key != heap[0]:
                heapreplace(heap, key)
                continue
            heappop(heap)
            feature = system.features[at]
            self._learn(tallies, unmet, at, feature.code(read(feature.name)))
        assert isinstance(system.task, Task)
        applicable = tuple([member for member, left in enumerate(unmet) if not left])
        return system.task.answers(system, applicable)[0]

    def _learn(self, tallies: list[int], unmet: list[int], at: int, code: int) -> None:
        places, further = self._places, self._further
        for mask, allowing in self._conditions[at].items():
            is_met = mask >> code & 1
            for member in allowing:
                if (left := unmet[member]) > 0:
                    unmet[member] = left - 1 if is_met else -1
                    spared = (1 if is_met else left - 1) << UNMET_BITS
                    both = spared + (1 if is_met else left)
                    for place in places[member] if left > 1 else ():
                        tallies[place] -= both
                    for place in further.get(member, ()) if further else ():
                        tallies[place] -= spared


class RulePath:
    """The heuristic `by_rule`. It stops once no choice of undecided rules can sway the task."""

    def __init__(self, system: RuleSystem) -> None:
        assert isinstance(system.task, Task)
        self.system, self.task = system, system.task
        self.lengths, self.rules_with = system.index.lengths, system.index.lists_by_feature
        #: For each decision, its rules that are undecided at the start.
        self.rules_ranked: list[list[int]] = [[] for _ in system.distinct_decisions]
        for rule, rank in enumerate(system.ranks):
            if self.lengths[rule] > 0:
                self.rules_ranked[rank].append(rule)
        (fallback,) = self.task.answers(system, self.task.start)
        keys, key = list(map(answer_key, system.distinct_decisions)), answer_key(fallback)
        #: The rank of the decision that is the answer when no rule applies, or -1.
        self.fallback = keys.index(key) if key in keys else -1

    @staticmethod
    def serves(system: RuleSystem) -> bool:
        is_known = type(system.task) in (First, AnyRule, Count, Decisions, Majority)
        return is_known and len(system.features) > MOST_FEATURES_TO_SEARCH

    def walk(self, read: Callable[[str], object]) -> Answer:
        system, counts = self.system, _RuleCounts(self)
        while not counts.is_settled():
            feature = system.features[at := counts.question()]
            counts.learn(at, feature.code(read(feature.name)))
        return self.task.answers(system, self.task.summary(system, counts.applicable))[0]


class _RuleCounts:
    """What is known of each rule and decision on one path."""

    def __init__(self, path: RulePath) -> None:
        self.path, self.task = path, type(path.task)
        self.masks, self.ranks = path.system.masks, path.system.ranks
        #: Each rule's unmet conditions. It is -1 once the rule fails or has no more say.
        self.unmet = path.lengths.copy()
        self.asked: set[int] = set()
        self.applicable: list[int] = []
        #: For each decision, its applicable rules and its undecided ones.
        self.votes, self.open_votes = (
            [0] * len(path.rules_ranked),
            list(map(len, path.rules_ranked)),
        )
        self.undecided = sum(self.open_votes)
        #: For `first` and `majority`: the decision that is ahead, and one that may yet pass it.
        self.leader, self.rival = path.fallback, 0
        self.first = len(self.unmet)
        self.view: list[int] = []
        self.unseen = (rule for rule, left in enumerate(self.unmet) if left > 0)
        for rule in [rule for rule, left in enumerate(self.unmet) if not left]:
            self._apply(rule)

    def question(self) -> int:
        unmet, size = self.unmet, 1 if self.task is First else RULES_IN_VIEW
        self.view = view = [rule for rule in self.view if unmet[rule] > 0]
        view += islice(self.unseen, size - len(view))
        features = sorted(self.masks[min(view, key=unmet.__getitem__)].keys() - self.asked)
        return max(features, key=self._undecided_on) if len(features) > 1 else features[0]

    def _undecided_on(self, feature: int) -> int:
        unmet = self.unmet
        return len([rule for rule in self.path.rules_with[feature] if unmet[rule] > 0])

    def learn(self, feature: int, code: int) -> None:
        unmet, masks = self.unmet, self.masks
        self.asked.add(feature)
        for rule in self.path.rules_with[feature]:
            if (left := unmet[rule]) <= 0:
                continue
            is_met = masks[rule][feature] >> code & 1
            if is_met and left > 1:
                unmet[rule] = left - 1
                continue
            self._close(rule)
            if is_met:
                self._apply(rule)

    def _close(self, rule: int) -> None:
        if self.unmet[rule] > 0:
            self.unmet[rule] = -1
            self.open_votes[self.ranks[rule]] -= 1
            self.undecided -= 1

    def _apply(self, rule: int) -> None:
        rank, votes = self.ranks[rule], self.votes
        votes[rank] += 1
        if self.task is Majority and self._passes(rank, votes[rank]):
            self.leader = rank
        elif self.task is Decisions and votes[rank] == 1:
            for other in self.path.rules_ranked[rank]:
                self._close(other)
        elif self.task is First and rule < self.first:
            for other in range(rule, self.first):
                self._close(other)
            self.first, self.leader = rule, rank
        self.applicable.append(rule)

    def _passes(self, rank: int, votes: int) -> bool:
        """Whether a decision would beat the leader with so many votes. Ties go to the smallest."""
        if rank == self.leader or not votes:
            return False
        return not self.applicable or (votes, self.leader) > (self.votes[self.leader], rank)

    def _may_pass(self, rank: int) -> bool:
        return self._passes(rank, self.votes[rank] + self.open_votes[rank])

    def is_settled(self) -> bool:
        if not self.undecided:
            return True
        if self.task is First:
            return self.leader >= 0 and self.open_votes[self.leader] == self.undecided
        if self.task is Majority and not self._may_pass(self.rival):
            rivals = (rank for rank in range(len(self.votes)) if self._may_pass(rank))
            self.rival = max(rivals, key=self.open_votes.__getitem__, default=-1)
            return self.rival < 0
        return self.task is AnyRule and bool(self.applicable)
