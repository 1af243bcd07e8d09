"""`from_sklearn` and `tree_from_sklearn`: a fitted model as a problem, or as a tree."""

from collections.abc import Collection, Sequence

from exactree.api.tree import Tree
from exactree.io.arguments import Estimator
from exactree.io.trees.sklearn_models import model_rules, model_tree
from exactree_models.rules import RuleSystem


def from_sklearn(
    model: Estimator,
    feature_names: Sequence[str] | None = None,
    *,
    missing: bool | Collection[str] | None = None,
) -> RuleSystem:
    """A fitted model of scikit-learn as a rule system, with a rule for each leaf.

    Parameters
    ----------
    model
        A fitted decision tree, random forest or extra-trees model.
    feature_names
        By default the names that the model saw, or else x0, x1, …
    missing
        Which features get a third branch for a missing value: all, none, or those named. By default
        all do if the model shows that it was fitted on missing values, and otherwise none. A row
        that lacks a feature with no such branch goes to the model's own trees, which a tree for
        this system keeps as its fallback.

    Returns
    -------
    RuleSystem
        Every input's answer is what `model.predict` gives.

    Examples
    --------
    >>> import exactree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2], [3]], ["low", "high", "high"])
    >>> len(exactree.from_sklearn(model, ["size"]).rules)
    2
    """
    return model_rules(model, feature_names, missing)


def tree_from_sklearn(
    model: Estimator,
    feature_names: Sequence[str] | None = None,
    *,
    missing: bool | Collection[str] | None = None,
) -> Tree:
    """A fitted decision tree of scikit-learn, with its own questions.

    Parameters
    ----------
    model
        A fitted decision tree.
    feature_names
        By default the names that the model saw, or else x0, x1, …
    missing
        Which features get a third branch for a missing value: all, or those named. By default none
        does, and each question sends NaN where the model does.

    Returns
    -------
    Tree
        It answers every row as `model.predict` does.

    Examples
    --------
    >>> import exactree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2], [3]], ["low", "high", "high"])
    >>> exactree.tree_from_sklearn(model, ["size"]).predict([{"size": 0}, {"size": 9}])
    ['low', 'high']
    """
    return Tree.of(model_tree(model, feature_names, missing))
