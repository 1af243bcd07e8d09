"""Fitted scikit-learn trees and forests, as problems and trees that answer exactly as they do."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf, nextafter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.extras import needs
from exactree.trees import Tree
from exactree_models import limits
from exactree_models.conditions import Between, Option, Rule, Term
from exactree_models.errors import InputError, LimitError, unknown
from exactree_models.features import Compare, Cut, Feature
from exactree_models.forests import Forest, LeavesOf, MeanVote, mean_in_order
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Rules, Task
from exactree_models.tree import TreeBuilder
from exactree_models.values import MISSING, Answer

_LEAF = -1
# A branch for missing values repeats the subtree that the model sends them to.
MAX_COPIES = 500_000

Missing: TypeAlias = bool | Collection[str] | None


def from_sklearn(
    model: Any,
    feature_names: Sequence[str] | None = None,
    *,
    missing: Missing = None,
) -> RuleSystem:
    """A fitted decision tree, random forest or extra-trees model, with a rule for each leaf.

    Every input's answer is what `model.predict` gives. `missing` says which features get a third
    branch for a missing value: all, none, or those named. By default all do if the model shows that
    it was fitted on missing values, and otherwise none. A tree's `predict` follows the model's own
    splits for a row that lacks a feature with no such branch.
    """
    fitted = _Fitted.of(model, feature_names, missing)
    count = sum(tree.n_leaves for tree in fitted.trees)
    limits.require_at_most(count, limits.MAX_RULES, "leaves")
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


def tree_from_sklearn(
    model: Any,
    feature_names: Sequence[str] | None = None,
    *,
    missing: Missing = None,
) -> Tree:
    """A fitted decision tree with its own questions. The options are those of `from_sklearn`."""
    fitted = _Fitted.of(model, feature_names, missing)
    if len(fitted.trees) > 1:
        raise InputError("this is a forest; solve(from_sklearn(model)) finds one tree for it")
    return _own_tree(fitted)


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
    features = tuple(
        replace(feature, cuts=tuple(sorted(used)))
        for feature, used in zip(fitted.features, cuts, strict=True)
    )
    return Tree(features, builder.tree().stored, (built[min(ways)],))


class _Fitted(NamedTuple):
    #: The model's `tree_` objects, in the order in which it adds up their values.
    trees: list[Any]
    features: tuple[Feature, ...]
    #: The classes of each output. A regressor has none.
    classes: list[tuple[Answer, ...]]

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
        plain = cls(trees, features, [tuple(labels.tolist()) for labels in by_output])
        asked = {at for tree in trees for at in tree.feature.tolist()} if takes_nan else set()
        features = tuple(
            replace(feature, fallback=plain.predict)
            if at in asked and not feature.values
            else feature
            for at, feature in enumerate(features)
        )
        return plain._replace(features=features)

    def predict(self, read: Callable[[str], object]) -> Answer:
        """The model's answer for one row. Only the features that it asks are read."""
        values = []
        for tree in self.trees:
            node = 0
            while (left := tree.children_left[node]) != _LEAF:
                feature = self.features[tree.feature[node]]
                value = feature.read(read(feature.name))
                goes_left = (
                    tree.missing_go_to_left[node]
                    if isinstance(value, str)
                    else value <= _last_left(tree.threshold[node])
                )
                node = left if goes_left else tree.children_right[node]
            values.append(tree.value[node])
        return self.answer(mean_in_order(np.array(values)))

    def answer(self, value: NDArray[np.float64]) -> Answer:
        """What `predict` makes of outputs × classes. Several outputs give a tuple."""
        answers = value[:, 0].tolist()
        for output, labels in enumerate(self.classes):
            answers[output] = labels[value[output, : len(labels)].argmax()]
        return tuple(answers) if len(answers) > 1 else answers[0]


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
