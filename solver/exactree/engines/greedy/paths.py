"""Greedy strategies that follow one input, with no tree built."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from heapq import heappop, heapreplace
from itertools import accumulate
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree_models.errors import InputError
from exactree_models.features import Question
from exactree_models.listing import Listing
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.tasks import Task
from exactree_models.values import Answer

# A tally holds two sums, so that one subtraction updates both: `spared` above these bits, and
# `unmet` within them.
UNMET_BITS = 30
UNMET = (1 << UNMET_BITS) - 1


class GammaPath:
    """U with γ_W for whole-feature questions, in time about linear in the size of W.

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
        self._lengths = lengths = [len(box) if all(box.values()) else -1 for box in system.masks]
        #: For each feature, the members that allow each mask of its codes.
        self._members: list[dict[int, list[int]]] = [defaultdict(list) for _ in system.features]
        #: For each member, the tallies with its `unmet`, and any others with its `spared`.
        self._places: list[tuple[int, ...]] = []
        self._further: dict[int, list[int]] = defaultdict(list)
        for member, box in enumerate(system.masks):
            places = []
            for feature, mask in box.items() if lengths[member] > 0 else ():
                self._members[feature][mask].append(member)
                places.append(starts[feature] + mask.bit_length() - 1)
            self._places.append(tuple(places))
        self._tallies = [0] * starts[-1]
        for start, conditions in zip(starts, self._members, strict=False):
            for mask, members in conditions.items():
                unmet = sum(map(lengths.__getitem__, members))
                *others, last = [start + code for code in codes_in(mask)]
                self._tallies[last] += unmet
                for place in (*others, last):
                    self._tallies[place] += unmet - len(members) << UNMET_BITS
                for member in members if others else ():
                    self._further[member] += others

    def walk(self, read: Callable[[str], object], known: Mapping[int, int] = {}) -> Answer:
        """`known` has the codes of features that were read before, by their indices."""
        system, starts = self.system, self._starts
        tallies, unmet = self._tallies.copy(), self._lengths.copy()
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
        for mask, members in self._members[at].items():
            is_met = mask >> code & 1
            for member in members:
                if (left := unmet[member]) > 0:
                    unmet[member] = left - 1 if is_met else -1
                    spared = (1 if is_met else left - 1) << UNMET_BITS
                    both = spared + (1 if is_met else left)
                    for place in places[member] if left > 1 else ():
                        tallies[place] -= both
                    for place in further.get(member, ()) if further else ():
                        tallies[place] -= spared


class RowPath:
    """For a table with no tree yet: reads the feature whose commonest value keeps fewest rows."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing

    def walk(self, read: Callable[[str], object]) -> Answer:
        listing, rows = self.listing, np.arange(len(self.listing))
        while not (answers := listing.common_answers(rows)):
            columns = listing.codes[rows].T
            at = int(np.argmin([np.bincount(column).max() for column in columns]))
            feature = listing.features[at]
            if not len(rows := rows[columns[at] == feature.code(read(feature.name))]):
                raise InputError(f"no row of the table is like the input, given its {feature.name}")
        return answers[0]


class PairPath:
    """U with the pair measure, on a rule system's expansion.

    That measure can prefer a question that does not bear on the answer, since it too thins the
    pairs. With `thrifty`, such questions are left out.
    """

    def __init__(self, listing: Listing, *, thrifty: bool) -> None:
        self.listing, self.thrifty = listing, thrifty

    def walk(self, read: Callable[[str], object]) -> Answer:
        listing, features = self.listing, self.listing.features
        # `labels` is the grid of the inputs that are left, flat, with these codes along its axes.
        labels: NDArray[np.integer] = listing.labels
        axes = [np.arange(feature.size) for feature in features]
        given: dict[int, int] = {}
        while (labels != labels[0]).any():
            compact = np.unique(labels, return_inverse=True)[1]
            options = (o for at in range(len(axes)) for o in self._options(compact, axes, at))
            _, (at, cut) = min(options, key=lambda option: option[0])
            feature = features[at]
            if at not in given:
                given[at] = feature.code(read(feature.name))
            mask = next(m for m in map(feature.mask, feature.tests(cut)) if m >> given[at] & 1)
            kept = np.isin(axes[at], codes_in(mask))
            labels, axes[at] = _along(labels, axes, at)[:, kept].ravel(), axes[at][kept]
        return listing.choices[int(labels[0])][0]

    def _options(
        self, labels: NDArray[np.intp], axes: list[NDArray[np.intp]], at: int
    ) -> list[tuple[int, Question]]:
        """Each question on a feature, with twice the pairs that its worst branch leaves."""
        feature, codes = self.listing.features[at], axes[at]
        grid = _along(labels, axes, at)
        changes = (grid[:, 1:] != grid[:, :-1]).any(axis=(0, 2)) | (not self.thrifty)
        if not changes.any():
            return []
        kinds = labels.max() + 1
        counts = np.array(
            [np.bincount(grid[:, c].ravel(), minlength=kinds) for c in range(len(codes))]
        )
        if not feature.is_number:
            return [(int(_pairs(counts).max()), Question(at))]
        present = int((codes < feature.intervals).sum())
        low = counts[:present].cumsum(axis=0)
        worst = np.maximum(_pairs(low[:-1]), _pairs(low[-1] - low[:-1]))
        worst = np.maximum(worst, _pairs(counts[present:]).sum())
        cuts = np.flatnonzero(changes[: present - 1]).tolist() or [0]
        return [(int(worst[cut]), Question(at, int(codes[cut]))) for cut in cuts]


def _along(
    labels: NDArray[np.integer], axes: list[NDArray[np.intp]], at: int
) -> NDArray[np.integer]:
    return labels.reshape(prod(map(len, axes[:at])), len(axes[at]), -1)


def _pairs(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    pairs: NDArray[np.intp] = counts.sum(axis=1) ** 2 - (counts**2).sum(axis=1)
    return pairs
