"""The search for the rules of one answer, or of several between which some inputs may choose."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.covers import greedy
from exactree.engines.covers.boxes import list_holders
from exactree.engines.covers.layout import Layout
from exactree.engines.covers.primes import EFFORT_PER_STEP, Kept, primes
from exactree.engines.covers.regions import outside
from exactree.engines.hitting_set.incidence import Incidence, grouped
from exactree.engines.hitting_set.sparse import SparseSearch
from exactree.runtime.budget import Budget, turns
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words
from exactree.runtime.run import EngineName, Settings
from exactree_models.covers import Cover, Labels, condition_count
from exactree_models.rules import Box

BYTES_PER_PAIR = 120
#: The greedy cover is redone until so many rounds in a row gain nothing.
IDLE_ROUNDS = 200
GAPS_PER_BOX = 4
WITNESSES_PER_RULE = 4
#: A sample grows by up to one row for so many that it has.
SAMPLE_GROWTH = 6


@dataclass
class _Share(Budget):
    """The searches of a job hold their memory together."""

    held: dict[int, float] = field(default_factory=dict)

    def hold(self, size: float) -> None:
        self.held[id(self)] = size
        super().hold(sum(self.held.values()))


@dataclass
class Job:
    """The labelled boxes that are to be covered, and what all parts share."""

    layout: Layout
    labels: Labels
    boxes: Words
    label_of: NDArray[np.integer]
    #: One input of each box. It is `boxes` itself where those are single inputs.
    corners: Words
    #: Whether most inputs are in no box, and so are free.
    is_sparse: bool
    engine: EngineName
    deadline: Deadline
    settings: Settings
    _held: dict[int, float] = field(default_factory=dict)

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
            if count <= pairs.shape[1]:
                return pairs[:, :count]


class Rules(NamedTuple):
    boxes: Words
    answers: Integers

    def at(self, places: Sequence[int] | NDArray[np.integer]) -> "Rules":
        return Rules(self.boxes[places], self.answers[places])


def _joined(groups: Sequence[tuple[Words, int]]) -> Rules:
    answers = np.repeat([answer for _, answer in groups], [len(boxes) for boxes, _ in groups])
    return Rules(np.vstack([boxes for boxes, _ in groups]), answers)


class Part:
    """`best` and the two lower bounds hold at every moment. `seeds` are boxes worth a try."""

    def __init__(
        self, job: Job, answers: Sequence[int], labels: Sequence[int], seeds: Words
    ) -> None:
        self.job, self.answers, self._rng = job, answers, np.random.default_rng(job.settings.seed)
        self._rows = np.flatnonzero(job.having(labels))
        self._on = job.boxes[self._rows]
        self.best: Cover = []
        self.lower, self.fewest_conditions = 1, 0
        self._current, _ = self._greedy(_joined([(seeds, answer) for answer in answers]))
        self._offer_greedy(self._current)
        self._sample = self._independent() if len(self.best) > 1 else np.zeros(1, np.int64)
        self.lower = max(self.lower, len(self._sample))

    @property
    def finished(self) -> bool:
        return self.lower >= len(self.best)

    def _allows(self, answer: int) -> NDArray[np.bool_]:
        return self.job.having(self.job.labels.allowing[answer])

    def _room(self, answer: int) -> greedy.Growth:
        job = self.job
        return greedy.growth(job.layout.space, job.boxes[~self._allows(answer)], job.deadline.flag)

    def _greedy(self, seeds: Rules, shuffles: bool = False) -> tuple[Rules, Integers]:
        """A cover that grows from some seeds, and the boxes that those alone did not cover."""
        on, made = self._on, []
        waiting = missed = self._rng.permutation(len(on)) if shuffles else np.arange(len(on))
        boxes, scratch = np.empty_like(on), np.empty((2, len(on)), np.int64)
        for finishes in (False, True):
            missed = waiting
            for answer in self._rng.permutation(self.answers).tolist():
                own = seeds.boxes[(seeds.answers == answer) & (not finishes)]
                allows = self._allows(answer)[self._rows[waiting]]
                if (finishes or len(own)) and len(left := waiting[allows]):
                    room = self._room(answer)
                    count, still = greedy.cover(room, on, left, own, finishes, boxes, scratch)
                    self.job.deadline.check()
                    made.append((boxes[:count].copy(), answer))
                    waiting = np.concatenate([left[:still], waiting[~allows]])
        return _joined(made), missed

    def _widened(self, rules: Rules) -> Rules:
        tallies = np.empty(self.job.layout.space.features, np.int64)
        groups = [(rules.boxes[rules.answers == a], a) for a in np.unique(rules.answers).tolist()]
        for boxes, answer in groups:
            greedy.widen(self._room(answer), boxes, tallies)
        self.job.deadline.check()
        return _joined(groups)

    def _offer_greedy(self, rules: Rules) -> None:
        """Drops the rules whose boxes all lie in others."""
        if self.best and len(rules.boxes) >= len(self.best):
            return
        rules, kept = self._widened(rules), []
        boxes, holders = self.job.holders(self._on, rules.boxes, Budget(self.job.deadline))
        times, (starts, held) = np.bincount(boxes), grouped(holders, boxes, len(rules.boxes))
        for rule in np.argsort(np.diff(starts), kind="stable").tolist():
            if times[own := held[starts[rule] : starts[rule + 1]]].min() > 1:
                times[own] -= 1
            else:
                kept.append(rule)
        self._current = rules.at(kept)
        #: The boxes that lie in one rule alone, those of the smallest rules first.
        self._private = [
            own[times[own] == 1] for own in (held[starts[r] : starts[r + 1]] for r in kept)
        ]
        self.offer(self._decoded(self._current))

    def _decoded(self, rules: Rules) -> Cover:
        return list(zip(map(self.job.layout.box, rules.boxes), rules.answers.tolist(), strict=True))

    def offer(self, cover: Cover) -> None:
        size = len(cover), condition_count(cover)
        if not self.best or size < (len(self.best), condition_count(self.best)):
            self.best = cover

    def _independent(self) -> Integers:
        """Boxes whose corners need a rule each. Each has one answer, so their counts add up."""
        job, found = self.job, []
        shares = np.linspace(0, 1, WITNESSES_PER_RULE).tolist()
        tried = [own[int(share * (len(own) - 1))] for share in shares for own in self._private]
        candidates = np.array(list(dict.fromkeys(tried)))
        labels = job.label_of[self._rows[candidates]]
        for label in np.unique(labels).tolist():
            answer, *others = job.labels.choices[label]
            if not others:
                own = candidates[labels == label]
                kept, points = np.empty(len(own), np.intp), job.corners[self._rows[own]]
                count = greedy.keep_independent(self._room(answer), points, kept)
                found += own[kept[:count]].tolist()
        return np.array(found or [0])

    def fewest_rules(self) -> Iterator[float]:
        searches = [self._exactly(), self._reshaping()]
        if self.job.is_sparse:
            searches.insert(0, self._by_samples())
        return turns(lambda: self.finished, self.job.deadline, searches)

    def _greedy_effort(self, rules: Rules) -> float:
        return 1e-4 + 8 * EFFORT_PER_STEP * len(rules.boxes) * self.job.boxes.size

    def _reshaping(self) -> Iterator[float]:
        """Grows the rules again in another order, which never takes more of them."""
        idle = 0
        while idle < IDLE_ROUNDS:
            before, count = len(self.best), len(self._current.boxes)
            order = self._rng.permutation(count) if idle % 2 else np.arange(count)[::-1]
            self._current, _ = self._greedy(self._current.at(order), shuffles=True)
            self._offer_greedy(self._current)
            idle = 0 if len(self.best) < before else idle + 1
            yield self._greedy_effort(self._current)

    def _prove(self, lower: int) -> None:
        self.lower = max(self.lower, lower)

    def _exactly(self) -> Iterator[float]:
        def offer(rules: Rules) -> None:
            if len(rules.boxes) < len(self.best):
                self.offer(self._decoded(self._widened(rules)))

        kept = Kept.TIGHT if self.job.is_sparse else Kept.ALL
        return self._cheapest(self._rows, kept, None, offer, self._prove)

    def _by_samples(self) -> Iterator[float]:
        """What some rows need is a bound, and they have far fewer primes than all the rows."""
        while True:
            found: list[Rules] = []
            rows = self._rows[self._sample]
            yield from self._cheapest(rows, Kept.TIGHT, None, found.append, self._prove)
            rules, missed = self._greedy(found[-1], shuffles=True)
            self._offer_greedy(rules)
            self._sample = np.append(self._sample, missed[: 1 + len(rows) // SAMPLE_GROWTH])
            yield self._greedy_effort(rules)

    def shortest(self) -> Iterator[float]:
        """Looks for the fewest conditions, once the number of rules is proved."""
        # At this price, one more rule costs more than all the conditions that it could save.
        price = condition_count(self.best) + 1

        def prove(lower: int) -> None:
            self.fewest_conditions = max(self.fewest_conditions, lower - price * len(self.best))

        kept = Kept.USEFUL if self.job.is_sparse else Kept.ALL
        work = self._cheapest(
            self._rows, kept, price, lambda r: self.offer(self._decoded(r)), prove
        )
        is_done = lambda: self.fewest_conditions >= condition_count(self.best)  # noqa: E731
        return turns(is_done, self.job.deadline, [work])

    def _cheapest(
        self,
        rows: Integers,
        kept: Kept,
        price: int | None,
        offer: Callable[[Rules], None],
        prove: Callable[[int], None],
    ) -> Iterator[float]:
        """Covers some boxes with primes. Given a `price` for a rule, each condition adds 1 to it.

        Some cheapest cover is made of primes. The inputs to cover are at first the boxes' corners,
        and then also those that a solution has left out.
        """
        job, on, points = self.job, self.job.boxes[rows], self.job.corners[rows]
        with job.budget() as budget:
            groups = []
            for answer in self.answers:
                allows = self._allows(answer)
                own, off = on[allows[rows]], job.boxes[~allows]
                groups.append(
                    ((yield from primes(job.layout.space, own, off, kept, budget)), answer)
                )
            rules = _joined(groups)
            prices = np.ones(len(rules.boxes), np.int64)
            if price is not None:
                prices[:] = [price + len(job.layout.box(box)) for box in rules.boxes]
            gaps, seen = list[Words](), set[int]()

            def report(search: SparseSearch) -> None:
                prove(search.lower)
                if search.upper not in seen:
                    seen.add(search.upper)
                    chosen = rules.at(search.best)
                    if len(missed := self._missed(on, chosen.boxes)):
                        gaps.append(missed)
                    else:
                        offer(chosen)

            while True:
                edges, elements = job.holders(points, rules.boxes, budget)
                incidence = Incidence(edges, elements, prices, np.arange(len(prices)))
                rest = budget.share(1 / 2)
                search = SparseSearch(incidence, job.engine, rest, job.settings, report)
                report(search)
                yield EFFORT_PER_STEP * (len(points) * rules.boxes.size + 200 * len(edges)) + 1e-3
                for effort in () if gaps else search.work():
                    yield effort
                    if gaps:
                        break
                if not gaps:
                    return
                points = np.vstack([points, *gaps])
                gaps.clear()
                seen.clear()

    def _missed(self, on: Words, rules: Words) -> Words:
        """Some inputs that lie in `on` and in no rule, given that its corners lie in one."""
        job, layout, budget = self.job, self.job.layout, Budget(self.job.deadline)
        if job.corners is job.boxes:
            return on[:0]
        split = np.delete(on, job.holders(on, rules, budget)[0], axis=0)
        places, meeting = job.holders(split, rules, budget, in_part=True)
        starts, near = grouped(places, meeting, len(split))
        boxes, gaps = list(map(layout.box, rules)), list[Box]()
        for at, row in enumerate(split):
            own = [boxes[rule] for rule in near[starts[at] : starts[at + 1]].tolist()]
            gaps += islice(outside(layout.box(row), own, layout.full, job.deadline), GAPS_PER_BOX)
        return layout.corners(gaps)
