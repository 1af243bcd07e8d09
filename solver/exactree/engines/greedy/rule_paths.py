"""The heuristic `by_rule` for one input, in time about linear in the size of the rules."""

from collections.abc import Callable
from itertools import islice

from exactree.engines.symbolic.policies import RULES_IN_VIEW
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AnyRule, Count, Decisions, First, Majority, Task
from exactree_models.values import Answer, answer_key

# Up to so many features a path is short enough to search, at each step, whether it may stop.
FEW_FEATURES = 64


class RulePath:
    """For whole-feature questions. It stops once no choice of undecided rules can sway the task."""

    def __init__(self, system: RuleSystem) -> None:
        assert isinstance(system.task, Task)
        self.system, self.task = system, system.task
        self.lengths = [len(box) if all(box.values()) else -1 for box in system.masks]
        self.rules_with: list[list[int]] = [[] for _ in system.features]
        self.rules_ranked: list[list[int]] = [[] for _ in system.distinct_decisions]
        for rule, (box, rank) in enumerate(zip(system.masks, system.ranks, strict=True)):
            if self.lengths[rule] > 0:
                self.rules_ranked[rank].append(rule)
                for feature in box:
                    self.rules_with[feature].append(rule)
        (fallback,) = self.task.answers(system, self.task.start)
        keys, key = list(map(answer_key, system.distinct_decisions)), answer_key(fallback)
        #: The rank of the decision that is the answer when no rule applies, or -1.
        self.fallback = keys.index(key) if key in keys else -1

    @staticmethod
    def serves(system: RuleSystem) -> bool:
        is_known = type(system.task) in (First, AnyRule, Count, Decisions, Majority)
        return is_known and len(system.features) > FEW_FEATURES

    def walk(self, read: Callable[[str], object]) -> Answer:
        system, walk = self.system, _Walk(self)
        while not walk.is_settled():
            feature = system.features[at := walk.question()]
            walk.learn(at, feature.code(read(feature.name)))
        return self.task.answers(system, self.task.summary(system, walk.applicable))[0]


class _Walk:
    def __init__(self, path: RulePath) -> None:
        self.path, self.task = path, type(path.task)
        self.masks, self.ranks = path.system.masks, path.system.ranks
        #: Each rule's unmet conditions. It is -1 once the rule fails or has no more say.
        self.unmet = path.lengths.copy()
        self.asked: set[int] = set()
        self.applicable: list[int] = []
        #: For each decision, its applicable rules and its undecided ones.
        self.votes, self.hopes = [0] * len(path.rules_ranked), list(map(len, path.rules_ranked))
        self.undecided = sum(self.hopes)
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
        return max(features, key=self._business) if len(features) > 1 else features[0]

    def _business(self, feature: int) -> int:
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
            self.hopes[self.ranks[rule]] -= 1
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
        return self._passes(rank, self.votes[rank] + self.hopes[rank])

    def is_settled(self) -> bool:
        if not self.undecided:
            return True
        if self.task is First:
            return self.leader >= 0 and self.hopes[self.leader] == self.undecided
        if self.task is Majority and not self._may_pass(self.rival):
            rivals = (rank for rank in range(len(self.votes)) if self._may_pass(rank))
            self.rival = max(rivals, key=self.hopes.__getitem__, default=-1)
            return self.rival < 0
        return self.task is AnyRule and bool(self.applicable)
