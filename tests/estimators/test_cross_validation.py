from dataclasses import replace

import numpy as np
import pytest

import exactree
from exactree.api.results import Status
from exactree.runtime.deadline import Stop

pytest.importorskip("sklearn")
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold

from exactree import OptimalTreeClassifier, OptimalTreeClassifierCV

RNG = np.random.default_rng(0)
X = RNG.integers(0, 6, (150, 3)) / 6
Y = ((X[:, 0] > 0.4) & (X[:, 1] > 0.3)) ^ (RNG.random(150) < 0.08)


def test_it_finds_the_size_of_the_rule_under_the_noise():
    model = OptimalTreeClassifierCV(n_jobs=2).fit(X, Y)
    assert model.best_params_ == {"max_depth": 3, "max_leaf_nodes": 3}
    assert model.best_score_ == model.cv_results_["mean_test_score"].max()
    assert model.tree_ == OptimalTreeClassifier(**model.best_params_).fit(X, Y).tree_


@pytest.mark.parametrize("scoring", [None, "neg_brier_score"])
def test_the_scores_are_those_of_a_search_for_each_size(scoring):
    # With such weights, no two trees tie for the fewest errors.
    weights, groups = np.random.default_rng(1).integers(1, 1000, len(Y)), np.arange(len(Y)) % 7
    options = {"cv": GroupKFold(3), "scoring": scoring}
    ours = OptimalTreeClassifierCV(2, max_leaf_nodes=3, **options)
    grid = GridSearchCV(
        OptimalTreeClassifier(max_depth=2), {"max_leaf_nodes": [1, 2, 3]}, **options
    )
    for search in (ours, grid):
        search.fit(X, Y, sample_weight=weights, groups=groups)
    for key, column in ours.cv_results_.items():
        assert column.tolist() == pytest.approx(grid.cv_results_[key].tolist()), key


def test_class_weights_count_in_the_choice():
    rows, rare = [[0]] * 60 + [[1]] * 40, [0] * 90 + [1] * 10
    rows, rare = np.array(rows), np.array(rare)
    folds = [(np.arange(0, 100, 2), np.arange(1, 100, 2))]
    sizes = [
        OptimalTreeClassifierCV(1, cv=folds, class_weight=weights).fit(rows, rare).get_n_leaves()
        for weights in (None, "balanced")
    ]
    assert sizes == [1, 2]


def test_a_category_or_a_class_that_a_fold_lacks_is_no_error():
    rows = [[1], [2], [1], [2], [1], [2], ["other"]]
    folds = [([0, 1, 2, 3], [4, 5, 6])]
    model = OptimalTreeClassifierCV(1, cv=folds, unseen="error").fit(rows, list("abababc"))
    assert model.cv_results_["mean_test_score"].tolist() == [1 / 3, 2 / 3]


def test_a_fold_without_a_proof_warns(monkeypatch):
    def pareto(*arguments, **options):
        front = exactree.pareto(*arguments, **options)
        timing = front.timing._replace(stopped=Stop.TIME_LIMIT)
        return replace(front, status=Status.FEASIBLE, timing=timing)

    monkeypatch.setattr("exactree.estimators.cross_validation.pareto", pareto)
    with pytest.warns(ConvergenceWarning, match="fold"):
        assert OptimalTreeClassifierCV(2).fit(X, Y).score(X, Y) > 0.85
