"""The minimal entries of a table, found without ever holding its pairs of rows."""

import numpy as np

from exactree.engines.reducts import pairs as pairing
from exactree.engines.reducts import scans as scanning
from exactree.engines.reducts.evidence import Evidence, room_for, sizes
from exactree.engines.reducts.objects import as_set
from exactree.engines.reducts.pairs import Clusters
from exactree.engines.reducts.scans import NONE, Entries, Rows
from exactree.runtime.bitsets import pack
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.kernels import Integers, Words
from exactree.runtime.run import Settings
from exactree_models.reducts import members

# The stream is filtered against this many of the smallest entries. The rest wait for a merge.
SIEVE = 1024
# Merging holds about this many copies of each entry and its pair.
COPIES = 7


def minimal_places(entries: Words, deadline: Deadline) -> Integers:
    """Where the distinct entries stand that hold no other, the smallest first."""
    (words, count), lengths = entries.shape, sizes(entries)
    order = np.lexsort(entries) if words > 1 else entries[0].argsort()
    ordered, is_new = entries.take(order, axis=1), np.ones(count, np.bool_)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    deadline.check()
    order = np.minimum.reduceat(order, np.flatnonzero(is_new))
    order = order[lengths[order].astype(np.min_scalar_type(64 * words)).argsort(kind="stable")]
    bounds = np.flatnonzero(np.diff(lengths[order], prepend=NONE, append=NONE))
    lines = np.vstack([entries.take(order, axis=1), np.arange(len(order))])
    scratch = np.empty((min(count, 64 * words) + 2, 5), np.int64), np.empty(words, np.int64)
    length = pairing.keep_minimal(lines, bounds, *scratch, deadline.flag)
    deadline.check()
    places: Integers = order[np.sort(lines[-1, :length])]
    return places


def simplified_entries(evidence: Evidence, settings: Settings) -> Entries:
    """The minimal entries, the smallest first.

    They are cut down to the allowed attributes, which must suffice. Entries that an included
    attribute meets are left out. The more evidence there is, the more pairs are skipped.
    """
    objects, deadline = evidence.objects, evidence.deadline
    rows, tree = _clustered(evidence)
    included = np.array(list(members(evidence.reduction.included)), np.int64)
    singles = pack(included[:, None] == np.arange(objects.width)).T
    kept = _merged(
        Entries(singles, np.full((2, len(included)), NONE)),
        Entries(evidence.entries, evidence.pairs),
        deadline,
    )
    most = settings.memory_bytes // (8 * COPIES * (objects.words + 2))
    # Each split adds at most two waiting pairs, and takes one of two nodes a level down.
    pending = np.empty((4 * min(len(objects), objects.width * rows.planes.shape[1]) + 4, 2), int)
    pending[0], waiting = 0, 1
    entry = np.empty(objects.words, np.int64)
    growth = 1
    while waiting:
        length = kept.words.shape[1]
        room = min(growth * length, most - length)
        if room < length // 8:
            deadline.stop(Stop.MEMORY_LIMIT)
        deadline.check()
        found = room_for(room + 2 * pairing.LEAF**2, objects.words)
        sieve = kept.words[:, :SIEVE].copy()
        waiting, count = pairing.sift(
            rows, tree, pending, waiting, sieve, found, entry, deadline.flag
        )
        deadline.check()
        new = Entries(found.words[:, :count], found.pairs[:, :count])
        kept = _merged(kept, new, deadline)
        # Merging often sharpens the sieve, but is wasted once most new entries are here to stay.
        if kept.words.shape[1] >= SIEVE:
            growth = 32 if kept.words.shape[1] - length > count // 2 else 4
    return _taken(kept, np.flatnonzero(~(kept.words & _union(singles)[:, None]).any(axis=0)))


def _union(entries: Words) -> Words:
    union: Words = np.bitwise_or.reduce(entries, axis=1)
    return union


def _taken(entries: Entries, places: Integers) -> Entries:
    return Entries(entries.words.take(places, axis=1), entries.pairs.take(places, axis=1))


def _merged(old: Entries, new: Entries, deadline: Deadline) -> Entries:
    both = Entries(np.hstack([old.words, new.words]), np.hstack([old.pairs, new.pairs]))
    return _taken(both, minimal_places(both.words, deadline))


def _clustered(evidence: Evidence) -> tuple[Rows, Clusters]:
    """The attributes of the smallest entries split first, so that subtrees differ on them."""
    objects = evidence.objects
    scores, singles = np.empty(objects.width), np.zeros(objects.words, np.int64)
    nothing = objects.as_words(0)
    scanning.score_attributes(evidence.known.words, evidence.count, nothing, scores, singles)
    scores[list(members(evidence.reduction.included | as_set(singles)))] = np.inf
    planes, labels, numbers = objects.rows
    allowed = objects.as_words(evidence.reduction.allowed)
    rows = Rows(planes & allowed[:, None, None], labels.copy(), numbers.copy())
    nodes = 2 * len(objects)
    tree = Clusters(
        *np.empty((4, nodes), np.int64), *np.empty((2, nodes, *planes.shape[:2]), np.int64)
    )
    pairing.cluster(rows, np.argsort(-scores, kind="stable"), tree, evidence.deadline.flag)
    evidence.deadline.check()
    return rows, tree
