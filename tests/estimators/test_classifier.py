"""The classifier under caps and weights."""

from fractions import Fraction

import numpy as np
import pytest

import exactree
from exactree import InputError
from tests.oracle import Plain

pytest.importorskip("sklearn")
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from exactree import OptimalTreeClassifier


def noisy(seed, rows=24):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (rows, 3))
    return X, (X[:, 0] > 1) + (X[:, 1] + rng.integers(0, 3, rows) > 3) * 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("parameters", "caps", "min_leaf"),
    [
        ({"max_depth": 2}, {"depth": 2}, 1),
        ({"max_leaf_nodes": 3}, {"leaves": 3}, 1),
        ({"min_samples_leaf": 5}, {}, 5),
        ({"max_depth": 2, "min_samples_leaf": 0.13}, {"depth": 2}, 4),
        ({"max_depth": 2, "min_weight_fraction_leaf": 0.2}, {"depth": 2}, 5),
    ],
)
def test_a_cap_gives_the_fewest_errors_and_then_the_fewest_leaves(seed, parameters, caps, min_leaf):
    X, y = noisy(seed)
    model = OptimalTreeClassifier(**parameters).fit(X, y)
    plain = Plain.of(exactree.Table(X, y, list("abc"), numeric=list("abc")))
    best = plain.with_leaves(min_leaf=min_leaf).optimum("errors,leaves", caps)
    assert ((model.predict(X) != y).sum(), model.get_n_leaves()) == best
    assert model.tree_.predict(X) == model.predict(X).tolist()


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.3, 2: 5}])
def test_weights_mean_what_they_mean_to_cart(class_weight):
    X, y = np.repeat([[0], [1]], 6, axis=0), [0, 0, 0, 0, 0, 1, 0, 1, 1, 2, 2, 2]
    weights = np.array([1, 2, 0, 1, 3, 1, 0.5, 1, 1, 2, 0, 2.5])
    ours, cart = (
        learner(max_depth=1, class_weight=class_weight).fit(X, y, sample_weight=weights)
        for learner in (OptimalTreeClassifier, DecisionTreeClassifier)
    )
    assert ours.predict_proba(X) == pytest.approx(cart.predict_proba(X))
    assert ours.tree_.predict(X) == ours.predict(X).tolist() == cart.predict(X).tolist()


def test_balanced_classes_tie_exactly_and_the_first_wins():
    model = OptimalTreeClassifier(max_depth=1, class_weight="balanced")
    model.fit([[0]] * 10, list("aaabbbbbbb"))
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]
    assert model.predict([[0]]).tolist() == model.tree_.predict([[0]]) == ["a"]
    assert model.result_.value == Fraction(5)


def test_leaves_that_look_alike_keep_their_own_numbers_and_shares():
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 2, axis=0)
    model = OptimalTreeClassifier(max_depth=2).fit(X, [0, 1] * 4, [3, 1, 1, 4, 1, 9, 7, 1])
    assert model.predict_proba(X[::2])[:, 1].tolist() == [1 / 4, 4 / 5, 9 / 10, 1 / 8]
    assert sorted(model.apply(X[::2])) == [2, 3, 5, 6]
    nodes = model.tree_.graph.nodes
    assert [nodes[number]["answer"] for number in model.apply(X)] == model.predict(X).tolist()


def test_the_same_tree_has_carts_importances():
    sizes = [9, 8, 20, 20]
    X = np.repeat([[0, 0, 7], [0, 1, 7], [1, 0, 7], [1, 1, 7]], sizes, axis=0)
    y = np.repeat([0, 1, 2, 2], sizes)
    ours, cart = OptimalTreeClassifier(max_depth=2), DecisionTreeClassifier(max_depth=2)
    assert ours.fit(X, y).feature_importances_ == pytest.approx(cart.fit(X, y).feature_importances_)
    assert (ours.get_depth(), ours.get_n_leaves()) == (2, 3)
    assert ours.fit(X, y * 0).feature_importances_.tolist() == [0, 0, 0]


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix])
def test_sparse_rows_act_as_dense_ones(form):
    X, y = noisy(0)
    dense, model = (OptimalTreeClassifier(max_depth=2).fit(rows, y) for rows in (X, form(X)))
    assert model.tree_ == dense.tree_
    assert model.predict_proba(form(X)).tolist() == dense.predict_proba(X).tolist()


def test_a_sparse_matrix_past_the_limits_is_refused_before_it_is_filled_in():
    with pytest.raises(exactree.LimitError, match="cells"):
        OptimalTreeClassifier(max_depth=1).fit(sparse.csr_array((10**6, 10**4)), np.zeros(10**6))


def test_no_leaf_is_lighter_than_its_share():
    X, weights = np.arange(8)[:, None], np.array([1, 1, 9, 9, 9, 9, 9, 9])
    free, bound = (
        OptimalTreeClassifier(max_depth=2, min_weight_fraction_leaf=share) for share in (0, 0.1)
    )
    assert free.fit(X, list("aabbbccc"), weights).predict(X).tolist() == list("aabbbccc")
    assert bound.fit(X, list("aabbbccc"), weights).predict(X).tolist() == list("bbbbbccc")


def test_too_few_rows_for_a_split_make_one_leaf():
    model = OptimalTreeClassifier(min_samples_leaf=5).fit([[0], [1], [2]], list("abb"))
    assert model.predict([[0]]).tolist() == ["b"]


def test_binary_splits_send_the_missing_and_the_new_down_a_side():
    X = [["a", 1], ["b", 1], ["c", 1], ["a", 5], ["b", 5], ["c", 5], ["b", None], ["c", None]]
    y = list("xyyxzzzz")
    model = OptimalTreeClassifier(max_depth=2, splits="binary").fit(X, y)
    assert (model.get_n_leaves(), model.predict(X).tolist()) == (3, y)
    new = [["new", 0], ["new", None]]
    assert model.predict(new).tolist() == model.tree_.predict(new) == ["y", "z"]
    assert model.set_params(unseen="error").predict(X).tolist() == y


@pytest.mark.parametrize(
    "wrong",
    [
        {"max_depth": 0},
        {"max_leaf_nodes": 2.5},
        {"min_samples_leaf": 0},
        {"min_samples_leaf": 1.0},
        {"class_weight": "even"},
    ],
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        OptimalTreeClassifier(**wrong).fit(*noisy(0))


def test_a_negative_class_weight_is_refused():
    with pytest.raises(InputError, match="negative"):
        OptimalTreeClassifier(class_weight={0: -1}).fit(*noisy(0))
