"""The minimal entries of a table, found without ever holding its pairs of rows."""

import numpy as np
from numpy.typing import NDArray

from exactree.engines.hitting_set.greedy import score_elements
from exactree.engines.reducts.objects import Objects
from exactree.engines.reducts.packed_rows import PackedRows
from exactree.engines.reducts.pairs import LEAF, Clusters, cluster, keep_minimal, sift
from exactree.engines.reducts.scans import NONE, Entries
from exactree.runtime.bitsets import as_word_rows, pack, sizes, unpack
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words
from exactree_models.bitmasks import members
from exactree_models.elements import Elements

# The stream is filtered against this many of the smallest entries. The rest wait for a merge.
SIEVE = 1024
# Merging holds about this many copies of each entry and its pair.
COPIES = 7
ENTRIES_PER_BLOCK = 2**14


def minimal_places(entries: Words, deadline: Deadline) -> Integers:
    """Where the distinct entries stand that hold no other, the smallest first."""
    (words, count), lengths = entries.shape, sizes(entries, axis=0)
    order = np.lexsort(entries) if words > 1 else entries[0].argsort()
    ordered, is_new = entries.take(order, axis=1), np.ones(count, np.bool_)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    deadline.check()
    order = np.minimum.reduceat(order, np.flatnonzero(is_new))
    order = order[lengths[order].astype(np.min_scalar_type(64 * words)).argsort(kind="stable")]
    bounds = np.bincount(lengths[order] + 1).cumsum()
    lines = np.vstack([entries.take(order, axis=1), np.arange(len(order))])
    scratch = np.empty((min(count, 64 * words) + 2, 5), np.int64), np.empty(words, np.int64)
    length = keep_minimal(lines, bounds, *scratch, deadline.flag)
    deadline.check()
    places: Integers = order[np.sort(lines[-1, :length])]
    return places


def minimal_entries(
    objects: Objects, elements: Elements, known: Entries, budget: Budget
) -> Entries:
    """The minimal entries, the smallest first.

    They are cut down to the allowed attributes, which must suffice. Entries that an included
    attribute meets are left out. The more small entries are known, the more pairs are skipped.
    """
    deadline = budget.deadline
    rows, tree = _clustered(objects, elements, known, deadline)
    # An included attribute stands in as an entry, and so absorbs all that it meets.
    singles = as_word_rows([1 << column for column in members(elements.included)], objects.words)
    kept = _minimal(Entries(singles.T, np.full((2, len(singles)), NONE)).joined(known), deadline)
    free = budget.memory - sum(array.nbytes for array in (*objects.rows, *objects.chains, *rows))
    most = max(SIEVE, int(free) // (8 * COPIES * (objects.words + 2)))
    # Each split adds at most two waiting pairs, and takes one of two nodes a level down.
    pending = np.empty((4 * min(len(objects), objects.width * rows.planes.shape[1]) + 4, 2), int)
    pending[0], waiting = 0, 1
    entry = np.empty(objects.words, np.int64)
    growth = 1
    while waiting:
        length = kept.words.shape[1]
        room = min(max(growth * length, SIEVE), most - length)
        if room < length // 8:
            raise OutOfRoom
        found = Entries.room(room + 2 * LEAF**2, objects.words)
        sieve = kept.words[:, :SIEVE].copy()
        waiting, count = sift(rows, tree, pending, waiting, sieve, found, entry, deadline.flag)
        deadline.check()
        kept = kept.joined(Entries(found.words[:, :count], found.pairs[:, :count]))
        del found  # Merging is the peak of memory.
        kept = _minimal(kept, deadline)
        # Merging often sharpens the sieve, but is wasted once most new entries are here to stay.
        if kept.words.shape[1] >= SIEVE:
            growth = 32 if kept.words.shape[1] - length > count // 2 else 4
    included = objects.as_words(elements.included)[:, None]
    return kept.taken(np.flatnonzero(~(kept.words & included).any(axis=0)))


def undominated_columns(entries: Words, width: int, deadline: Deadline) -> NDArray[np.bool_]:
    """Flags the columns of the entries' matrix that no other strictly holds."""
    # Those are the columns whose complement strictly holds no other's.
    blocks = np.split(entries.T, range(ENTRIES_PER_BLOCK, entries.shape[1], ENTRIES_PER_BLOCK))
    complements = np.hstack([pack(unpack(~block, width).T) for block in blocks])
    minimal = {line.tobytes() for line in complements[minimal_places(complements.T, deadline)]}
    return np.array([line.tobytes() in minimal for line in complements], np.bool_)


def _minimal(entries: Entries, deadline: Deadline) -> Entries:
    return entries.taken(minimal_places(entries.words, deadline))


def _clustered(
    objects: Objects, elements: Elements, known: Entries, deadline: Deadline
) -> tuple[PackedRows, Clusters]:
    """The attributes of the smallest entries split first, so that subtrees differ on them."""
    scores, entries = np.empty(objects.width), np.ascontiguousarray(known.words)
    score_elements(entries, entries.shape[1], objects.as_words(0), scores)
    scores[members(elements.included)] = np.inf
    planes, labels, numbers = objects.rows
    allowed = objects.as_words(elements.allowed)
    rows = PackedRows(
        planes[..., : len(objects)] & allowed[:, None, None], labels.copy(), numbers.copy()
    )
    nodes = 2 * len(objects)
    tree = Clusters(
        *np.empty((4, nodes), np.int64), *np.empty((2, nodes, *planes.shape[:2]), np.int64)
    )
    cluster(rows, np.argsort(-scores, kind="stable"), tree, deadline.flag)
    deadline.check()
    return rows, tree
