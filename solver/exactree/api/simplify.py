"""`simplify`: from a tree to a smaller one that is proved to give the same answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from exactree.api.goals import Stages
from exactree.api.results import SHOWN_LINES, BaseResult, Bounds, Staged, Status
from exactree.api.tree import Tree, as_tree
from exactree.checker.equivalence import compare_trees
from exactree.checker.preparations import out_of_order
from exactree.engines.simplifier.introns import Agreement, Intron, TreePlace
from exactree.engines.simplifier.run import Simplifier
from exactree.io.arguments import CostNames, TreeLike
from exactree.io.trees.outline import reply_label
from exactree.io.trees.text import tree_text
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models import tree as model
from exactree_models.costs import SHAPE_COSTS, Cost, Goal, costs_named
from exactree_models.declared_orders import shown_like
from exactree_models.errors import InputError, WrongAnswerError, unknown
from exactree_models.features import Condition
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.preparations import Preparations
from exactree_models.ranges import range_conditions
from exactree_models.rules import RuleSystem
from exactree_models.values import exact_text, printable

SHOWN_INTRONS = 20


@dataclass(frozen=True, kw_only=True)
class Simplified(Staged, BaseResult):
    """What `simplify` returns.

    Attributes
    ----------
    tree
        It is proved to answer as `original` does, on every input that meets `within`.
    original
        The tree that was given.
    within
        The conditions that the `ranges` come to.
    introns
        The subtrees that no input reaches, each with its `place`, the `condition` that cannot
        hold, the feature's `domain` there, and its number of `nodes`.
    agreements
        The questions whose branches all lead to the same subtree, with `place` and `feature`.
    status
        `optimal` if an exact run has proved its costs least, and otherwise `feasible`.
    value, lower_bound
        After an exact run: the tree's first minimized cost, and what no equivalent tree can beat.
    bounds
        For each cost that an exact run minimized: the `cost`, its `lower_bound` and its `value`.
    """

    json_keys = ("status", "tree")

    tree: Tree
    original: Tree
    within: tuple[Condition, ...]
    introns: tuple[Intron, ...] = field(repr=False)
    agreements: tuple[Agreement, ...] = field(repr=False)
    status: Status
    bounds: tuple[Bounds, ...]

    def _more_json(self) -> dict[str, object]:
        introns = [
            {
                **_place_to_json(place),
                "condition": _said(condition),
                "domain": str(domain),
                "nodes": nodes,
            }
            for place, condition, domain, nodes in self.introns
        ]
        uncut = [replace(f, cuts=()) if f.is_number else f for f in self.tree.features]
        domains = RuleSystem([], uncut).describe()["domains"]
        return {
            **self._bounds_json(),
            **_shape_of(self.tree),
            "before": _shape_of(self.original),
            "introns": introns,
            "agreements": [
                {**_place_to_json(place), "ask": name} for place, name in self.agreements
            ],
            "problem": {"kind": "tree", "domains": domains, "within": [*map(_said, self.within)]},
        }

    def __str__(self) -> str:
        introns = [
            f"intron {_where(place)}: {_said(condition)} cannot hold, as"
            f" {printable(f'{condition.feature} is in {domain}')}"
            for place, condition, domain, _ in self.introns[:SHOWN_INTRONS]
        ]
        agreements = [
            f"question {_where(place)}: all branches of {printable(name)} agree"
            for place, name in self.agreements[:SHOWN_INTRONS]
        ]
        lines = [*introns, *agreements]
        if more := len(self.introns) + len(self.agreements) - len(lines):
            lines.append(f"… and {more:,} more")
        lines += [""] * bool(lines) + [tree_text(self.tree, SHOWN_LINES), ""]
        before = _shape_of(self.original)
        changes = (
            f"{cost} {exact_text(before[cost])} → {exact_text(value)}"
            for cost, value in _shape_of(self.tree).items()
        )
        lines.append(", ".join(changes))
        if self.bounds:
            lines.append(f"{self.status}: {self._bounds_text()}")
        inputs = f" with {' & '.join(map(_said, self.within))}" if self.within else ""
        return "\n".join(
            [*lines, f"equivalent on all inputs{inputs}, {self.seconds:.3f} s{self._why_stopped}"]
        )


def simplify(
    tree: TreeLike,
    *,
    ranges: Mapping[str, Iterable[object]] | None = None,
    exact: bool = False,
    minimize: CostNames | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> Simplified:
    """Drops a tree's intron subtrees, and the questions whose branches agree.

    An intron is a subtree that no input reaches. The new tree is proved to give the same answers.

    Parameters
    ----------
    tree
        A tree, a saved one, or a fitted scikit-learn decision tree.
    ranges
        The (least, greatest) value of some numbers, by name. None leaves an end open.
    exact
        Whether to go on to the equivalent tree with the fewest nodes.
    minimize
        Implies `exact`, for the least `nodes`, `leaves` or `depth`, or for depth and one other in
        turn, such as "depth,nodes".
    time_limit
        Seconds after which it returns the best tree so far.
    memory
        The cap on the exact search's memory, in MB.

    Returns
    -------
    Simplified
        The new tree, and what was dropped.

    Examples
    --------
    >>> import exactree
    >>> result = exactree.simplify("instances/trees/intron.json", exact=True)
    >>> result.status.value, result.original.nodes, result.tree.nodes
    ('optimal', 5, 3)
    """
    original = as_tree(tree)
    within = range_conditions(original.feature_named, ranges or {})
    order = _order(minimize or "nodes") if exact or minimize else []
    preparations = Preparations.of(original.features)
    if order and preparations.prerequisites:
        raise InputError("--exact cannot keep this tree's --before; solve its problem instead")
    if fault := out_of_order(preparations, original):
        raise InputError(f'{fault}, which its own "before" forbids')
    deadline, settings = Deadline(time_limit), Settings(memory=memory)
    simplifier = Simplifier(original, within, compare_trees, deadline)
    first = Run(Goal(order[0] if order else Cost.NODES), simplifier.check, deadline, settings)
    stages = Stages(first, order)

    def work() -> None:
        simplifier.prune()
        if order:
            simplifier.prepare_search()
            stages.pursue(simplifier.search)

    deadline.run(work)
    best, bounds = _best_of(simplifier.pruned.tree, stages)
    if fault := out_of_order(preparations, best):
        raise WrongAnswerError(f"a simplified tree is wrong: {fault}")
    is_optimal = bool(bounds) and all(value == lower for _, lower, value in bounds)
    return Simplified(
        tree=Tree.of(shown_like(best, original)),
        original=original,
        within=within,
        introns=simplifier.pruned.introns,
        agreements=simplifier.pruned.agreements,
        status=Status.OPTIMAL if is_optimal else Status.FEASIBLE,
        bounds=bounds,
        timing=deadline.timing(finished=is_optimal),
    )


def _best_of(pruned: model.Tree, stages: Stages) -> tuple[model.Tree, tuple[Bounds, ...]]:
    """The better of the pruned tree and the search's, with the bounds that hold for it."""
    _, searched, found = stages.outcome()
    trees = [pruned]
    if found and isinstance(found.strategy, model.Tree):
        trees.append(found.strategy)
    costs = (*stages.costs, Cost.NODES, Cost.LEAVES, Cost.DEPTH)
    best = min(trees, key=lambda tree: [_shape_of(tree)[cost] for cost in costs])
    bounds = []
    for cost, lower, _ in searched:
        value = _shape_of(best)[cost]
        # The search has an edge for each value. A hand-written edge with several can beat it.
        bounds.append(Bounds(cost, lower if lower is not None and lower <= value else None, value))
    return best, tuple(bounds)


def _shape_of(tree: model.Tree) -> dict[str, int]:
    return {"depth": tree.depth, "nodes": tree.nodes, "leaves": tree.leaves}


def _order(minimize: CostNames) -> list[Cost]:
    costs = costs_named(minimize)
    for cost in costs:
        if cost not in SHAPE_COSTS:
            raise unknown("cost of an equivalent tree called", cost.value, map(str, SHAPE_COSTS))
    if len(costs) > 1 and (len(costs) > 2 or costs.count(Cost.DEPTH) != 1):
        raise InputError(f"minimize takes one cost, or depth and one other, not {minimize!r}")
    return costs


def _said(condition: Condition) -> str:
    return f"{printable(condition.feature)} {reply_label(condition.test)}"


def _place_to_json(place: TreePlace) -> dict[str, object]:
    return {"path": [*map(_said, place.path)], "depth": place.depth}


def _where(place: TreePlace) -> str:
    if not place.depth:
        return "at the root"
    return "below " + " & ".join(
        ["…"] * (place.depth > len(place.path)) + [*map(_said, place.path)]
    )
