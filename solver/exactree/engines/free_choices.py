"""Two listings that bound one in which several answers will do for some rows."""

from dataclasses import replace

import numpy as np

from exactree.engines.plans import numbered_answers
from exactree_models.listing import Listing


def with_one_answer(listing: Listing) -> Listing:
    """Each row keeps to the answer that does for most rows. A tree for this serves the listing.

    The answers keep their numbers, and a row's label is that of its answer.
    """
    if not listing.has_free_choices:
        return listing
    answers, starts, choices = numbered_answers(listing)
    rows = np.bincount(listing.labels, minlength=len(listing.choices))
    votes = np.bincount(choices, np.repeat(rows, np.diff(starts)))
    kept = [own[votes[own].argmax()] for own in np.split(choices, starts[1:-1])]
    labels = np.array(kept, np.int32)[listing.labels]
    return replace(listing, labels=labels, choices=tuple((answer,) for answer in answers))


def forced_rows(listing: Listing) -> Listing:
    """The rows that have only one answer. What they need, the listing needs."""
    if not listing.has_free_choices:
        return listing
    is_forced = np.array([len(answers) == 1 for answers in listing.choices])
    return listing.subset(np.flatnonzero(is_forced[listing.labels]))
