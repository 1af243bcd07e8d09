"""The search for the fewest rules of one problem: its stages, and its two bounds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree.engines.covers.jobs import CoverJob
from exactree.engines.covers.layout import BoxLayout
from exactree.engines.covers.parts import Part
from exactree.engines.covers.regions import Splitter
from exactree.engines.covers.unlisted import BYTES_PER_CONDITION, UnlistedCover
from exactree.runtime.budget import Budget, OutOfEffort, OutOfRoom, Work, completed, turns
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.kernels import Words
from exactree.runtime.run import EngineName, Settings
from exactree_models.covers import Cover, Labels, condition_count
from exactree_models.features import Feature
from exactree_models.listing import Listing
from exactree_models.rules import Box, RuleSystem

MOST_REGIONS = 2**18
#: The effort of `shorten_briefly`, and the rounds without a gain that end `polish`.
BRIEF_EFFORT, BRIEF_ROUNDS = 0.1, 4


class CoverRun:
    """`best` and the bounds hold at every moment. Call one `start`, and then what is wanted."""

    def __init__(
        self,
        features: Sequence[Feature],
        labels: Labels,
        equations: bool,
        engine: EngineName,
        deadline: Deadline,
        settings: Settings,
    ) -> None:
        self._layout, self._labels = BoxLayout(features, equations), labels
        self._engine, self._deadline, self._settings = engine, deadline, settings
        self._budget = Budget(deadline, memory=settings.memory_bytes)
        self._rng = np.random.default_rng(settings.seed)
        self._parts: list[Part] = []
        self._has_all_parts = False
        self._unlisted: UnlistedCover | None = None
        #: What `start_on_system` has begun and not finished.
        self._searches: list[Work[None]] = []
        self._limit = Stop.MEMORY_LIMIT

    @property
    def best(self) -> Cover | None:
        if self._has_all_parts:
            return [rule for part in self._parts for rule in part.best]
        return self._unlisted.best if self._unlisted else None

    @property
    def lower(self) -> int:
        # No rule serves two parts.
        return max(sum(p.lower for p in self._parts), self._unlisted.lower if self._unlisted else 0)

    @property
    def fewest_conditions(self) -> int:
        """No cover with the fewest rules has fewer."""
        return sum(part.fewest_conditions for part in self._parts)

    @property
    def finished(self) -> bool:
        return (best := self.best) is not None and len(best) <= self.lower

    def start_on_listing(self, listing: Listing, seeds: Sequence[Box]) -> None:
        """Finds a first cover."""
        self._budget.hold(4 * 8 * self._layout.width * len(listing))
        present, inverse = np.unique(listing.labels, return_inverse=True)
        labels = np.array([self._labels.of(listing.choices[label]) for label in present.tolist()])
        points = self._layout.points(listing.codes)
        is_sparse = 2 * len(listing) < prod(feature.size for feature in listing.features)
        self._make_parts(points, points, labels[inverse], is_sparse, seeds)

    def start_on_system(self, system: RuleSystem) -> None:
        """Finds a first cover without listing the inputs."""
        splitters = [Splitter(system, self._layout, self._labels, self._deadline) for _ in range(2)]
        self._unlisted = UnlistedCover(splitters[0], self._budget.share(1 / 2))
        self._searches = [self._splitting(splitters[1]), self._unlisted.work()]
        self._take_turns(lambda: self.best is not None)

    def _take_turns(self, is_done: Callable[[], bool]) -> None:
        self._complete(turns(is_done, self._deadline, self._searches))

    def _complete(self, work: Work[None]) -> None:
        try:
            completed(work)
        except OutOfRoom:
            raise OutOfRoom(self._limit) from None

    def _splitting(self, splitter: Splitter) -> Work[None]:
        boxes, labels, size = list[Box](), list[int](), 0
        for box, label in splitter.regions({}):
            boxes.append(box)
            labels.append(label)
            size += (5 + len(box)) * BYTES_PER_CONDITION + 8 * 8 * self._layout.width
            self._budget.hold(2 * size)
            if len(boxes) > MOST_REGIONS:
                self._limit = Stop.SIZE_LIMIT
                return
            yield splitter.spent()
        rows, points = self._layout.rows(boxes), self._layout.samples(boxes, self._rng)
        self._make_parts(rows, points, np.array(labels), False, splitter.system.masks)

    def _make_parts(
        self,
        boxes: Words,
        points: Words,
        label_of: NDArray[np.integer],
        is_sparse: bool,
        seeds: Sequence[Box],
    ) -> None:
        job = CoverJob(
            self._layout,
            self._labels,
            boxes,
            label_of,
            points,
            is_sparse,
            self._engine,
            self._deadline,
            self._settings,
            self._rng,
        )
        seed_rows = self._layout.rows(sorted((b for b in seeds if all(b.values())), key=len))
        known = self.best or []
        for answers, labels in _linked(self._labels):
            self._parts.append(part := Part(job, sorted(answers), labels, seed_rows))
            if own := [rule for rule in known if rule[1] in answers]:
                part.offer(own)
        self._has_all_parts = True

    def _bound(self) -> None:
        for part in self._parts:
            if not part.finished:
                part.bound()

    def polish(self) -> None:
        """Takes the place of `minimize` where nothing is to be proved."""
        if not self._has_all_parts:
            completed(self._searches[-1])
        self._bound()
        for part in self._parts:
            completed(part.reshaping(BRIEF_ROUNDS))

    def minimize(self) -> None:
        """Works until the fewest rules are proved."""
        self._take_turns(lambda: self.finished or self._has_all_parts)
        if not self.finished:
            self._bound()
            self._searches = [part.fewest_rules() for part in self._parts if not part.finished]
            self._take_turns(lambda: self.finished)

    def shorten(self) -> None:
        """After `minimize`, works until the fewest conditions are proved too."""
        self._complete(self._shortening(self._engine))

    def shorten_briefly(self) -> None:
        """As `shorten`, but with little effort and no solver to load."""
        with suppress(OutOfRoom, OutOfEffort):
            budget = Budget(self._deadline, BRIEF_EFFORT)
            for effort in self._shortening(EngineName.SEARCH):
                budget.spend(effort)

    def _shortening(self, engine: EngineName) -> Work[None]:
        def is_done() -> bool:
            return self.fewest_conditions >= condition_count(self.best or [])

        yield from turns(lambda: self._has_all_parts, self._deadline, self._searches)
        yield from turns(is_done, self._deadline, [part.shortest(engine) for part in self._parts])


def _linked(labels: Labels) -> Iterator[tuple[set[int], list[int]]]:
    """The answers in groups that no input can choose between, each with the labels that need it."""
    needing = defaultdict(list)
    for label in filter(labels.needs_rule, range(len(labels.choices))):
        for answer in labels.choices[label]:
            needing[answer].append(label)
    while needing:
        answers, own, waiting = set[int](), set[int](), [next(iter(needing))]
        while waiting:
            answers.add(answer := waiting.pop())
            for label in set(needing.pop(answer, ())) - own:
                own.add(label)
                waiting += labels.choices[label]
        yield answers, sorted(own)
