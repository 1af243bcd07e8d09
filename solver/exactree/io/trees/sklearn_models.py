"""Fitted scikit-learn trees and forests, as problems and trees that answer exactly as they do."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf, nextafter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.extras import needs
from exactree_models import limits
from exactree_models.conditions import Between, Option, Rule, Term
from exactree_models.descent import elect
from exactree_models.errors import InputError, LimitError, unknown
from exactree_models.fallbacks import ANY_NUMBER
from exactree_models.features import Compare, Cut, Feature
from exactree_models.forests import Forest, LeavesOf, MeanVote, mean_in_order
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Rules, Task
from exactree_models.tree import Fallback, Required, Tree, TreeBuilder
from exactree_models.values import MISSING, Answer

_LEAF = -1
# A branch for missing values repeats the subtree that the model sends them to.
MAX_COPIES = 500_000

Missing: TypeAlias = bool | Collection[str] | None


def model_rules(model: Any, feature_names: Sequence[str] | None, missing: Missing) -> RuleSystem:
    """A rule for each leaf of a tree or a forest. `exactree.from_sklearn` explains `missing`."""
    fitted = _Fitted.of(model, feature_names, missing)
    count = sum(tree.n_leaves for tree in fitted.trees)
    limits.require_at_most(count, limits.MAX_RULES, "leaves")
    fitted = fitted.with_fallback()
    rules, numbers, values = [], [], []
    for number, tree in enumerate(fitted.trees):
        value = tree.value
        for leaf, terms in _leaves(tree, fitted.features):
            numbers.append(number)
            values.append(value[leaf])
            rules.append(Rule(terms, fitted.answer(values[-1])))
    task: Task | str = "first"
    if len(fitted.trees) > 1 and len(fitted.classes) == 1:
        task = MeanVote(Forest(np.array(numbers), np.array(values)[:, 0].copy(), fitted.classes[0]))
    elif len(fitted.trees) > 1:
        task = _MeanPrediction(fitted, np.array(values))
    else:
        with suppress(LimitError):
            task = LeavesOf(_own_tree(fitted))
    return RuleSystem(rules, fitted.features, task=task, reading={"model": type(model).__name__})


def model_tree(
    model: Any, feature_names: Sequence[str] | None = None, missing: Missing = None
) -> Tree:
    """A decision tree with its own questions."""
    fitted = _Fitted.of(model, feature_names, missing or False)
    if len(fitted.trees) > 1:
        raise InputError("this is a forest; solve(from_sklearn(model)) finds one tree for it")
    if any(feature.values for feature in fitted.features) or not fitted.takes_nan:
        return _own_tree(fitted.with_fallback())
    return _as_fitted(fitted, fitted.trees[0])


def _as_fitted(fitted: "_Fitted", tree: Any) -> Tree:
    """A node for each of the model's. In a forest, a leaf's answer is its votes."""
    splits, values, builder = _splits(tree), tree.value.tolist(), TreeBuilder(())
    cuts: list[set[Cut]] = [set() for _ in fitted.features]
    built: dict[int, int] = {}
    for node, (at, last_left, goes_left, left, right) in reversed(list(enumerate(splits))):
        if left == _LEAF:
            votes = tuple(map(tuple, values[node]))
            is_alone = len(fitted.trees) == 1
            built[node] = builder.leaf(elect(votes, fitted.classes) if is_alone else votes)
            continue
        # An infinite threshold only parts the missing values from the rest.
        cuts[at].add(Cut(threshold := min(last_left, ANY_NUMBER.threshold)))
        edges = [(Compare("<=", threshold), built[left]), (Compare(">", threshold), built[right])]
        built[node] = builder.ask(
            fitted.features[at].name, edges, built[left if goes_left else right]
        )
    return Tree(_with_cuts(fitted.features, cuts), builder.tree().stored, (built[0],))


def _with_cuts(features: Sequence[Feature], cuts: Sequence[set[Cut]]) -> tuple[Feature, ...]:
    return tuple(
        replace(feature, cuts=tuple(sorted(used))) if used else feature
        for feature, used in zip(features, cuts, strict=True)
    )


def _own_tree(fitted: "_Fitted") -> Tree:
    splits, values, builder = _splits(fitted.trees[0]), fitted.trees[0].value, TreeBuilder(())
    cuts: list[set[Cut]] = [set() for _ in fitted.features]
    ways = _ways(splits, fitted.features)
    built: dict[_Visit, int] = {}
    for visit in sorted(ways, reverse=True):
        split, children = splits[visit.node], [built[child] for child in ways[visit]]
        if not children:
            built[visit] = builder.leaf(fitted.answer(values[visit.node]))
        elif len(children) == 1:
            built[visit] = children[0]
        else:
            cut = Cut(split.last_left if split.last_left < inf else 0.0)
            cuts[split.feature].add(cut)
            feature = Feature(fitted.features[split.feature].name, (MISSING,), (cut,))
            built[visit] = builder.ask(feature.name, zip(feature.tests(0), children, strict=False))
    return Tree(_with_cuts(fitted.features, cuts), builder.tree().stored, (built[min(ways)],))


class _Fitted(NamedTuple):
    #: The model's `tree_` objects, in the order in which it adds up their values.
    trees: list[Any]
    features: tuple[Feature, ...]
    #: The classes of each output. A regressor has none.
    classes: tuple[tuple[Answer, ...], ...]
    takes_nan: bool

    @classmethod
    def of(cls, model: Any, names: Sequence[str] | None, missing: Missing) -> "_Fitted":
        with needs("sklearn"):
            from sklearn import ensemble, tree
            from sklearn.utils import get_tags

        kinds = (
            *(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
            *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
            *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
        )
        if not isinstance(model, kinds):
            cause = f"a {type(model).__name__} is no decision tree, random forest or extra trees"
            raise InputError(f"{cause} of scikit-learn")
        if not hasattr(model, "tree_") and not hasattr(model, "estimators_"):
            raise InputError(f"this {type(model).__name__} is not fitted")
        trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
        names = feature_names_of(model, names)
        takes_nan = get_tags(model).input_tags.allow_nan
        if missing is None:
            missing = any(map(_saw_missing_values, trees))
        if isinstance(missing, bool):
            missing = names if missing and takes_nan else ()
        missable = {missing} if isinstance(missing, str) else set(missing)
        if strange := missable.difference(names):
            raise unknown("feature", min(strange, key=str), names)
        features = tuple(Feature(name, (MISSING,) * (name in missable), ()) for name in names)
        classes = getattr(model, "classes_", [])
        by_output = classes if isinstance(classes, list) else [classes]
        return cls(trees, features, tuple(tuple(c.tolist()) for c in by_output), takes_nan)

    def with_fallback(self) -> "_Fitted":
        """The model's own trees answer for the features that have no branch for NaN."""
        asked = {at for tree in self.trees for at in tree.feature.tolist() if at >= 0}
        required = {at for at in asked if not self.features[at].values}
        if not required or not self.takes_nan:
            return self
        members = tuple(_as_fitted(self, tree) for tree in self.trees)
        fallback = Fallback(members, self.classes if len(members) > 1 else ())
        features = (
            Required.of(feature, fallback) if at in required else feature
            for at, feature in enumerate(self.features)
        )
        return self._replace(features=tuple(features))

    def answer(self, value: NDArray[np.float64]) -> Answer:
        """What `predict` makes of outputs × classes."""
        return elect(value.tolist(), self.classes)


def _saw_missing_values(tree: Any) -> bool:
    """A split that saw none sends them to its larger side, and to the right on a tie."""
    splits, sizes = tree.children_left != _LEAF, tree.n_node_samples
    is_left_larger = sizes[tree.children_left] > sizes[tree.children_right]
    is_learnt = (tree.missing_go_to_left != is_left_larger) | np.isinf(tree.threshold)
    return bool(is_learnt[splits].any())


def feature_names_of(model: Any, given: Sequence[str] | None = None) -> list[str]:
    """The given names, those that the model saw, or x0, x1, … as in scikit-learn."""
    count = model.n_features_in_
    if given is None:
        given = getattr(model, "feature_names_in_", [f"x{index}" for index in range(count)])
    if len(names := [str(name) for name in given]) != count or len(set(names)) != count:
        raise InputError(f"the model needs {count} different feature names")
    return names


class _MeanPrediction(Task):
    name = "mean-prediction"

    def __init__(self, fitted: _Fitted, values: NDArray[np.float64]) -> None:
        self.fitted, self.values = fitted, values

    def answers(self, system: RuleSystem, summary: Rules) -> tuple[Answer, ...]:
        return (self.fitted.answer(mean_in_order(self.values[list(summary)])),)


class _Split(NamedTuple):
    feature: int
    #: The greatest 64-bit float that goes left.
    last_left: float
    missing_goes_left: bool
    left: int
    right: int


def _splits(tree: Any) -> list[_Split]:
    columns = (tree.feature, tree.threshold, tree.missing_go_to_left)
    return [
        _Split(feature, _last_left(threshold), bool(goes_left), left, right)
        for feature, threshold, goes_left, left, right in zip(
            *(column.tolist() for column in (*columns, tree.children_left, tree.children_right)),
            strict=True,
        )
    ]


def _last_left(threshold: float) -> float:
    """scikit-learn rounds an input to 32 bits before it compares it with a 64-bit threshold."""
    if threshold >= float(np.finfo(np.float32).max):
        return inf
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-inf))
    middle = (float(below) + float(np.nextafter(below, np.float32(inf)))) / 2
    return middle if np.float32(middle) == below else nextafter(middle, -inf)


class _Visit(NamedTuple):
    """A node, and the masks of the features under it that are known to be present, or missing."""

    node: int
    present: int
    absent: int


def _ways(splits: list[_Split], features: Sequence[Feature]) -> dict[_Visit, list[_Visit]]:
    """Where low, high and missing values go. Missing ones need a branch of their own here."""
    asked = [0] * len(splits)
    # scikit-learn numbers a node before its children.
    for node, split in reversed(list(enumerate(splits))):
        if split.left != _LEAF:
            asked[node] = 1 << split.feature | asked[split.left] | asked[split.right]
    ways: dict[_Visit, list[_Visit]] = {}
    waiting = [_Visit(0, sum(1 << at for at, f in enumerate(features) if not f.values), 0)]
    while waiting:
        if (visit := waiting.pop()) in ways:
            continue
        node, present, absent = visit
        at, last_left, goes_left, left, right = splits[node]
        sides = []
        if left != _LEAF and not absent >> at & 1:
            sides = [(left, present | 1 << at, absent)]
            # An infinite threshold only parts the missing values from the rest.
            if last_left < inf or not present >> at & 1:
                sides.append((right if last_left < inf else left, present | 1 << at, absent))
        if left != _LEAF and not present >> at & 1:
            sides.append((left if goes_left else right, present, absent | 1 << at))
        ways[visit] = [
            _Visit(to, these & asked[to], those & asked[to]) for to, these, those in sides
        ]
        waiting += ways[visit]
        advice = "pass missing=False, or the names of the features that can be missing"
        limits.require_at_most(len(ways) - len(splits), MAX_COPIES, "copies of nodes", advice)
    return ways


class _Range(NamedTuple):
    """The numbers above `low` and up to `high`, and perhaps "missing"."""

    low: float
    high: float
    has_missing: bool

    def term(self, name: str) -> Term:
        above, up_to = Compare(">", self.low), Compare("<=", self.high)
        if (self.low, self.high) == (-inf, inf):
            return Term(name, (MISSING,), negated=True)
        options: list[Option] = []
        if self.low < self.high:
            is_bounded = self.low > -inf and self.high < inf
            options.append(
                Between(above, up_to) if is_bounded else up_to if self.high < inf else above
            )
        return Term(name, (*options, *[MISSING] * self.has_missing))


def _leaves(tree: Any, features: Sequence[Feature]) -> Iterator[tuple[int, list[Term]]]:
    """Each leaf that an input can reach, with one condition for each feature on its path."""
    splits = _splits(tree)
    waiting: list[tuple[int, dict[int, _Range]]] = [(0, {})]
    while waiting:
        node, ranges = waiting.pop()
        at, last_left, goes_left, left, right = splits[node]
        if left == _LEAF:
            yield node, [allowed.term(features[at].name) for at, allowed in ranges.items()]
            continue
        before = ranges.get(at, _Range(-inf, inf, bool(features[at].values)))
        low, high, has_missing = before
        for child, part in (
            (right, _Range(max(low, last_left), high, has_missing and not goes_left)),
            (left, _Range(low, min(high, last_left), has_missing and goes_left)),
        ):
            if part.low < part.high or part.has_missing:
                waiting.append((child, ranges if part == before else {**ranges, at: part}))
