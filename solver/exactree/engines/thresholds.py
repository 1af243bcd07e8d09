"""Which listings have too many thresholds for their subtables to be listed."""

from exactree_models.listing import Listing

# Two questions among so many leave more subtables than fit in memory, unless the rows are few.
MANY_THRESHOLDS, FEW_ROWS = 2048, 32


def has_many_thresholds(listing: Listing) -> bool:
    thresholds = sum(len(feature.cuts or ()) for feature in listing.features)
    return thresholds >= MANY_THRESHOLDS and len(listing) > FEW_ROWS
