"""A listing as sets of rows, each an integer with a bit per row."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models.bitmasks import mask_where, member_array
from exactree_models.costs import Cost
from exactree_models.features import Compare, Feature, Question
from exactree_models.listing import Listing, Path
from exactree_models.tree import Ask, Tree
from exactree_models.values import answer_key, answer_text

# A deterministic tree, as the question that splits each unsettled set of rows in it.
Plan: TypeAlias = dict[int, int]
# The same by path. A set of rows for each node of a large tree would take quadratic memory.
PathPlan: TypeAlias = dict[Path, int]

# What a question takes in the listing and here, beside its sets of rows.
BYTES_PER_SPLIT = 400


class Split(NamedTuple):
    """A question of the listing, and the rows of each branch that has any, the largest first."""

    question: int
    parts: tuple[int, ...]


class RowSets:
    """`watch` is told the bytes taken so far, and may raise.

    The models made from it keep only what some best tree needs, unless it `is_whole`. Then they
    keep every question and every tree, so that a user can add constraints.
    """

    def __init__(
        self,
        listing: Listing,
        watch: Callable[[int], object] = lambda _: None,
        *,
        is_whole: bool = False,
    ) -> None:
        self.listing = listing
        self.is_whole = is_whole
        self.everything = (1 << len(listing)) - 1
        self.bytes_per_set = 32 + len(listing) // 7
        questions = sum(1 if f.cuts is None else len(f.cuts) for f in listing.features)
        self.bytes = questions * BYTES_PER_SPLIT
        self._watch = watch
        # Numbers can have so many thresholds that it is best to give up before the first is made.
        watch(self.bytes + 2 * questions * self.bytes_per_set)
        #: For each label, the keys of the answers that will do.
        self.choices = [tuple(map(answer_key, answers)) for answers in listing.choices]
        #: For each answer's key, the rows for which it will do.
        self.accepting: dict[Hashable, int] = {}
        for label in np.unique(listing.labels).tolist():
            rows = self._counted(listing.labels == label)
            for answer in self.choices[label]:
                self.accepting[answer] = self.accepting.get(answer, 0) | rows
        self._labels: list[int] = listing.labels.tolist()
        self._sharing = [[self.accepting.get(a, 0) for a in ok] for ok in self.choices]
        #: For each question, the rows of each of its branches.
        self.parts = [list(self._parts(question)) for question in range(len(listing.questions))]
        #: Every question, or else one for each way to split the rows.
        self.splits = list(map(self.split, range(len(self.parts))))
        if not is_whole:
            distinct: dict[tuple[int, ...], Split] = {}
            for split in self.splits:
                distinct.setdefault(split.parts, split)
            self.splits = [split for split in distinct.values() if len(split.parts) > 1]
        self.arity = max([2, *(len(split.parts) for split in self.splits)])

    def _counted(self, flags: NDArray[np.bool_]) -> int:
        self.bytes += self.bytes_per_set
        self._watch(self.bytes)
        return mask_where(flags)

    def _parts(self, question: int) -> Iterator[int]:
        replies = np.ascontiguousarray(self.listing.replies(question))
        return (self._counted(replies == branch) for branch in range(int(replies.max()) + 1))

    def split(self, question: int) -> Split:
        parts = sorted(filter(None, self.parts[question]), key=lambda p: (-p.bit_count(), p))
        return Split(question, tuple(parts))

    def name(self, question: int) -> str:
        feature, cut = self.listing.questions[question]
        name = self.listing.features[feature].name
        return name if cut is None else f"{name} {self.listing.tests(question)[0]}"

    def rows_legend(self, rows: int) -> Iterator[str]:
        listing = self.listing
        for row in member_array(rows).tolist():
            values = map(Feature.example, listing.features, listing.codes[row].tolist())
            answers = " or ".join(map(answer_text, listing.choices[listing.labels[row]]))
            yield f"row {', '.join(map(answer_text, values))} -> {answers}"

    def children(self, rows: int, question: int) -> list[int]:
        return [inside for part in self.parts[question] if (inside := part & rows)]

    def is_settled(self, rows: int) -> bool:
        """Whether one answer will do for all these rows, of which there is at least one."""
        for accepting in self._sharing[self._labels[rows.bit_length() - 1]]:
            if rows & accepting == rows:
                return True
        return False

    def most(self, cost: Cost) -> int:
        """What no tree needs to exceed."""
        rows = len(self.listing)
        if cost is Cost.DEPTH:
            return min(rows - 1, len(self.splits))
        return rows if cost is Cost.LEAVES else 2 * rows - 1

    def branches(self, rows: int, path: Path, question: int) -> list[tuple[int, Path]]:
        """The rows and the path of each branch that has any rows."""
        parts = (part & rows for part in self.parts[question])
        return [(part, (*path, (question, branch))) for branch, part in enumerate(parts) if part]

    def rows_at(self, path: Path) -> int:
        rows = self.everything
        for question, branch in path:
            rows &= self.parts[question][branch]
        return rows

    def by_path(self, plan: Plan, start: Path = ()) -> PathPlan:
        """For a plan of the rows that `start` leads to."""
        questions: PathPlan = {}
        waiting = [(self.rows_at(start), start)]
        while waiting:
            rows, path = waiting.pop()
            if not self.is_settled(rows):
                questions[path] = plan[rows]
                waiting += self.branches(rows, path, plan[rows])
        return questions

    def tree(self, plan: Plan) -> Tree:
        return self.grown(self.by_path(plan))

    def grown(self, plan: PathPlan) -> Tree:
        return self.listing.grow(lambda _, path: plan[path])

    def plan(self, tree: Tree) -> PathPlan:
        """The inverse of `grown`, for a tree that asks the listing's own questions."""
        listing = self.listing
        positions = {feature.name: index for index, feature in enumerate(listing.features)}
        numbers = {question: index for index, question in enumerate(listing.questions)}
        plan: PathPlan = {}
        waiting: list[tuple[int, Path, int]] = [(self.everything, (), tree.roots[0])]
        while waiting:
            rows, path, index = waiting.pop()
            if isinstance(node := tree.stored[index], Ask) and not self.is_settled(rows):
                cuts = listing.features[positions[node.feature]].cuts or ()
                cut = next(
                    (cuts.index(t.cut) for t, _ in node.edges if isinstance(t, Compare)), None
                )
                plan[path] = question = numbers[Question(positions[node.feature], cut)]
                targets, tests = dict(node.edges), listing.tests(question)
                for part, below in self.branches(rows, path, question):
                    _, branch = below[-1]
                    waiting.append((part, below, targets[tests[branch]]))
        return plan
