"""The search over intervals of thresholds, for a best tree and for all optimal trees."""

from math import inf

from exactree.engines.intervals.boxes import Boxes
from exactree.engines.intervals.floors import SlackByEngines
from exactree.engines.intervals.search import IntervalSearch
from exactree.engines.preparations import without_needless_questions
from exactree.engines.subtables.cost_scale import CostScale
from exactree.engines.subtables.counting import Gathered, NewSearch, Wanted, with_share_of_memory
from exactree.engines.subtables.slack import Slack, SlackBySearch, SumAxes
from exactree.runtime.run import Run
from exactree_models.costs import SHAPE_COSTS
from exactree_models.listing import Listing

# A target is above the lower bound by this fraction of it, so that far optima take few rounds.
STRIDE_SHARE = 8


def search(listing: Listing, run: Run, most_subtables: float = inf) -> None:
    """Finishes the run for any cost under any caps, with prerequisites and setups.

    Past `most_subtables` it raises `OutOfRoom`.
    """
    goal, share = run.goal, with_share_of_memory(run, run.goal)
    costs = [goal.cost, *sorted(goal.costs - {goal.cost})]
    scale = CostScale(listing, costs, goal.caps, goal.leaf_rules.price)
    summed = [cost for cost in costs if not cost.is_worst_case]
    axes = SumAxes(scale, summed[:1], summed[1:])
    boxes = Boxes(listing, range(len(listing.features)), scale, goal, run.deadline, most_subtables)
    slack, room = SlackByEngines(boxes, scale, axes, share), share.settings.memory_bytes
    trees = IntervalSearch(boxes, axes, slack, room, goal, wants_all=False)
    unit, (cap, *other_caps) = scale.units[0], scale.axes.cap
    if min(scale.axes.cap) < 0:
        run.refute()  # No cost is below 0.
    if goal.cost in SHAPE_COSTS:
        # A question splits its rows, or is the first on its path to ask a prerequisite.
        cap = min(cap, len(listing) * (2 + len(listing.features)))
    while not run.finished:
        target = cap if run.upper is None else int(run.upper // unit) - 1
        if goal.cost in SHAPE_COSTS:
            target = min(target, int(run.lower + run.lower // STRIDE_SHARE))
        if found := Gathered.by(trees, (target, *other_caps)):
            run.offer(without_needless_questions(found.tree(0)))
        run.deadline.check()  # A search that was stopped has refuted nothing.
        if not found and target == cap:
            run.refute()
        elif not found:
            run.prove(scale.exact([target + 1, *other_caps])[0])  # Costs are whole units.


def gather(
    wanted: Wanted, new_search: NewSearch | None, most_subtables: float = inf
) -> Gathered | None:
    """All the wanted trees. `new_search` may give the bounds, for a goal that has `prices`.

    Past `most_subtables` it raises `OutOfRoom`.
    """
    scale, axes, goal = wanted.scale, wanted.axes, wanted.goal
    share = with_share_of_memory(wanted.run, goal)
    boxes = Boxes(wanted.listing, wanted.owners, scale, goal, share.deadline, most_subtables)
    slack: Slack = SlackByEngines(boxes, scale, axes, share)
    if new_search:
        slack = SlackBySearch(boxes, new_search(boxes.listing, share), axes)
    trees = IntervalSearch(boxes, axes, slack, share.settings.memory_bytes, goal, wants_all=True)
    return Gathered.by(trees, scale.axes.cap)
