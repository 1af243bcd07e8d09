"""Greedy strategies that follow one input through a listing, with no tree built."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import NDArray

from exactree.engines.greedy.heuristics import unlike_pairs
from exactree_models.bitmasks import members
from exactree_models.errors import InputError
from exactree_models.features import Question
from exactree_models.listing import Listing
from exactree_models.values import Answer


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
            kept = np.isin(axes[at], members(mask))
            labels, axes[at] = _along(labels, axes, at)[:, kept].ravel(), axes[at][kept]
        return listing.choices[int(labels[0])][0]

    def _options(
        self, labels: NDArray[np.intp], axes: list[NDArray[np.intp]], at: int
    ) -> list[tuple[int, Question]]:
        """Each question on a feature, with the pairs that its worst branch leaves."""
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
            return [(int(unlike_pairs(counts).max()), Question(at))]
        present = int((codes < feature.intervals).sum())
        low = counts[:present].cumsum(axis=0)
        worst = np.maximum(unlike_pairs(low[:-1]), unlike_pairs(low[-1] - low[:-1]))
        worst = np.maximum(worst, unlike_pairs(counts[present:]).sum())
        cuts = np.flatnonzero(changes[: present - 1]).tolist() or [0]
        return [(int(worst[cut]), Question(at, int(codes[cut]))) for cut in cuts]


def _along(
    labels: NDArray[np.integer], axes: list[NDArray[np.intp]], at: int
) -> NDArray[np.integer]:
    return labels.reshape(prod(map(len, axes[:at])), len(axes[at]), -1)
