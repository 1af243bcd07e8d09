"""`before` and `setup`: bounds from the problem without them, and then a search with them.

Take the questions with one branch out of a tree that keeps the order, and share out its setups.
What is left is a tree for a plain problem, and no cost has grown. So that problem's bounds hold.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from exactree.api.counting import SUBTABLES_BEFORE_SEARCH
from exactree.api.feature_cap import best_of
from exactree.api.goals import new_run, pass_bounds
from exactree.api.refusals import refuse_together
from exactree.api.routes import is_listable
from exactree.api.routing import Router
from exactree.engines.preparations import Ordering, at_full_prices, without_needless_questions
from exactree.engines.thresholds import has_many_thresholds, subtables_of_try
from exactree.runtime.budget import OutOfRoom, within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run
from exactree_models.amounts import in_common_unit
from exactree_models.costs import Cost, Goal, Queries, Splits, TreeKind
from exactree_models.errors import InputError
from exactree_models.expansion import require_expandable
from exactree_models.features import Feature
from exactree_models.listing import Listing
from exactree_models.preparations import Preparations
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.samples import SampleGrid
from exactree_models.tree import Leaf, Strategy, Tree
from exactree_models.verdict import Verdict

# The part of the time left that each of the two problems without preparations may take.
PLAIN_SHARE = 1 / 3


def require_preparable(
    problem: Problem, goal: Goal, costs: Iterable[Cost], others: Mapping[str, object]
) -> None:
    """`others` has the options that cannot honour preparations, by name, with what was given."""
    preparations, costs = problem.preparations, list(costs)
    obstacles = {
        **others,
        "--tree ndt": goal.kind is not TreeKind.DDT,
        "hypotheses": goal.queries is not Queries.ATTRIBUTES,
        "--splits binary": goal.splits is Splits.BINARY and preparations.prerequisites,
    }
    option = "--before" if preparations.prerequisites else "--setup"
    refuse_together(option, obstacles)
    if isinstance(problem, RuleSystem) and preparations.bear_on(costs):
        require_expandable(problem, option)
    awaited = preparations.awaited
    for feature in problem.features:
        if feature.name in awaited:
            _require_askable(problem, feature, costs)


def _require_askable(problem: Problem, feature: Feature, costs: Iterable[Cost]) -> None:
    """A number is asked by a threshold, even as a prerequisite."""
    name = feature.name
    if not isinstance(problem, RuleSystem):
        if feature.is_number and not feature.cuts:
            cause = f"the column {name} has no number, so no question reads it"
            raise InputError(f"{cause}; make it categorical, or leave it out of --before")
    elif feature.reads_numerals:
        if not feature.cuts:
            cause = f"no rule compares the number {name}, so no question reads it"
            raise InputError(f"{cause}; declare its values, or leave it out of --before")
        if any(cost.is_average for cost in costs) and SampleGrid(problem).is_finer:
            raise InputError(
                f"an average over samples cannot have the number {name} before another"
                " feature; solve the samples as a table, or minimize another cost"
            )


def pursue_prepared(router: Router, run: Run, engine: EngineName) -> None:
    """As `Router.pursue`, for a goal on which the problem's preparations bear."""
    router.engine = EngineName.GREEDY if engine is EngineName.GREEDY else EngineName.SEARCH
    with within_memory(run.deadline):
        listing, check = _listing_and_check(router, run)
        ordering = Ordering(listing, run.goal, run.deadline)

        def offer(guide: Tree) -> None:
            tree = ordering.in_order(guide)
            # A prerequisite may split off too few rows for a leaf, or leave too uncertain ones.
            if run.goal.is_plain or run.check(tree).valid:
                check(tree)

        _start(listing, run, offer)
        plain = _plain_run(router.problem, run, engine)
        pass_bounds(plain, run)
        if plain.best and isinstance(plain.best.strategy, Tree) and not run.finished:
            offer(plain.best.strategy)
        is_of_prices = all(cost.is_priced for cost in run.goal.costs)
        if not (is_of_prices or engine is EngineName.GREEDY or run.finished):
            _try_intervals(listing, run, check)
        # Among many thresholds, a small tree that lacks a telling number is far harder to find.
        is_quick = is_of_prices or engine is EngineName.GREEDY or not has_many_thresholds(listing)
        if is_quick and not run.finished:
            _avoid_preparations(router, run, engine)
        if engine is EngineName.GREEDY or run.finished:
            return
        if run.goal.is_plain and run.goal.asks_own_features and is_of_prices:
            _search_with_numbers_whole(listing, run, lambda tree: check(ordering.in_order(tree)))
        else:
            _search(listing, run, check)


def _try_intervals(listing: Listing, run: Run, offer: Callable[[Strategy], Verdict]) -> None:
    """With a deadline of its own, a try that fills the memory does not stop the run."""
    most = subtables_of_try(listing, run.goal, run.best.verdict if run.best else None)
    if not most:
        return
    with run.deadline.loading():
        from exactree.engines.intervals import driver
    short = Run(run.goal, offer, Deadline(), run.settings)
    short.best, short.lower = run.best, run.lower
    with suppress(OutOfRoom):
        short.deadline.run(partial(driver.search, listing, short, most))
    pass_bounds(short, run)
    run.deadline.check()


def _search(listing: Listing, run: Run, offer: Callable[[Strategy], Verdict]) -> None:
    """The pass over subtables. `offer` turns its trees into those of the run."""
    with run.deadline.loading():
        from exactree.engines.subtables import fronts
    inner = Run(run.goal, offer, run.deadline, run.settings)
    inner.best, inner.lower = run.best, run.lower
    try:
        if has_many_thresholds(listing):
            with run.deadline.loading():
                from exactree.engines.intervals import driver
            driver.search(listing, inner)
        elif run.best and _suits_plain_bounds(run.goal):
            with suppress(OutOfRoom):
                fronts.search(listing, inner, SUBTABLES_BEFORE_SEARCH)
            _search_by_plain_bounds(listing, inner)
        else:
            fronts.search(listing, inner)
    finally:
        pass_bounds(inner, run)


def _suits_plain_bounds(goal: Goal) -> bool:
    is_of_size = goal.cost in (Cost.NODES, Cost.LEAVES) and goal.costs <= {goal.cost, Cost.DEPTH}
    return goal.is_plain and is_of_size


def _search_by_plain_bounds(listing: Listing, run: Run) -> None:
    """Tries each size in turn. A subtable's least size without prerequisites bounds its branch."""
    with run.deadline.loading():
        from exactree.engines.subtables.counting import Wanted
        from exactree.engines.witness.subtable_sizes import SubtableSizes
    cost, owners = run.goal.cost, range(len(listing.features))
    while not run.finished:
        wanted = Wanted(listing, owners, {cost: run.lower}, 0, run)
        if gathered := wanted.by_search(partial(SubtableSizes, cost)):
            run.offer(without_needless_questions(gathered.tree(0)))
            return
        run.deadline.check()  # A search that was stopped has refuted nothing.
        run.prove(run.lower + 1)


def _search_with_numbers_whole(
    listing: Listing, run: Run, offer: Callable[[Tree], Verdict]
) -> None:
    """Where only prices count, a number's further thresholds are free."""
    with run.deadline.loading():
        from exactree.engines.witness.whole_numbers import WholeNumbers
    numbers = WholeNumbers(listing)
    whole = numbers.whole

    def offer_with_thresholds(tree: Strategy) -> Verdict:
        assert isinstance(tree, Tree)
        # The questions with one branch go, and `offer` asks them again where they are needed.
        bare = Tree(Preparations().applied(whole.features), tree.stored, tree.roots)
        return offer(numbers.with_thresholds(without_needless_questions(bare)))

    features = Preparations.of(listing.features).applied(whole.features)
    _search(replace(whole, features=features), run, offer_with_thresholds)


def _listing_and_check(router: Router, run: Run) -> tuple[Listing, Callable[[Strategy], Verdict]]:
    """What the search works on, and the check that hands its trees to the run."""
    problem = router.problem
    if not isinstance(problem, RuleSystem):
        return router.listing, run.offer
    if not is_listable(problem, run):
        raise OutOfRoom
    has_average = any(cost.is_average for cost in run.goal.costs)
    if not (has_average and (grid := SampleGrid(problem)).is_finer):
        return router.listing, run.offer
    with run.deadline.loading():
        from exactree.engines.witness.samples import room_for
    most_rows, reason = room_for(grid, run.settings)
    if (listing := grid.listing(router.listing, most_rows, run.deadline.check)) is None:
        raise OutOfRoom(reason)

    def check(tree: Strategy) -> Verdict:
        assert isinstance(tree, Tree)
        return run.offer(grid.completed(tree, run.deadline.check))

    return listing, check


def _start(listing: Listing, run: Run, offer: Callable[[Tree], None]) -> None:
    """A greedy tree that ignores the preparations, and one that overrates them."""
    with run.deadline.loading():
        from exactree.engines.greedy.tables import greedy_tree
    if run.goal.allows_errors:
        if Preparations.of(listing.features).prerequisites:
            offer(Tree(listing.features, (Leaf(None),), (0,)))  # It gets its answer on the way.
        return
    cost = run.goal.cost
    offer(greedy_tree(listing, "entropy", run.deadline, cost))
    priced = Cost.AVERAGE_COST if cost.is_average else Cost.COST
    wary = greedy_tree(at_full_prices(listing, cost), "entropy", run.deadline, priced)
    offer(Tree(listing.features, wary.stored, wary.roots))


def _plain_run(problem: Problem, run: Run, engine: EngineName) -> Run:
    """The same goal without the preparations, which the fastest engines take."""
    plain = _with_shares_of_setups(problem).prepared(Preparations())
    goal = replace(run.goal, settled=None)
    deadline = Deadline(PLAIN_SHARE * run.deadline.remaining)
    plain_run = new_run(plain, goal, deadline, run.settings)
    deadline.run(lambda: Router(plain, deadline, goal.splits).pursue(plain_run, engine))
    return plain_run


def _with_shares_of_setups(problem: Problem) -> Problem:
    """Each price with an equal share of its setups. A path's shares of one never exceed it."""
    prices = {feature.name: feature.price for feature in problem.features}
    _, unit = in_common_unit(problem.preparations.prices(problem.features))
    for setup, names in problem.preparations.members.items():
        for name in names:
            prices[name] += setup.price / len(names) // unit * unit
    shared = problem.priced(prices)
    # Prices with very many digits get rounded, perhaps upwards.
    return shared if all(f.price <= prices[f.name] for f in shared.features) else problem


def _avoid_preparations(router: Router, run: Run, engine: EngineName) -> None:
    """Offers the best tree of the features that need no preparation. It proves nothing."""
    goal, is_priced = run.goal, any(cost.is_priced for cost in run.goal.costs)
    if not (goal.asks_own_features and (goal.is_plain or goal.allows_errors)):
        return
    features = router.problem.features
    free = frozenset(f.name for f in features if not (f.prerequisites or (f.setups and is_priced)))
    deadline, used = Deadline(PLAIN_SHARE * run.deadline.remaining), router.engine
    narrow = Run(goal, run.check, deadline, run.settings)
    with suppress(OutOfRoom):
        deadline.run(lambda: best_of(router, free, len(free), engine, narrow))
    router.engine = used
    if narrow.best:
        run.accept(*narrow.best)
