"""Greedy nondeterministic trees of a listing. A deterministic tree is one too."""

from exactree.engines.greedy.tables import offer_first_trees
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.listing import Listing
from exactree_models.values import answer_key


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.kind is TreeKind.NDT


def start(listing: Listing, run: Run) -> None:
    """Offers a deterministic tree."""
    asks = int(offer_first_trees(listing, run) > 0)
    used = (listing.choices[label] for label in set(listing.labels.tolist()))
    leaves = max(1 + asks, len({answer_key(answers) for answers in used if len(answers) == 1}))
    # Each forced answer needs a leaf. Rows that share no answer need a question and two leaves.
    bounds = {Cost.DEPTH: asks, Cost.NODES: leaves + asks, Cost.LEAVES: leaves}
    run.prove(bounds.get(run.goal.cost, 0))


def run(listing: Listing, run: Run) -> None:
    start(listing, run)
    if not run.finished:
        with run.deadline.loading():
            from exactree.engines.certificates.cover import greedily
        greedily(listing, run)
