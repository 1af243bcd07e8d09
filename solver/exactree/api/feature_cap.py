"""`max_features`: branch and bound over the features that a tree may ask.

The best tree of some features bounds the best of any fewer. If it asks more than the cap allows,
every tree within the cap leaves out one of its features, and the branches say which is the first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from exactree.api.refusals import refuse_together, whole_number
from exactree.api.routes import DDT_OF_LISTING, WITH_ERRORS
from exactree.api.routing import Router
from exactree.checker.errors import ErrorChecker
from exactree.checker.side_constraints import features_asked, too_many_features
from exactree.runtime.budget import within_memory
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Goal, TreeKind
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.side_constraints import ConstrainedGoal
from exactree_models.table import Table
from exactree_models.tree import Tree
from exactree_models.values import answer_key
from exactree_models.variants import part_of


def with_feature_cap(problem: Problem, goal: Goal, most: int, others: Mapping[str, object]) -> Goal:
    """`others` has the options that cannot go with the cap, by name, with what was given."""
    whole_number(most, "the cap on features")
    obstacles = {
        **others,
        "--tree ndt": goal.kind is not TreeKind.DDT,
        "hypotheses or --splits binary": not goal.asks_own_features,
        "--min-leaf where equal rows conflict or weigh 0": not (
            goal.is_plain or goal.allows_errors
        ),
        "the samples of a rule system": isinstance(problem, RuleSystem) and problem.samples,
    }
    refuse_together("--max-features", obstacles)
    return ConstrainedGoal(**vars(goal), demand=f"features at most {most}")


def pursue_within_cap(router: Router, most: int, engine: EngineName, run: Run) -> None:
    with within_memory(run.deadline):
        if run.best is None:
            _branch(router, most, EngineName.GREEDY, run)
        if engine is EngineName.GREEDY:
            return
        _branch(router, most, engine, run)
        if run.upper is None:
            run.refute()
        else:
            run.prove(run.upper)


def _branch(router: Router, most: int, engine: EngineName, run: Run) -> None:
    """The greedy engine stops at its first tree. An exact one leaves no better tree unoffered."""
    names = frozenset(feature.name for feature in router.problem.features)
    # The features that may be asked, and those of them that already count towards the cap.
    waiting = [(names, frozenset[str]())]
    while waiting and not (run.finished or (engine is EngineName.GREEDY and run.best)):
        run.deadline.check()
        allowed, counted = waiting.pop()
        if len(counted) == most:
            allowed = counted
        relaxed = best_of(router, allowed, most, engine, run)
        if allowed == names:
            run.prove(relaxed.lower)  # The trees within the cap are among these.
        if relaxed.best is None or (run.upper is not None and relaxed.lower >= run.upper):
            continue
        if len(asked := features_asked(relaxed.best.strategy)) > most:
            fresh = [name for name in asked if name not in counted][: most + 1 - len(counted)]
            waiting += [
                (allowed - {name}, counted | {*fresh[:at]}) for at, name in enumerate(fresh)
            ]


def best_of(
    router: Router, allowed: frozenset[str], most: int, engine: EngineName, run: Run
) -> Run:
    """Solves with only some features, however many of them it takes."""
    goal = replace(run.goal, settled=None)  # Without the cap, an earlier stage may do better.
    relaxed = Run(goal, run.check, run.deadline, run.settings)
    kept = [at for at, feature in enumerate(router.problem.features) if feature.name in allowed]
    if goal.allows_errors:
        assert isinstance(router.problem, Table), "only a table has errors"
        table = part_of(router.problem, slice(None), allowed)
        if goal.leaf_rules.uncertainty and _is_too_uncertain(table, router.problem, goal):
            return relaxed
        narrow, routes = Router(table, run.deadline), WITH_ERRORS
    elif (listing := _projected(router.listing, kept)) is None:
        return relaxed
    else:
        narrow, routes = Router(router.problem, run.deadline), DDT_OF_LISTING
        narrow.listing = listing
    try:
        narrow.follow(routes, relaxed, engine)
    finally:
        router.engine = narrow.engine
        if relaxed.best and not too_many_features(relaxed.best.strategy, most):
            tree, verdict = relaxed.best
            assert isinstance(tree, Tree)
            # A row without names has a value for each of the problem's features.
            run.accept(Tree(router.problem.features, tree.stored, tree.roots), verdict)
    if engine is not EngineName.GREEDY and not relaxed.finished:
        run.deadline.check()
        raise AssertionError("an exact engine returns only once it has finished or been stopped")
    return relaxed


def _is_too_uncertain(narrow: Table, whole: Table, goal: Goal) -> bool:
    """Whether some rows that only the other features split may not share a leaf."""
    checker = ErrorChecker(whole, replace(goal, leaf_rules=replace(goal.leaf_rules, least_rows=1)))
    _, group, conflicting = narrow.groups
    rows = np.flatnonzero(conflicting)
    rows = rows[np.argsort(group[rows])]
    alike = np.split(rows, np.flatnonzero(np.diff(group[rows])) + 1)
    return any(checker.leaf_fault(some) for some in alike if len(some))


def _projected(listing: Listing, kept: Sequence[int]) -> Listing | None:
    """Merges the rows that these features cannot tell apart. None if some share no answer."""
    codes, group = np.unique(listing.codes[:, kept], axis=0, return_inverse=True)
    shared: dict[int, int] = {}
    choices = list(listing.choices)
    # Bounds count labels, so equal choices must have one.
    label_of = {frozenset(map(answer_key, answers)): at for at, answers in enumerate(choices)}
    for at, label in np.unique(np.column_stack([group, listing.labels]), axis=0).tolist():
        if shared.setdefault(at, label) != label:
            keys = set(map(answer_key, choices[label]))
            if not (common := tuple(a for a in choices[shared[at]] if answer_key(a) in keys)):
                return None
            shared[at] = label_of.setdefault(frozenset(map(answer_key, common)), len(choices))
            if shared[at] == len(choices):
                choices.append(common)
    weights = None
    if listing.weights is not None:
        np.add.at(weights := np.zeros(len(codes), np.int64), group, listing.weights)
    features = tuple(listing.features[at] for at in kept)
    labels = np.array(list(shared.values()), np.int32)
    return Listing(features, np.ascontiguousarray(codes), labels, tuple(choices), weights)
