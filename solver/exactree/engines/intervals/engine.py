"""The `search` engine for a listing with many thresholds."""

from contextlib import suppress

from exactree.engines.witness import engine as witness
from exactree.runtime.budget import OutOfRoom, completed, within_memory
from exactree.runtime.run import Run
from exactree_models.costs import Goal
from exactree_models.listing import Listing


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.is_ordinary


def run(listing: Listing, run: Run) -> None:
    """The witness search comes first. It runs out of room where it would hand on to subtables."""
    if run.goal.is_plain:
        with suppress(OutOfRoom):
            completed(witness.work(listing, run))
    if not run.finished:
        with run.deadline.loading():
            from exactree.engines.intervals.driver import search
        with within_memory(run.deadline):
            search(listing, run)
