"""What is left of a rule system or a tree inside a box, until its answer there is certain."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from exactree.engines.changes.cubes import Remnant
from exactree_models.alignment import JointInputs, edge_term
from exactree_models.bitmasks import mask_of, member_array, members
from exactree_models.features import Compare, OneOf
from exactree_models.hit_policies import CollectCount, CollectSum, LogicFunction, Ordered
from exactree_models.listing import Rows
from exactree_models.outcomes import Outcome, Spelling
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Count, Decisions, Majority, Task
from exactree_models.tree import Ask, Hypothesis, Leaf, Tree

# Fewer rows than this are followed down a tree more quickly one by one than as an array.
FEW_ROWS = 8


class Undecided(NamedTuple):
    #: Of the rules that apply to the whole box.
    summary: Hashable
    #: The cubes of the rules that apply to a part of it and still have a say.
    cubes: int


class RuleSide:
    """A rule that both sides have is one cube. `numbers` and `boxes` are shared, and grow."""

    def __init__(
        self,
        system: RuleSystem,
        own_boxes: list[Box],
        spelling: Spelling,
        numbers: dict[Hashable, int],
        boxes: list[Box],
    ) -> None:
        task = system.task
        assert isinstance(task, Task)
        self.system, self.task = system, task
        self.outcome = cache(lambda summary: spelling.outcome(task.answers(system, summary)))
        self._keys = list(map(spelling.key, system.distinct_decisions))
        self._cube_of: list[int] = []
        seen: Counter[Hashable] = Counter()
        for rule, box in enumerate(own_boxes):
            role = task.effects[rule] if isinstance(task, LogicFunction) else None
            form = frozenset(box.items()), self._keys[system.ranks[rule]], role
            seen[form] += 1
            self._cube_of.append(numbers.setdefault((form, seen[form]), len(boxes)))
            if self._cube_of[-1] == len(boxes):
                boxes.append(box)
        self._rule_of = {cube: rule for rule, cube in enumerate(self._cube_of)}
        self.start = Undecided(task.start, mask_of(self._cube_of))

    def advance(self, state: Undecided, remnant: Remnant) -> Undecided | Outcome:
        system, task, rule_of = self.system, self.task, self._rule_of
        summary = state.summary
        meeting, undecided = state.cubes & ~(remnant.missed | remnant.avoided), 0
        for cubes in remnant.hanging.values():
            undecided |= cubes
        undecided &= meeting
        for cube in members(meeting ^ undecided):
            summary = task.add(system, summary, rule_of[cube])
        if task.skips_rules and summary != state.summary:
            for cube in members(undecided):
                if task.add(system, summary, rule_of[cube]) == summary:
                    undecided ^= 1 << cube
        if task.is_settled(system, summary, [rule_of[cube] for cube in members(undecided)]):
            return self.outcome(summary)
        return Undecided(summary, undecided)

    def in_order(self, cubes: int) -> list[int]:
        return sorted(members(cubes), key=self._rule_of.__getitem__)

    def is_like(self, other: "RuleSide") -> bool:
        """Whether both answer alike wherever they have the same `tally` and undecided cubes."""
        own, theirs = self.task, other.task
        if type(own) is not type(theirs) or not isinstance(own, _TALLYING):
            return False
        if isinstance(own, Ordered) and not own.name == theirs.name == "collect":
            shared = self.start.cubes & other.start.cubes
            if self._by_place(shared) != other._by_place(shared):
                return False
        return self.outcome(own.start).keys == other.outcome(theirs.start).keys

    def _by_place(self, cubes: int) -> list[int]:
        assert isinstance(self.task, Ordered)
        places = self.task.places
        return sorted(members(cubes), key=lambda cube: places[self._rule_of[cube]])

    def tally(self, summary: Hashable) -> object:
        """A summary in terms that both sides share."""
        if isinstance(self.task, LogicFunction) or not isinstance(summary, tuple):
            return summary
        if isinstance(self.task, Decisions | Majority):
            return Counter([self._keys[rank] for rank in summary])
        if isinstance(self.task, CollectCount):
            return len(summary)
        return {self._cube_of[rule] for rule in summary}

    def keeps_apart(self, summary: Hashable) -> bool:
        """Whether this answer and another still differ after the same rules are added to both."""
        if summary == self.task.start and (self.system.default is not None or summary is None):
            return False
        return isinstance(self.task, Decisions | Count | CollectCount | CollectSum)


_TALLYING = Decisions, Majority, Count, CollectCount, CollectSum, Ordered, LogicFunction


def has_one_path(tree: Tree, never_missing: Collection[str]) -> bool:
    """Whether each input follows at most one path, and nothing but that path gives its answer."""
    for node in tree.stored:
        if isinstance(node, Hypothesis):
            return False
        tests = [edge.test for edge in node.edges] if isinstance(node, Ask) else []
        names = [value for test in tests if isinstance(test, OneOf) for value in test.values]
        match sorted((test for test in tests if isinstance(test, Compare)), key=lambda t: t.op):
            case [low, high] if low.op[0] == high.op[0] or high.cut < low.cut:
                return False
            case compared if len(compared) > 2 or len(set(names)) < len(names):
                return False
    # A level that the tree does not know is refused, and does not go to `otherwise`.
    refuses_levels = tree.has_otherwise and any(feature.levels for feature in tree.features)
    falls_back = any(feature.name not in never_missing for feature in tree.required)
    return len(tree.roots) == 1 and not (falls_back or refuses_levels)


class TreeSide:
    """A tree that `has_one_path`. Its state is the node that the whole box reaches."""

    def __init__(self, tree: Tree, space: JointInputs, side: int, spelling: Spelling) -> None:
        self.start = tree.roots[0]
        self._outcomes = {-1: spelling.outcome([None])}
        #: For each question: its feature, and the codes that go to each child. -1 is no child.
        self.questions: dict[int, tuple[int, dict[int, int]]] = {}
        #: For each node, the mask of the features that are asked at it or below it.
        self.asked = dict.fromkeys(range(-1, len(tree.stored)), 0)
        for index, node in enumerate(tree.stored):
            if isinstance(node, Leaf):
                self._outcomes[index] = spelling.outcome([node.answer])
                continue
            assert isinstance(node, Ask)
            feature, children = space.positions[node.feature], dict[int, int]()
            rest = space.whole[feature]
            for test, child in node.edges:
                codes = space.masks[side][edge_term(node.feature, test)]
                children[child] = children.get(child, 0) | codes
                rest &= ~codes
            last = -1 if node.otherwise is None else node.otherwise
            children[last] = children.get(last, 0) | rest
            self.questions[index] = feature, children
            for child in children:
                self.asked[index] |= self.asked[child] | 1 << feature

    def advance(self, node: int, remnant: Remnant) -> int | Outcome:
        while node in self.questions:
            feature, children = self.questions[node]
            codes = remnant.box[feature]
            following = next(child for child, taken in children.items() if taken & codes)
            if codes & ~children[following]:
                return node
            node = following
        return self._outcomes[node]

    def leaves_of(self, columns: Mapping[int, Rows], count: int) -> Rows:
        """For rows of some features' codes, numbers that are equal only for rows in one leaf."""
        leaves = len(self.asked) + np.arange(count)
        waiting = [(self.start, np.arange(count))]
        while waiting:
            node, rows = waiting.pop()
            if node not in self.questions:
                leaves[rows] = node
                continue
            feature, children = self.questions[node]
            if feature in columns and len(rows) >= FEW_ROWS:
                codes = columns[feature][rows]
                for child, taken in children.items():
                    waiting.append((child, rows[np.isin(codes, member_array(taken))]))
        return leaves
