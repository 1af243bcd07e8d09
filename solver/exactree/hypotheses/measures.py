"""The depths of a binary problem, and the measures that its guarantees are stated in."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from exactree.engines.subtables.graph import MOST_SUBTABLES, Subtables
from exactree.engines.subtables.hypothesis_game import Player
from exactree.engines.subtables.information_systems import (
    complete_depth,
    independent_sizes,
    irredundant_sizes,
)
from exactree.engines.subtables.layout import ROOT
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Settings
from exactree_models.costs import Cost, Queries
from exactree_models.guarantees import Interval
from exactree_models.listing import Listing
from exactree_models.values import answer_key

DEPTHS = {"h1": Queries.ATTRIBUTES, "h2": Queries.HYPOTHESES, "h3": Queries.BOTH}


@dataclass
class Measures:
    """True intervals, which narrow as `measure` works. The last three are None unless `is_z`."""

    rows: int
    #: Whether each row has a decision of its own.
    is_z: bool
    h1: Interval
    h2: Interval
    h3: Interval
    #: The depth of the halving algorithm's tree.
    halving: Interval
    independence: Interval | None = None
    #: The depth of the deepest complete tree: the k for which it is a k-information system.
    complete_depth: Interval | None = None
    #: The least r for which it is r-reduced.
    reduced: Interval | None = None

    @classmethod
    def of(cls, listing: Listing) -> "Measures":
        """What is known before any work."""
        rows, answers = len(listing), [listing.choices[label] for label in listing.labels.tolist()]
        is_z = len({answer_key(one) for some in answers for one in some}) == sum(map(len, answers))
        # Each query on a path fixes an attribute and rules out a row.
        longest = min(rows - 1, len(listing.features))
        depth = Interval(0, longest)
        measures = cls(rows, is_z, depth, depth, depth, depth)
        if is_z:
            measures.independence = measures.complete_depth = Interval(0, rows.bit_length() - 1)
            measures.reduced = Interval(1, max(1, longest))
        return measures

    def narrow(self, name: str, lower: int = 0, upper: int | None = None) -> None:
        known: Interval = getattr(self, name)
        highest = min(bound for bound in (known.upper, upper) if bound is not None)
        setattr(self, name, Interval(max(known.lower, lower), highest))


def measure(
    listing: Listing,
    deadline: Deadline,
    settings: Settings = Settings(),
    into: Measures | None = None,
    most_subtables: int = MOST_SUBTABLES,
) -> Measures:
    """Measures a binary problem. If the deadline stops it, `into` holds what was found.

    No bound on one measure is drawn from another by a guarantee, so the guarantees can be checked.

    Parameters
    ----------
    listing
        The problem's distinct rows. No feature may have more than two values.
    deadline
        When to stop.
    settings
        Its `memory` caps the subtables.
    into
        What is known so far, which is narrowed in place.
    most_subtables
        Past this many subtables, the depths stay intervals.

    Returns
    -------
    Measures
        An interval for each measure.

    Examples
    --------
    >>> import exactree
    >>> from exactree_models.listing import list_table
    >>> table = exactree.Table(["100", "010", "001", "000"], "abcd")
    >>> measures = measure(list_table(table), Deadline())
    >>> measures.h1.value, measures.h2.value
    (3, 1)
    """
    measures = into or Measures.of(listing)
    subtables = partial(Subtables, listing, deadline, settings.memory_bytes)
    for name in DEPTHS:
        with suppress(OutOfRoom):
            _halve(subtables(), name, measures, most_subtables)
    is_memory_full = False
    try:
        _sweep(subtables(), measures, most_subtables)
    except OutOfRoom as error:
        is_memory_full = error.reason is Stop.MEMORY_LIMIT
    if measures.complete_depth:
        # The attributes of an independent set, in any order, make a complete tree.
        at_most = measures.complete_depth.upper or 0
        _maximize(measures, "independence", independent_sizes(listing, at_most, deadline))
        _maximize(measures, "reduced", irredundant_sizes(listing, deadline))
    if is_memory_full:
        deadline.stop(Stop.MEMORY_LIMIT)
    return measures


def _maximize(measures: Measures, name: str, rising: Iterable[int]) -> None:
    """Each size that a search finds is a lower bound. Once it has ended, none is larger."""
    for size in rising:
        measures.narrow(name, size)
    measures.narrow(name, upper=getattr(measures, name).lower)


def _halve(subtables: Subtables, name: str, measures: Measures, most_subtables: int) -> None:
    """Bounds a depth by the tree that always leaves the fewest rows. For h2 that is halving."""
    player, depth = Player(subtables, DEPTHS[name], Cost.DEPTH), 0
    for depth, _ in enumerate(player.levels(player.sizes, listing=True, once=False), 1):
        if name == "h2":
            measures.narrow("halving", depth)
        if len(subtables) > most_subtables:
            return
    measures.narrow(name, upper=depth)
    if name == "h2":
        measures.narrow("halving", upper=depth)


def _sweep(subtables: Subtables, measures: Measures, most_subtables: int) -> None:
    players = {name: Player(subtables, queries, Cost.DEPTH) for name, queries in DEPTHS.items()}
    for _ in subtables.rounds(most_subtables):
        for name, player in players.items():
            # An open subtable counts as the least that it could cost.
            least = int(player.costs()[ROOT])
            measures.narrow(name, least, least if subtables.complete else None)
        if measures.is_z:
            depth = complete_depth(subtables)
            measures.narrow("complete_depth", depth, depth if subtables.complete else None)
