"""Whole formulas for "some nondeterministic tree is within these caps"."""

from exactree.engines.certificates.certifier import Certifier
from exactree.engines.certificates.rivals import ListedRivals
from exactree.engines.hitting_set.methods import by_search
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.formulas import Explained, without_questions
from exactree.engines.sat.tree_models import Caps, size_caps
from exactree.runtime.budget import completed
from exactree_models.costs import Cost
from exactree_models.encodings.place_covers import PlaceCovers
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.listing import Listing


def ndt_formula(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    """Its solutions are trees of all the rows. Its objective is `cost`, which must be capped."""
    if trivial := without_questions(caps, sets.is_settled(sets.everything), cost):
        return trivial
    if size_caps(caps):
        return _over_covers(sets, caps, cost, backend)
    return _over_certificates(sets.listing, caps[Cost.DEPTH], backend)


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


def _over_covers(sets: RowSets, caps: Caps, cost: Cost | None, backend: Backend) -> Explained:
    if cost is Cost.DEPTH:
        raise InputError(
            "a nondeterministic tree's depth under a cap on size is written only as .cnf"
        )
    places = completed(backend.explore(Places(sets, caps.get(Cost.DEPTH), deterministic=False)))
    covers, formula = PlaceCovers(places, backend.deadline.check), backend.formula(places.bytes)
    variables = covers.write(formula, size_caps(caps), cost)
    return Explained(formula, (places.describe(v, *covers.nodes[n]) for n, v in variables.items()))


def _over_certificates(listing: Listing, depth: int, backend: Backend) -> Explained:
    formula, rivals, comments = backend.formula(), ListedRivals(listing), []
    depth = min(depth, 2 * len(listing.features))  # No input has more replies.
    levels = formula.several(depth)  # No row may take more replies than there are true levels.
    formula.objective = dict.fromkeys(levels, 1)
    for row in range(len(listing)):
        certifier = Certifier.of_row(rivals, row)
        variables = certifier.write(formula, 0, by_search(backend.deadline))
        formula.at_most([*variables, *(-level for level in levels)], depth)
        comments += [
            f"variable {variable}: the path of row {row} has {reply.condition(listing.features)}"
            for variable, reply in zip(variables, certifier.replies, strict=True)
        ]
    return Explained(formula, comments)
