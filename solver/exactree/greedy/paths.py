"""Algorithm U on one input, with no tree built."""

from collections.abc import Callable
from heapq import heapify, heappop, heapreplace
from itertools import accumulate
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Question
from exactree_models.listing import Listing
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.values import Answer


class GammaPath:
    """U with γ_W for whole-feature questions, in time about linear in the size of W.

    An equation's gain is what it takes off γ_W: 1 for each member that it meets, and all unmet
    conditions of each member that it breaks. So the gain of f = v is `unmet[f] - spared[f, v]`.
    Gains never grow, and a heap of old gains needs only its top brought up to date.
    """

    def __init__(self, system: RuleSystem) -> None:
        self.system = system = system.by_members()
        count = len(system.features)
        # One list of tallies holds `unmet` for each feature, then `spared` for each code.
        self._starts = list(accumulate([f.size for f in system.features], initial=count))
        self._tallies = [0] * self._starts[-1]
        self._members_with: list[list[tuple[int, int]]] = [[] for _ in range(count)]
        self._places: list[tuple[list[int], list[int]]] = []
        self._lengths = [len(box) if all(box.values()) else -1 for box in system.masks]
        for member, (box, length) in enumerate(zip(system.masks, self._lengths, strict=True)):
            codes = [self._starts[f] + code for f, mask in box.items() for code in codes_in(mask)]
            self._places.append((list(box), codes))
            if length > 0:
                for feature, mask in box.items():
                    self._members_with[feature].append((member, mask))
                    self._tallies[feature] += length
                for place in codes:
                    self._tallies[place] += length - 1

    def walk(self, read: Callable[[str], object]) -> Answer:
        features, starts = self.system.features, self._starts
        tallies, unmet = self._tallies.copy(), self._lengths.copy()

        def loss(at: int) -> int:
            """The feature's least gain, negated for the heap."""
            return max(tallies[starts[at] : starts[at + 1]]) - tallies[at]

        heap = [(loss(at), at) for at in range(len(features))]
        heapify(heap)
        while heap and heap[0][0]:
            old, at = heap[0]
            if (new := loss(at)) != old:
                heapreplace(heap, (new, at))
                continue
            heappop(heap)
            code = features[at].code(read(features[at].name))
            for member, mask in self._members_with[at]:
                if (left := unmet[member]) > 0:
                    if mask >> code & 1:
                        unmet[member], lost, spared = left - 1, 1, 1
                    else:
                        unmet[member], lost, spared = -1, left, left - 1
                    if left > 1:
                        own, codes = self._places[member]
                        for place in own:
                            tallies[place] -= lost
                        for place in codes:
                            tallies[place] -= spared
        return self.system.named(member for member, left in enumerate(unmet) if not left)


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
        labels, axes = listing.labels, [np.arange(feature.size) for feature in features]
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
        return listing.choices[labels[0]][0]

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
