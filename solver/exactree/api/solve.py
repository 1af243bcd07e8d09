"""`solve`: from a problem to a checked tree and a proved bound."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from exactree.api.goals import (
    Stages,
    final_tree,
    goal_of,
    new_run,
    require_every_question,
    require_meaning,
    require_weights,
)
from exactree.api.keys import is_unlisted, solve_key
from exactree.api.precision import within_precision
from exactree.api.results import Bounds
from exactree.api.routing import Router
from exactree.api.solve_results import Result
from exactree.api.splits import with_splits
from exactree.api.tolerance import Tolerance
from exactree.io.arguments import (
    Amount,
    ClassWeights,
    CostNames,
    HeuristicLike,
    Precedences,
    PriceList,
    ProblemLike,
    SetupList,
)
from exactree.io.files import Location
from exactree.io.problems import as_problem_or_key, expanded
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.classes import ClassNames, names_for
from exactree_models.costs import Cost, costs_named
from exactree_models.declared_orders import in_declared_order
from exactree_models.errors import InputError, choose
from exactree_models.keys import Key
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.tasks import TaskLike
from exactree_models.tree import ShownNames


def solve(
    problem: ProblemLike,
    minimize: CostNames | None = None,
    *,
    tree: str = "ddt",
    task: TaskLike | None = None,
    extended: bool = False,
    queries: str = "attributes",
    splits: str = "multiway",
    engine: str = "auto",
    heuristic: HeuristicLike | None = None,
    max_depth: int | None = None,
    max_nodes: int | None = None,
    max_leaves: int | None = None,
    max_features: int | None = None,
    max_errors: Amount | None = None,
    leaf_price: Amount | None = None,
    min_leaf: int = 1,
    class_weights: ClassWeights | None = None,
    uncertainty: str | None = None,
    alpha: Amount | None = None,
    count: bool = False,
    all: bool = False,
    sample: int | None = None,
    margin: Amount | None = None,
    costs: PriceList | None = None,
    before: Precedences | None = None,
    setup: SetupList | None = None,
    class_names: ClassNames | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
    proof: Location | None = None,
    certify: bool | Location | None = False,
    progress: Callable[[Bounds], None] | None = None,
) -> Result:
    """The best tree for a table, a rule system or a key, with what is proved about it.

    At the time limit or on Ctrl-C, the result has the best tree and the best bound so far.

    Parameters
    ----------
    problem
        A table, a rule system or a key, or a file or data that `read` makes one of.
    minimize
        The cost to minimize. "depth" is the most questions on a path, "nodes" counts questions
        and leaves, and "leaves" counts leaves. "average-depth" is the mean number of questions
        over the inputs. "cost" and "average-cost" are the two depths with a price for each
        feature, paid once on a path. "errors" is the weight of the rows whose decision is not their
        leaf's answer. "a,b" is the least b among the trees with the least a, and more costs may
        follow. The default is "depth", or "errors" where a leaf has a price. Only "errors",
        `max_errors` and `uncertainty` allow errors.
    tree
        "ddt" for a deterministic tree. "ndt" for a nondeterministic one, in which an input may
        follow several paths that all end in its answer.
    task
        What the tree answers about a rule system: "all-rules", "some-rule", "all-decisions",
        "first", "any", "count", "decisions", "majority", "conflicts", "subsets", or a function of
        the input. By default it is the system's own task.
    extended
        Adds "any other value" to each feature of a rule system that is read whole.
    queries
        What a node may ask. "attributes" reads one feature. "hypotheses" guesses every value, and
        is told a counterexample if there is one. "proper" guesses only rows of the table. "both"
        and "both-proper" allow attributes as well.
    splits
        "multiway" gives a question a branch for each value, and one for missing numbers. With
        "binary" it has two: `x = v` and `x ≠ v`, or a threshold with missing numbers on one side.
    engine
        "search", "sat" and "cpsat" are exact, and "auto" chooses among them. "greedy" is quick,
        and seldom proves its tree the best.
    heuristic
        Builds the greedy tree of "entropy", "gini", "me", "rt", "pairs", a function, or
        "MODULE:FUNCTION". The function gets a 2-D array of a question's rows by branch and class,
        with no empty branch or class, and returns a number. The least wins, ties to the first.
    max_depth
        Only trees of at most this depth count.
    max_nodes
        Only trees with at most this many nodes count.
    max_leaves
        Only trees with at most this many leaves count.
    max_features
        Only trees that ask at most this many different features count.
    max_errors
        Allows errors of at most this weight, or share of the total weight, such as "5%".
    leaf_price
        Minimizes the errors plus this much for each leaf.
    min_leaf
        Every leaf has at least this many rows.
    class_weights
        What a row's weight is multiplied by, for each class, as in "a=1,b=5". "balanced" gives
        all classes the same total weight.
    uncertainty
        Lets a node be a leaf once its uncertainty is at most `alpha` times the table's. "me" is the
        rows outside the commonest decision, and "rt" the pairs of rows with different decisions.
    alpha
        The share of the table's uncertainty that a leaf may keep, from 0 to 1.
    count
        Counts the optimal trees, and finds the features that all of them ask or none does. Two
        trees differ if a node asks another feature or splits its rows in another way.
    all
        As `count`, and the result's `trees` yields each of them once. They are built and checked
        as they are asked for, which the time limit does not cover.
    sample
        As `count`, and the result's `trees` has this many, drawn uniformly and independently.
    margin
        As `count`, but for all the trees within this much of the optimum, or within a share of
        it, such as "5%". `all` then gives the best first, unless the cost is "depth" or "cost".
    costs
        The price of each feature, by name. The others cost 1.
    before
        Pairs such as "a:b" or ("a", "b"), in a list. A path may ask b only once it has asked a.
    setup
        Texts such as "lab=50:a,b,c", or a mapping such as {"lab": (50, ["a", "b", "c"])}. A path
        that asks any of these features pays that price once, on top of their own.
    class_names
        What text and pictures call a table's classes: a mapping, a name for each class in rising
        order, or text such as "0=well,1=ill". The tree's answers stay as they are.
    time_limit
        In seconds. By default there is none.
    workers
        How many threads the search may use.
    seed
        For the engines' random choices. With one worker, a run that finishes repeats exactly.
    memory
        The most that an engine may allocate, in MB.
    proof
        A folder that gets a refutation of any better tree, for other tools to check.
    certify
        True has the lower bound checked as the tree is. A path also saves both, for `verify`. The
        search then gets 60% of a time limit, and the proof the rest.
    progress
        Is called again and again while the run lasts, with the `cost` that is being minimized,
        its `lower_bound` and its best `value` so far.

    Returns
    -------
    Result
        The checked tree, its costs, and a `status` that says what is proved.

    Examples
    --------
    >>> import exactree
    >>> rows = [["sun", "calm"], ["sun", "windy"], ["rain", "calm"], ["rain", "windy"]]
    >>> table = exactree.Table(rows, ["swim", "sail", "read", "read"], names=["sky", "wind"])
    >>> result = exactree.solve(table, "depth,nodes")
    >>> print(result.status, result.depth, result.nodes)
    optimal 2 5
    >>> print(exactree.solve(table, max_depth=1).status)
    infeasible
    >>> print(exactree.solve(table, "errors", max_depth=1).errors)
    1
    """
    tolerance = Tolerance(max_errors, leaf_price, min_leaf, class_weights, uncertainty, alpha)
    if minimize is None:
        minimize = Cost.DEPTH if leaf_price is None else Cost.ERRORS
    given = as_problem_or_key(problem, task, costs, extended, before, setup)
    order = tolerance.priced(costs_named(minimize))
    if not order or len(set(order)) < len(order):
        raise InputError(f"minimize takes one cost or several different ones, not {minimize!r}")
    goal = goal_of(
        order[0],
        tree=tree,
        queries=queries,
        max_depth=max_depth,
        max_nodes=max_nodes,
        max_leaves=max_leaves,
    )
    wants_set = count or all or sample is not None or margin is not None
    wanted = choose(EngineName, engine, "engine")
    # `--max-features` goes with none of the extras.
    extras = {"--proof": proof, "--certify": certify, "--heuristic": heuristic}
    extras["sets of trees"] = wants_set
    # The searches for keys and for prerequisites meet none of the demands.
    demands = {**extras, "--max-features": max_features is not None}
    demands[f"--engine {wanted}"] = wanted in (EngineName.SAT, EngineName.CPSAT)
    is_demanding = any(demands.values())
    if isinstance(given, Key) and not is_demanding and is_unlisted(goal, order, tolerance, splits):
        shown = names_for(given, class_names)
        deadline, settings = Deadline(time_limit), Settings(workers, seed, memory)
        result = solve_key(given, goal, order, wanted, deadline, settings, progress)
        return _as_shown(result, given, shown)
    problem, goal = tolerance.applied(expanded(given), goal, order)
    goal = with_splits(problem, goal, splits, order)
    require_meaning(goal, order)
    require_weights(problem, order)
    require_every_question(problem, goal, order)
    shown = names_for(problem, class_names)
    if problem.preparations:
        from exactree.api.preparations import require_preparable

        require_preparable(problem, goal, order, demands)
    if max_features is not None:
        from exactree.api.feature_cap import pursue_within_cap, with_feature_cap

        goal = with_feature_cap(problem, goal, max_features, extras)
    if proof:
        from exactree.api.proofs import require_provable, write_proof

        require_provable(problem, goal, order, proof)
    problem = within_precision(problem, order)
    if heuristic is not None:
        from exactree.api.heuristics import engine_for_heuristic, work_by_heuristic

        wanted = engine_for_heuristic(wanted, goal)
    if wants_set:
        from exactree.api.counting import SetOptions, counted

        set_options = SetOptions(all, sample, margin)
        set_options.require_countable(problem, goal, order, wanted)
    deadline, settings = Deadline(time_limit), Settings(workers, seed, memory)

    router = Router(problem, deadline, goal.splits)
    stages = Stages(new_run(problem, goal, deadline, settings), order)
    work: Callable[[Run], None] = partial(router.pursue, engine=wanted)
    if heuristic is not None:
        work = work_by_heuristic(router, heuristic)
    if max_features is not None:
        work = partial(pursue_within_cap, router, max_features, wanted)
    if certify:
        from exactree.api.certify import Certification

        certification = Certification(router, goal, order, certify)
        work = partial(certification.logged, work)
    stages.supervise(work, progress, is_exact=wanted is not EngineName.GREEDY)

    last_step = partial(final_tree, problem, stages.runs[0], order)
    result = _as_shown(stages.result(problem, router.engine or wanted, last_step), given, shown)
    if wants_set:
        result = counted(result, router, stages.runs[0], set_options)
    if certify:
        result = certification.applied(result, settings.memory_bytes)
    if not proof:
        return result
    no_proof = write_proof(result, proof, Deadline(router.deadline.remaining), settings)
    return replace(result, proof=None if no_proof else str(proof), no_proof=no_proof)


def _as_shown(result: Result, given: Problem | Key, class_names: ShownNames) -> Result:
    """With the orders and names that the user gave, and the decisions that a key confuses."""
    return replace(
        result,
        strategy=result.strategy and in_declared_order(result.strategy, result.problem),
        class_names=class_names,
        indistinguishable=given.confusable if isinstance(given, Key) else None,
    )
