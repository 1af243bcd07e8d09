"""A saved, exported or simplified model answers as the fitted one does."""

from itertools import product

import numpy as np
import pytest

import exactree
from exactree import from_sklearn, simplify, solve, tree_from_sklearn, verify
from tests.io.trees.forms import assert_all_forms_answer

pandas = pytest.importorskip("pandas")
pytest.importorskip("sklearn")
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.tree import DecisionTreeClassifier  # noqa: E402

NAMES = ["x0", "x1", "x2"]
ROWS = [
    ["sun", 30.5, True],
    ["sun", 10, False],
    ["sun", 12, True],
    ["rain", 30.5, True],
    ["rain", 10, False],
    ["snow", 30.5, False],
    ["snow", 30.5, True],
]
PLANS = ["beach", "walk", "walk", "museum", "museum", "museum", "ski"]
NEW = list(product(["sun", "snow", "fog", None], [1, 11.0, 99, np.nan], [True, False, None]))


def shaped(rows, kind):
    columns = {name: [row[at] for row in rows] for at, name in enumerate(NAMES)}
    columns["x1"] = list(map(float, columns["x1"]))
    if kind == "pyarrow":
        return pytest.importorskip(kind).table(columns)
    if kind in ("pandas", "polars"):
        return pytest.importorskip(kind).DataFrame(columns)
    return rows if kind == "list" else np.array(rows, object)


@pytest.mark.parametrize("kind", ["list", "array", "polars", "pyarrow"])
def test_mixed_rows_act_as_a_pandas_frame(kind):
    reference, model = (
        exactree.OptimalTreeClassifier("nodes").fit(shaped(ROWS, each), PLANS)
        for each in ("pandas", kind)
    )
    assert model.tree_ == reference.tree_
    assert [feature.is_number for feature in model.tree_.features] == [False, True, False]
    shares = reference.predict_proba(shaped(NEW, "pandas"))
    assert model.predict_proba(shaped(NEW, kind)).tolist() == shares.tolist()


def test_a_selector_keeps_the_numbers_in_mixed_rows():
    pipeline = make_pipeline(exactree.ReductSelector(), exactree.OptimalTreeClassifier())
    assert pipeline.fit(ROWS, PLANS).predict([["sun", 29, True]]).tolist() == ["beach"]


def test_a_blank_or_na_among_numbers_is_missing():
    model = exactree.OptimalTreeClassifier().fit([[1.5], [""], [2.5], ["NA"]], list("acbc"))
    assert model.predict([[1], [3], [None]]).tolist() == list("abc")


def test_whole_numbers_beside_floats_stay_exact():
    frame = pandas.DataFrame({"id": [2**60, 2**60 + 1, 2**60 + 2], "same": 0.5})
    for rows in (frame, list(frame.itertuples(index=False))):
        model = exactree.OptimalTreeClassifier().fit(rows, list("abc"))
        assert model.predict(rows).tolist() == list("abc")


def test_the_estimators_tree_answers_new_rows_in_every_form():
    model = exactree.OptimalTreeClassifier("nodes").fit(ROWS, PLANS)
    rows, tree = [dict(zip(NAMES, row, strict=True)) for row in NEW], model.tree_
    for form in (tree, simplify(tree).tree, simplify(tree, exact=True).tree):
        assert_all_forms_answer(form, rows, model.predict(NEW).tolist())
    assert verify(exactree.Table(ROWS, PLANS, NAMES), tree).valid
    assert (tree.depth, tree.nodes) == (model.result_.depth, model.result_.nodes)
    root = tree.stored[tree.roots[0]]
    assert tree.stored[root.otherwise].counts == (
        ("beach", 1),
        ("museum", 3),
        ("ski", 1),
        ("walk", 2),
    )


def with_holes(seed, size):
    rng = np.random.default_rng(seed)
    X = rng.random((size, 3))
    y = (X.sum(axis=1) + rng.random(size) > 2).astype(int)
    X[rng.random(X.shape) < 0.2] = np.nan
    return X, np.where(np.isnan(X[:, 0]), 2, y)


@pytest.mark.parametrize("seed", range(3))
def test_simplify_adds_no_leaf_to_a_tree_fitted_on_nan(seed):
    model, (X, _) = DecisionTreeClassifier(random_state=0), with_holes(9, 150)
    model.fit(*with_holes(seed, 120))
    rows = [dict(zip(NAMES, row, strict=True)) for row in X.tolist()]
    for tree in (tree_from_sklearn(model), simplify(model).tree):
        assert tree.leaves <= model.get_n_leaves()
        assert_all_forms_answer(tree, rows, model.predict(X).tolist())


@pytest.mark.parametrize("forest", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("missing", [False, ["x1"]])
def test_a_forests_tree_keeps_the_forest_for_nan(forest, missing):
    model, (X, _) = forest(3, max_depth=2, random_state=0), with_holes(9, 150)
    tree = solve(from_sklearn(model.fit(*with_holes(0, 80)), missing=missing), "leaves").tree
    rows = [dict(zip(NAMES, row, strict=True)) for row in X.tolist()]
    is_classifier = forest is RandomForestClassifier
    assert_all_forms_answer(tree, rows, model.predict(X).tolist(), with_rules=is_classifier)
