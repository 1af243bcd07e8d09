"""Deterministic trees as models that take their rows one by one.

With only some of the rows a model is a relaxation, so if it has no solution there is no tree.
A branch's number is its part's position in its `Split`, which keeps the high numbers rare.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exactree_models.costs import Cost
from exactree_models.encodings.formula import Formula, Model
from exactree_models.encodings.row_sets import Plan, RowSets, Split
from exactree_models.values import Answer

ROOT = 0


class Slot(NamedTuple):
    """A branch of a question node. It holds another question node or a leaf."""

    node: int
    branch: int


class Flaw(NamedTuple):
    """A leaf that is wrong or not counted: its rows in the formula, and those that show it."""

    known: int
    wrong: int


class RowTrees(ABC):
    """What the two shapes of tree share. The listing must need at least one question."""

    def __init__(self, sets: RowSets, formula: Formula) -> None:
        self.sets = sets
        self.formula = formula
        #: The rows that the formula covers.
        self.rows = 0
        self._asks: list[range] = []
        self._numbers = {answer: number for number, answer in enumerate(sets.accepting)}
        self._digits: dict[Slot, range] = {}
        self._says: dict[tuple[Slot, Answer], int] = {}

    @abstractmethod
    def _route(self, replies: Mapping[int, Sequence[int]], answers: Sequence[Answer]) -> None:
        """Adds a row, given the splits that send it down each branch and the answers that do."""

    @abstractmethod
    def _node_in(self, slot: Slot, model: Model) -> int | None:
        """The question node that a slot holds."""

    @abstractmethod
    def _shape_legend(self) -> Iterator[str]:
        """Which node stands where."""

    def _is_counted(self, slot: Slot, model: Model) -> bool:
        """Whether the model's size includes this slot."""
        return True

    def add_row(self, row: int) -> None:
        self.rows |= (bit := 1 << row)
        replies: dict[int, list[int]] = {}
        for index, (_, parts) in enumerate(self.sets.splits):
            branch = next(branch for branch, part in enumerate(parts) if part & bit)
            replies.setdefault(branch, []).append(index)
        self._route(replies, self.sets.choices[self.sets.listing.labels[row]])

    def _new_node(self) -> int:
        self._asks.append(asks := self.formula.several(len(self.sets.splits)))
        self.formula.add(asks)
        self.formula.at_most(asks, 1)
        return len(self._asks) - 1

    def _follow(self, reaches: int, slot: Slot, splits: Sequence[int]) -> int:
        """A variable that is true if a row reaches the slot's node and one of `splits` is asked."""
        takes, first = self.formula.variable(), self._asks[slot.node][0]
        self.formula.extend([(-reaches, -first - split, takes) for split in splits])
        return takes

    def _answers(self, slot: Slot, answers: Sequence[Answer]) -> list[int]:
        """For each answer, a literal that makes the slot's leaf give it. Leaves count in binary."""
        formula = self.formula
        if slot not in self._digits:
            self._digits[slot] = formula.several((len(self._numbers) - 1).bit_length())
        for answer in answers:
            if (slot, answer) not in self._says:
                number = self._numbers[answer]
                digits = [d if number >> at & 1 else -d for at, d in enumerate(self._digits[slot])]
                self._says[slot, answer] = says = formula.variable() if digits[1:] else digits[0]
                formula.extend((-says, digit) for digit in digits if digit != says)
        return [self._says[slot, answer] for answer in answers]

    def _split_at(self, node: int, model: Model) -> Split:
        asks = self._asks[node]
        return self.sets.splits[min(model.intersection(asks)) - asks[0]]

    def legend(self) -> Iterator[str]:
        for number, split in enumerate(self.sets.splits):
            yield f"question {number} is {self.sets.name(split.question)}"
        for node, asks in enumerate(self._asks):
            yield f"variable {asks[0]} + q: node {node} asks question q"
        yield from self._shape_legend()
        yield from self.sets.rows_legend(self.rows)

    def _visit(self, model: Model) -> list[tuple[int, int]]:
        """Each question node that some row reaches, with its rows, parents first."""
        visits = [(ROOT, self.sets.everything)]
        for node, rows in visits:
            for branch, part in enumerate(self._split_at(node, model).parts):
                if rows & part and (child := self._node_in(Slot(node, branch), model)):
                    visits.append((child, rows & part))
        return visits

    def flaws(self, model: Model) -> Iterator[Flaw]:
        for node, rows in self._visit(model):
            for branch, part in enumerate(self._split_at(node, model).parts):
                inside, slot = rows & part, Slot(node, branch)
                if not inside or self._node_in(slot, model):
                    continue
                known = inside & self.rows
                if not self._is_counted(slot, model):
                    yield Flaw(known, inside)
                elif not self.sets.is_settled(inside):
                    right = (ok for ok in self.sets.accepting.values() if known & ok == known)
                    yield Flaw(known, inside & ~next(right) if known else inside)

    def plan(self, model: Model) -> Plan:
        """The tree of a model without flaws. A question that splits nothing is overwritten."""
        return {rows: self._split_at(node, model).question for node, rows in self._visit(model)}


class CompleteTrees(RowTrees):
    """Trees whose paths all have `depth` questions. A node exists once a row can reach it.

    If `graded`, a tree may end at an earlier level, and the objective is its depth less 1.
    """

    def __init__(
        self, sets: RowSets, formula: Formula, depth: int, *, graded: bool = False
    ) -> None:
        super().__init__(sets, formula)
        self._depth = min(depth, sets.most(Cost.DEPTH))
        self._goes_on = formula.several(self._depth - 1 if graded else 0)
        formula.objective = dict.fromkeys(self._goes_on, 1)
        formula.extend([-lower, lower - 1] for lower in self._goes_on[1:])
        self._children: dict[Slot, int] = {}
        self._paths = [[self._new_node()]]
        self._true = formula.true_variable()

    def _child(self, slot: Slot) -> int:
        if slot not in self._children:
            node = self._children[slot] = self._new_node()
            self._paths.append([*self._paths[slot.node], node])
            # No path asks a question twice, unless a user may leave too few to fill it.
            for above in () if self.sets.is_whole else self._paths[slot.node]:
                pairs = zip(self._asks[above], self._asks[node], strict=True)
                self.formula.extend([(-first, -second) for first, second in pairs])
        return self._children[slot]

    def _route(self, replies: Mapping[int, Sequence[int]], answers: Sequence[Answer]) -> None:
        waiting = [(ROOT, self._true)]
        while waiting:
            node, reaches = waiting.pop()
            for branch, splits in replies.items():
                takes = self._follow(reaches, slot := Slot(node, branch), splits)
                level = len(self._paths[node])
                if level < self._depth:
                    waiting.append((self._child(slot), takes))
                if level == self._depth or self._goes_on:
                    goes_on = self._goes_on[level - 1 : level]
                    self.formula.add([-takes, *goes_on, *self._answers(slot, answers)])

    def _shape_legend(self) -> Iterator[str]:
        for (parent, branch), node in self._children.items():
            yield f"node {node} is under branch {branch} of node {parent}"

    def _node_in(self, slot: Slot, model: Model) -> int | None:
        return self._children.get(slot)


class NumberedTrees(RowTrees):
    """Trees within `caps`, whose question nodes are numbered level by level, left to right."""

    def __init__(self, sets: RowSets, formula: Formula, caps: Mapping[Cost, int]) -> None:
        super().__init__(sets, formula)
        nodes, leaves = (caps.get(cost, sets.most(cost)) for cost in (Cost.NODES, Cost.LEAVES))
        count = max(1, min((nodes - 1) // 2, leaves - 1, len(sets.listing) - 1))
        self._used = formula.several(count)
        formula.add([self._used[self._new_node()]])
        #: For each slot, in the order of the numbering, the variable for each node it may hold.
        self._holds: dict[Slot, dict[int, int]] = {}
        self._inner: dict[Slot, int] = {}
        self._exists: dict[Slot, int] = {}
        self._link()
        #: For each capped cost, weights whose sum over the true variables is that cost less 1.
        self.weights = self._limit_size(nodes, leaves)
        if Cost.DEPTH in caps:
            self.weights[Cost.DEPTH] = self._limit_depth(min(caps[Cost.DEPTH], count))

    def _link(self) -> None:
        formula, used, arity = self.formula, self._used, self.sets.arity
        slots = []
        for node in range(len(used)):
            for slot in (Slot(node, branch) for branch in range(arity)):
                slots.append(slot)
                self._inner[slot], self._exists[slot] = formula.several(2)
                later = range(node + 1, len(used))
                self._holds[slot] = dict(zip(later, formula.several(len(later)), strict=True))
                formula.add([-self._inner[slot], *self._holds[slot].values()])
                formula.add([-self._inner[slot], self._exists[slot]])
                formula.add([-self._exists[slot], used[node]])
        earlier: Sequence[int] = []
        for node in range(1, len(used)):
            self._new_node()
            holds = [self._holds[slot][node] for slot in slots[: node * arity]]
            # past[s]: this node's slot comes after slot s. It comes after the previous node's.
            past = formula.several(len(holds))
            formula.add([-used[node], *holds])
            formula.add([-used[node], used[node - 1]])
            for at, held in enumerate(holds):
                formula.extend([(-held, used[node]), (-held, -past[at])])
                formula.add((-held, self._inner[slots[at]]))
                if at:
                    formula.extend([(-held, past[at - 1]), (-past[at], past[at - 1])])
            formula.extend((-held, after) for held, after in zip(earlier, past, strict=False))
            earlier = holds

    def _limit_size(self, nodes: int, leaves: int) -> dict[Cost, dict[int, int]]:
        """Each question has two branches, and an extra variable for each further one."""
        formula, arity = self.formula, self.sets.arity
        extras: list[int] = []
        for node in range(len(self._used)):
            extras += (own := formula.several(arity - 2))
            branches = [self._exists[Slot(node, branch)] for branch in range(arity)]
            formula.at_most([*branches, *(-extra for extra in own)], arity)
            formula.extend((-extra, extra - 1) for extra in own[1:])
        weights = {}
        for cost, cap, each in ((Cost.NODES, nodes, 2), (Cost.LEAVES, leaves, 1)):
            weights[cost] = dict.fromkeys(self._used, each) | dict.fromkeys(extras, 1)
            formula.at_most(weights[cost], cap - 1)
        return weights

    def _limit_depth(self, depth: int) -> dict[int, int]:
        below = [self.formula.several(depth) for _ in self._used]
        for slot, holds in self._holds.items():
            for node, held in holds.items():
                self.formula.add((-held, below[node][0]))
                steps = zip(below[slot.node], below[node][1:], strict=False)
                self.formula.extend((-held, -upper, lower) for upper, lower in steps)
        self.formula.extend([-levels[-1]] for levels in below)
        some = self.formula.several(depth)
        for levels in below:
            self.formula.extend(
                (-own, any_node) for own, any_node in zip(levels, some, strict=True)
            )
        return dict.fromkeys(some, 1)

    def _shape_legend(self) -> Iterator[str]:
        for (parent, branch), holds in self._holds.items():
            for node, held in holds.items():
                yield f"variable {held}: node {node} is under branch {branch} of node {parent}"

    def _route(self, replies: Mapping[int, Sequence[int]], answers: Sequence[Answer]) -> None:
        formula = self.formula
        reaches = [self._used[ROOT], *formula.several(len(self._used) - 1)]
        for node, reached in enumerate(reaches):
            for branch, splits in replies.items():
                takes = self._follow(reached, slot := Slot(node, branch), splits)
                formula.add((-takes, self._exists[slot]))
                formula.add([-takes, self._inner[slot], *self._answers(slot, answers)])
                holds = self._holds[slot].items()
                formula.extend([(-takes, -held, reaches[child]) for child, held in holds])

    def _node_in(self, slot: Slot, model: Model) -> int | None:
        return next((node for node, held in self._holds[slot].items() if held in model), None)

    def _is_counted(self, slot: Slot, model: Model) -> bool:
        return self.sets.arity == 2 or self._exists[slot] in model
