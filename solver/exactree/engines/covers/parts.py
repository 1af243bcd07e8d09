"""The search for the rules of one answer, or of several between which some inputs may choose."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from exactree.engines.covers import greedy
from exactree.engines.covers.jobs import CoverJob, Rules, Targets
from exactree.engines.covers.primes import EFFORT_PER_STEP, Kept
from exactree.engines.hitting_set.incidence import grouped
from exactree.runtime.budget import Budget, Work, turns
from exactree.runtime.kernels import Integers, Words
from exactree.runtime.run import EngineName
from exactree_models.covers import Cover, condition_count

#: The greedy cover is redone until so many rounds in a row gain nothing.
IDLE_ROUNDS = 200
WITNESSES_PER_RULE = 4
#: A sample grows by up to one input for so many that it has.
SAMPLE_GROWTH = 6
#: The effort that a sample's cover gets at first. It is proved best only once it leaves no gap.
FIRST_PATIENCE = 0.03
#: Once it has all the primes, their search gets this many times the effort of each other.
SHARE_WITH_PRIMES = 100


class Part:
    """`best` and the two lower bounds hold at every moment. `seeds` are boxes worth a try."""

    def __init__(
        self, job: CoverJob, answers: Sequence[int], labels: Sequence[int], seeds: Words
    ) -> None:
        self.job, self.answers = job, answers
        rows = np.flatnonzero(job.having(labels))
        self._on, self._points = Targets(job.boxes[rows], rows), Targets(job.points[rows], rows)
        self.best: Cover = []
        self.fewest_conditions = 0
        tried = Rules.of([(seeds, answer) for answer in answers])
        #: The greedy cover as it stands, which holds each box of `on` in one piece.
        self._current, self._private = self._irredundant(self._greedy(tried, self._on)[0])
        self.offer(self._decoded(self._current))
        self._witnesses, self.lower = self._points.at(np.arange(1)), 1

    @property
    def finished(self) -> bool:
        return self.lower >= len(self.best)

    def offer(self, cover: Cover) -> None:
        size = len(cover), condition_count(cover)
        if not self.best or size < (len(self.best), condition_count(self.best)):
            self.best = cover

    def _decoded(self, rules: Rules) -> Cover:
        return list(zip(map(self.job.layout.box, rules.boxes), rules.answers.tolist(), strict=True))

    def _room(self, answer: int) -> greedy.Growth:
        job = self.job
        return greedy.growth(job.layout.space, job.boxes[~job.allows(answer)], job.deadline.flag)

    def _greedy(self, seeds: Rules, targets: Targets) -> tuple[Rules, int]:
        """A cover that grows from some seeds, and how many of its first rules come from those."""
        job, on, made, seeded = self.job, targets.boxes, list[tuple[Words, int]](), 0
        waiting = np.arange(len(on))
        boxes, scratch = np.empty_like(on), np.empty((2, len(on)), np.int64)
        for finishes in (False, True):
            seeded = sum(len(rules) for rules, _ in made)
            for answer in job.rng.permutation(self.answers).tolist():
                own = seeds.boxes[(seeds.answers == answer) & (not finishes)]
                allows = job.allows(answer)[targets.rows[waiting]]
                if (finishes or len(own)) and len(left := waiting[allows]):
                    room = self._room(answer)
                    count, still = greedy.cover(room, on, left, own, finishes, boxes, scratch)
                    job.deadline.check()
                    made.append((boxes[:count].copy(), answer))
                    waiting = np.concatenate([left[:still], waiting[~allows]])
        return Rules.of(made), seeded

    def _widened(self, rules: Rules) -> Rules:
        tallies = np.empty(self.job.layout.space.features, np.int64)
        groups = [(rules.boxes[rules.answers == a], a) for a in set(rules.answers.tolist())]
        for boxes, answer in groups:
            greedy.widen(self._room(answer), boxes, tallies)
        self.job.deadline.check()
        self.job.effort += self._greedy_effort(rules)
        return Rules.of(groups)

    def _irredundant(self, rules: Rules) -> tuple[Rules, list[Integers]]:
        """Widens a greedy cover, and keeps the rules that alone hold some boxes, with those."""
        rules, kept = self._widened(rules), []
        boxes, holders = self.job.holders(self._on.boxes, rules.boxes, Budget(self.job.deadline))
        times, (starts, items) = np.bincount(boxes), grouped(holders, boxes, len(rules.boxes))
        held = np.split(items, starts[1:-1])
        for rule in np.argsort(np.diff(starts), kind="stable").tolist():
            if (times[held[rule]] > 1).all():
                times[held[rule]] -= 1
            else:
                kept.append(rule)
        return rules.at(kept), [held[rule][times[held[rule]] == 1] for rule in kept]

    def _offer_greedy(self, rules: Rules) -> None:
        if len(rules.boxes) < len(self._current.boxes):
            rules, _ = self._irredundant(rules)
            self.offer(self._decoded(rules))
        if len(rules.boxes) <= len(self._current.boxes):
            self._current = rules

    def bound(self) -> None:
        """Finds inputs that need a rule each. They have one answer each, so their counts add up."""
        job, found = self.job, list[int]()
        shares = np.linspace(0, 1, WITNESSES_PER_RULE).tolist()
        tried = [own[int(share * (len(own) - 1))] for share in shares for own in self._private]
        candidates = np.array(list(dict.fromkeys(tried)))
        labels = job.label_of[self._on.rows[candidates]]
        for label in set(labels.tolist()):
            answer, *others = job.labels.choices[label]
            if not others:
                own = candidates[labels == label]
                kept, points = np.empty(len(own), np.intp), self._points.boxes[own]
                count = greedy.keep_independent(self._room(answer), points, kept)
                found += own[kept[:count]].tolist()
        if found:
            self._witnesses, self.lower = self._points.at(np.array(found)), len(found)

    def fewest_rules(self) -> Work[None]:
        exact = [self._with_all_primes(), self._by_samples()]
        if self.job.is_sparse:  # Its primes tend to be too many.
            exact.reverse()
        searches = [*exact, self.reshaping(IDLE_ROUNDS)]
        return turns(lambda: self.finished, self.job.deadline, searches)

    def _shuffled(self) -> Targets:
        return self._on.at(self.job.rng.permutation(len(self._on.rows)))

    def _greedy_effort(self, rules: Rules) -> float:
        return 1e-4 + 8 * EFFORT_PER_STEP * len(rules.boxes) * self.job.boxes.size

    def reshaping(self, idle_rounds: int) -> Work[None]:
        """Grows the rules again in another order, which never takes more of them."""
        idle = 0
        while idle < idle_rounds and not self.finished:
            count = len(self._current.boxes)
            order = self.job.rng.permutation(count) if idle % 2 else np.arange(count)[::-1]
            self._offer_greedy(self._greedy(self._current.at(order), self._shuffled())[0])
            idle = 0 if len(self._current.boxes) < count else idle + 1
            yield self._greedy_effort(self._current) + self.job.spent()

    def _prove(self, lower: int) -> None:
        self.lower = max(self.lower, lower)

    def _with_all_primes(self) -> Iterator[float]:
        job, share = self.job, 1

        def offer(rules: Rules) -> None:
            if len(rules.boxes) < len(self.best):
                self.offer(self._decoded(self._widened(rules) if job.is_sparse else rules))

        def prove(lower: int) -> None:
            nonlocal share
            share = SHARE_WITH_PRIMES
            self._prove(lower)

        kept, points = Kept.TIGHT if job.is_sparse else Kept.ALL, self._points.boxes
        for effort in job.cheapest(self.answers, self._on, points, kept, None, offer, prove):
            yield effort / share

    def _by_samples(self) -> Iterator[float]:
        """What some inputs need is a bound, and they have far fewer primes than all the inputs."""
        job, sample, patience = self.job, self._witnesses, FIRST_PATIENCE
        while True:
            found, left = list[Rules](), patience
            work = job.cheapest(
                self.answers, sample, sample.boxes, Kept.TIGHT, None, found.append, self._prove
            )
            with closing(work):
                for effort in work:
                    yield effort
                    if found and (left := left - effort) < 0:
                        break
            rules, seeded = self._greedy(found[-1], sample.plus(self._shuffled()))
            self._offer_greedy(rules)
            rules = self._widened(rules.at(slice(seeded)))
            gaps = job.gaps(self._on, rules.boxes)
            if not len(gaps.rows):
                self.offer(self._decoded(rules))
            patience *= 1.05 if len(gaps.rows) else 8
            order = job.rng.permutation(len(gaps.rows))
            sample = sample.plus(gaps.at(order[: 1 + len(sample.rows) // SAMPLE_GROWTH]))
            yield self._greedy_effort(rules) + job.spent()

    def shortest(self, engine: EngineName) -> Iterator[float]:
        """Looks for the fewest conditions, once the number of rules is proved."""
        # At this price, one more rule costs more than all the conditions that it could save.
        price = condition_count(self.best) + 1
        job = replace(self.job, engine=engine)

        def offer(rules: Rules) -> None:
            self.offer(self._decoded(rules))

        def prove(lower: int) -> None:
            self.fewest_conditions = max(self.fewest_conditions, lower - price * len(self.best))

        def is_done() -> bool:
            return self.fewest_conditions >= condition_count(self.best)

        kept, points = Kept.USEFUL if job.is_sparse else Kept.ALL, self._points.boxes
        work = job.cheapest(self.answers, self._on, points, kept, price, offer, prove)
        return turns(is_done, job.deadline, [work])
