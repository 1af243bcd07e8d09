"""The labelled boxes that the rules must cover, and the cheapest cover of some of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.covers.boxes import list_holders
from exactree.engines.covers.layout import BoxLayout
from exactree.engines.covers.primes import EFFORT_PER_STEP, Kept, primes
from exactree.engines.covers.regions import outside
from exactree.engines.hitting_set.incidence import Incidence, grouped
from exactree.engines.hitting_set.sparse import SparseSearch
from exactree.runtime.budget import Budget, Work
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words
from exactree.runtime.run import EngineName, Settings
from exactree_models.covers import Labels
from exactree_models.rules import Box

BYTES_PER_PAIR = 120
EFFORT_PER_PAIR, EFFORT_PER_BOX = 4e-7, 3e-5
GAPS_PER_BOX = 4


class Rules(NamedTuple):
    boxes: Words
    answers: Integers

    @classmethod
    def of(cls, groups: Sequence[tuple[Words, int]]) -> "Rules":
        """From some boxes for each answer."""
        answers = np.repeat([answer for _, answer in groups], [len(boxes) for boxes, _ in groups])
        return cls(np.vstack([boxes for boxes, _ in groups]), answers)

    def at(self, places: Sequence[int] | NDArray[np.integer] | slice) -> "Rules":
        return Rules(self.boxes[places], self.answers[places])


class Targets(NamedTuple):
    """Boxes to cover, each with the box of the job that it lies in."""

    boxes: Words
    rows: Integers

    def at(self, places: NDArray[np.integer]) -> "Targets":
        return Targets(self.boxes[places], self.rows[places])

    def plus(self, other: "Targets") -> "Targets":
        return Targets(np.vstack([self.boxes, other.boxes]), np.append(self.rows, other.rows))


@dataclass
class _Share(Budget):
    """The searches of a job hold their memory together."""

    held: dict[int, float] = field(default_factory=dict)

    def hold(self, size: float) -> None:
        self.held[id(self)] = size
        super().hold(sum(self.held.values()))


@dataclass
class CoverJob:
    """The labelled boxes that are to be covered, and what all parts share."""

    layout: BoxLayout
    labels: Labels
    boxes: Words
    label_of: NDArray[np.integer]
    #: One input of each box. It is `boxes` itself where those are single inputs.
    points: Words
    #: Whether most inputs are in no box, and so are free.
    is_sparse: bool
    engine: EngineName
    deadline: Deadline
    settings: Settings
    rng: np.random.Generator
    _held: dict[int, float] = field(default_factory=dict)
    #: The effort of work that no search has yielded yet.
    effort: float = 0

    def spent(self) -> float:
        effort, self.effort = self.effort, 0
        return effort

    @property
    def has_points_only(self) -> bool:
        return self.points is self.boxes

    @contextmanager
    def budget(self) -> Iterator[Budget]:
        room = self.settings.memory_bytes - 3 * self.boxes.nbytes
        share = _Share(self.deadline, memory=room, held=self._held)
        try:
            yield share
        finally:
            self._held.pop(id(share), None)

    def having(self, labels: Sequence[int]) -> NDArray[np.bool_]:
        """For each box, whether it has one of these labels."""
        flags = np.zeros(len(self.labels.choices), np.bool_)
        flags[labels] = True
        return flags.take(self.label_of)

    def holders(
        self, boxes: Words, rules: Words, budget: Budget, in_part: bool = False
    ) -> Integers:
        """Two rows: a box, and a rule that holds it or, `in_part`, some of it."""
        count = 8 * len(boxes)
        while True:
            pairs = np.empty((2, count), np.int64)
            count = list_holders(
                self.layout.space, boxes, rules, in_part, pairs, self.deadline.flag
            )
            budget.hold(rules.nbytes + count * BYTES_PER_PAIR)
            self.effort += EFFORT_PER_STEP * len(boxes) * rules.size + EFFORT_PER_PAIR * count
            if count <= pairs.shape[1]:
                return pairs[:, :count]

    def allows(self, answer: int) -> NDArray[np.bool_]:
        return self.having(self.labels.allowing[answer])

    def gaps(self, targets: Targets, rules: Words) -> Targets:
        """Some inputs of each target that the rules do not cover in full."""
        layout, budget = self.layout, Budget(self.deadline)
        held = self.holders(targets.boxes, rules, budget)[0]
        targets = targets.at(np.setdiff1d(np.arange(len(targets.rows)), held))
        if self.has_points_only or not len(targets.rows):
            return targets
        places, meeting = self.holders(targets.boxes, rules, budget, in_part=True)
        self.effort += EFFORT_PER_BOX * (len(rules) + len(places))
        starts, near = grouped(places, meeting, len(targets.rows))
        boxes, gaps, rows = list(map(layout.box, rules)), list[Box](), list[int]()
        for at, (box, row) in enumerate(zip(*targets, strict=True)):
            own = [boxes[rule] for rule in near[starts[at] : starts[at + 1]].tolist()]
            gaps += islice(outside(layout.box(box), own, layout.full, self.deadline), GAPS_PER_BOX)
            rows += [row] * (len(gaps) - len(rows))
        return Targets(layout.samples(gaps, self.rng), np.array(rows, np.int64))

    def cheapest(
        self,
        answers: Sequence[int],
        targets: Targets,
        points: Words,
        kept: Kept,
        price: int | None,
        offer: Callable[[Rules], None],
        prove: Callable[[int], None],
    ) -> Work[None]:
        """Covers some targets with primes. Given a `price` for a rule, each condition adds 1 to it.

        Some cheapest cover is made of primes. The search starts from some `points` of the targets,
        and adds those that its solutions leave out.
        """
        with self.budget() as budget:
            groups = []
            for answer in answers:
                allows = self.allows(answer)
                on, off = targets.boxes[allows[targets.rows]], self.boxes[~allows]
                found = yield from primes(self.layout.space, on, off, kept, budget)
                groups.append((found, answer))
            rules = Rules.of(groups)
            prices = np.ones(len(rules.boxes), np.int64)
            if price is not None:
                prices[:] = [price + len(self.layout.box(box)) for box in rules.boxes]
            gaps, seen = list[Words](), set[int]()
            is_complete = self.has_points_only or points is targets.boxes

            def report(search: SparseSearch) -> None:
                prove(search.lower)
                if search.upper not in seen:
                    seen.add(search.upper)
                    chosen = rules.at(search.best)
                    if is_complete or not len(missed := self.gaps(targets, chosen.boxes).boxes):
                        offer(chosen)
                    else:
                        gaps.append(missed)

            while True:
                edges, elements = self.holders(points, rules.boxes, budget)
                incidence = Incidence(edges, elements, prices, np.arange(len(prices)))
                rest = budget.share(1 / 2)
                search = SparseSearch(incidence, self.engine, rest, self.settings, report)
                report(search)
                yield self.spent() + EFFORT_PER_BOX * len(points)
                work = search.work()
                while not gaps and (effort := next(work, None)) is not None:
                    yield effort + self.spent()
                if not gaps:
                    return
                points = np.vstack([points, *gaps])
                gaps.clear()
                seen.clear()
