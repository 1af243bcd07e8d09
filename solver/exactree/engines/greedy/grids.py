"""A listing that has all or most combinations of its features' codes, as an array of labels."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import pack
from exactree_models.features import Feature
from exactree_models.listing import Codes, Listing

ABSENT = -1
# A grid may have this many cells for each row.
CELLS_PER_ROW = 2
SAMPLED_ROWS = 64


class Grid(NamedTuple):
    #: The same rows with a feature for each axis. Its best trees cost what the whole listing's do.
    listing: Listing
    #: Each cell's label, or ABSENT where no row has its codes.
    labels: NDArray[np.int32]

    @property
    def is_full(self) -> bool:
        return self.labels.size == len(self.listing)


def grid_of(listing: Listing) -> Grid | None:
    """None unless rows fill half of the grid, and each of them has one right answer."""
    if listing.has_free_choices or not (axes := _distinct_features(listing)):
        return None
    if len(axes) < len(listing.features):
        features = tuple(listing.features[axis] for axis in axes)
        listing = replace(listing, features=features, codes=listing.codes[:, axes])
    places = np.zeros(len(listing), np.intp)
    for feature, column in zip(listing.features, listing.codes.T, strict=True):
        places = places * feature.size + column
    shape = [feature.size for feature in listing.features]
    labels = np.full(prod(shape), ABSENT, np.int32)
    labels[places] = listing.labels
    return Grid(listing, labels.reshape(shape))


def _distinct_features(listing: Listing) -> list[int]:
    """The cheapest of each set of features that split alike, or none if there are too many.

    A tree can ask it in place of the others, and drop a constant feature, at no cost.
    """
    features, most_cells = listing.features, CELLS_PER_ROW * len(listing)
    if _fewest_cells(listing) > most_cells:
        return []
    varying = [at for at, feature in enumerate(features) if feature.size > 1]
    if len(varying) < 64 and prod(features[at].size for at in varying) == len(listing):
        return varying  # The rows are distinct, so they are every combination.
    cheapest: dict[tuple[bool, bytes], int] = {}
    for at in varying:
        column = np.ascontiguousarray(listing.codes[:, at])
        if column.min() == column.max():
            continue
        key = _splits_key(features[at], column)
        if key not in cheapest or features[at].own_price < features[cheapest[key]].own_price:
            cheapest[key] = at
        if prod(features[kept].size for kept in cheapest.values()) > most_cells:
            return []
    return sorted(cheapest.values())


def _fewest_cells(listing: Listing) -> int:
    """Spares most tables a full pass: features that split a sample in other ways are distinct."""
    sample = listing.codes[:: 1 + len(listing) // SAMPLED_ROWS]
    splits = set(pack((sample != sample[0]).T)[:, 0].tolist()) - {0}
    return 1 << len(splits)  # Each of them has at least two codes.


def _splits_key(feature: Feature, column: Codes) -> tuple[bool, bytes]:
    """Equal for two features only if their questions split the rows in the same ways."""
    if feature.intervals > 2:
        # Thresholds go by the order of the codes, up or down.
        rising = np.where(column < feature.intervals, column.astype(np.int32), -1)
        falling = np.where(rising < 0, -1, feature.intervals - 1 - rising)
        return True, min(rising.tobytes(), falling.tobytes())
    # One question reads it whole, so its codes are renamed in the order in which they first occur.
    first_rows = np.full(feature.size, len(column))
    np.minimum.at(first_rows, column, np.arange(len(column)))
    return False, first_rows.argsort().argsort().astype(np.uint16)[column].tobytes()
