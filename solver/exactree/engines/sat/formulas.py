"""Whole formulas for "some tree is within these caps", with comments that explain them."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from exactree.engines.certificates.certifier import Certifier
from exactree.engines.certificates.rivals import ListedRivals
from exactree.engines.hitting_set.methods import by_search
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.lazy_rows import ByPlaces, Caps, size_caps
from exactree.engines.sat.pysat_driver import Sat
from exactree.runtime.budget import OutOfRoom, completed
from exactree_models.costs import Cost, TreeKind
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.place_covers import PlaceCovers
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.encodings.row_trees import CompleteTrees, NumberedTrees, RowTrees
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.listing import Listing

# The model over places is preferred while it needs no more of the memory cap than this.
PLACES_SHARE = 0.5


class Explained(NamedTuple):
    formula: Formula
    comments: Iterable[str]
    #: The solver that has refuted it, keeping a proof, if one has.
    solver: Sat | None = None


def claim(kind: TreeKind, caps: Caps) -> str:
    limits = " and ".join(f"{cost} at most {cap}" for cost, cap in caps.items())
    return f"some {kind.upper()} has {limits}"


def without_questions(caps: Caps, is_constant: bool, cost: Cost | None = None) -> Explained | None:
    """The formula where a single leaf is the best tree, or the only one that the caps allow."""
    room = min(cap - (capped is not Cost.DEPTH) for capped, cap in caps.items())
    if room > 0 and not is_constant:
        return None
    formula = Formula()
    formula.add([leaf := formula.variable()])
    formula.extend([[-leaf]] * (room < 0 or not is_constant))
    formula.objective = {leaf: 1} if cost in (Cost.NODES, Cost.LEAVES) else {}
    return Explained(formula, ["variable 1: a single leaf is a tree within the caps"])


def model_of(
    sets: RowSets, kind: TreeKind, caps: Caps, cost: Cost | None, backend: Backend
) -> Explained:
    """Its solutions are trees of all the rows. Its objective is `cost`, which must be capped."""
    if trivial := without_questions(caps, sets.is_settled(sets.everything), cost):
        return trivial
    if kind is TreeKind.NDT:
        if size_caps(caps):
            return _over_covers(sets, caps, cost, backend)
        return _over_certificates(sets.listing, caps[Cost.DEPTH], backend)
    if cost is not Cost.DEPTH:
        try:
            return _over_places(sets, caps, cost, backend.share(PLACES_SHARE))
        except OutOfRoom:
            pass
    return _over_rows(sets, caps, cost, backend)


def one_certificate(
    certifier: Certifier, features: tuple[Feature, ...], depth: int, backend: Backend
) -> Explained:
    """One input has a certificate of at most `depth` replies, as it has in any such tree."""
    formula = backend.formula()
    variables = certifier.write(formula, depth, by_search(backend.deadline))
    formula.at_most(variables, depth)
    replies = zip(variables, certifier.replies, strict=True)
    return Explained(
        formula, [f"variable {v}: the path has {r.condition(features)}" for v, r in replies]
    )


def _add_constant(formula: Formula, weight: int) -> None:
    formula.add([always := formula.variable()])
    formula.objective[always] = weight


def _over_places(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    model = ByPlaces(completed(backend.explore(Places(sets, caps.get(Cost.DEPTH)))), caps, backend)
    if cost and (within := model.within[cost]):
        steps = pairwise(within)
        model.formula.objective = {-within[size]: larger - size for size, larger in steps}
        _add_constant(model.formula, min(within))
    return Explained(model.formula, model.trees.legend())


def _over_rows(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    formula = backend.formula()
    trees: RowTrees
    if size_caps(caps):
        trees = NumberedTrees(sets, formula, caps)
        formula.objective = trees.weights[cost].copy() if cost else {}
    else:
        trees = CompleteTrees(sets, formula, caps[Cost.DEPTH], graded=cost is not None)
    _add_constant(formula, 1)
    for row in range(len(sets.listing)):
        trees.add_row(row)
    return Explained(formula, trees.legend())


def _over_covers(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    if cost is Cost.DEPTH:
        raise InputError(
            "a nondeterministic tree's depth under a cap on size is written only as .cnf"
        )
    places = completed(backend.explore(Places(sets, caps.get(Cost.DEPTH), deterministic=False)))
    covers, formula = PlaceCovers(places, backend.deadline.check), backend.formula(places.bytes)
    variables = covers.write(formula, size_caps(caps))
    for capped, cap in size_caps(caps).items():
        counted = [variables[node] for node in covers.counted(capped)]
        if capped is cost:
            formula.objective = dict.fromkeys(counted, 1)
        formula.at_most(counted, cap)
    return Explained(formula, (places.describe(v, *covers.nodes[n]) for n, v in variables.items()))


def _over_certificates(listing: Listing, depth: int, backend: Backend) -> Explained:
    formula, rivals, comments = backend.formula(), ListedRivals(listing), []
    depth = min(depth, 2 * len(listing.features))  # No input has more replies.
    levels = formula.several(depth)
    formula.objective = dict.fromkeys(levels, 1)
    for row, codes in enumerate(listing.codes.tolist()):
        certifier = Certifier(rivals, codes, listing.choices[listing.labels[row]])
        variables = certifier.write(formula, 0, by_search(backend.deadline))
        formula.at_most([*variables, *(-level for level in levels)], depth)
        comments += [
            f"variable {variable}: the path of row {row} has {reply.condition(listing.features)}"
            for variable, reply in zip(variables, certifier.replies, strict=True)
        ]
    return Explained(formula, comments)
