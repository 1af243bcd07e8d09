import pickle
import runpy
from itertools import product

import numpy as np
import pytest

from exactree import InputError, from_sklearn, predict, simplify, solve, verify
from exactree.api.sklearn_models import tree_from_sklearn

pytest.importorskip("sklearn")
from sklearn import ensemble, tree

SMALL = {"max_depth": 2, "n_estimators": 4, "random_state": 0}
MODELS = [
    tree.DecisionTreeClassifier(max_depth=4, random_state=0),
    tree.DecisionTreeRegressor(max_depth=3, random_state=0),
    tree.ExtraTreeClassifier(max_depth=4, random_state=0),
    ensemble.RandomForestClassifier(**SMALL),
    ensemble.RandomForestClassifier(n_estimators=1, max_depth=3, random_state=0),
    ensemble.ExtraTreesClassifier(**SMALL),
    ensemble.RandomForestRegressor(**{**SMALL, "n_estimators": 3}),
]


def data(seed, with_missing=False, outputs=1):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (40, 2)) / 10
    y = rng.integers(0, 3, (40, outputs))
    if with_missing:
        X[(y[:, 0] == 1) & (rng.random(40) < 0.8), 0] = np.nan
    return X, y[:, 0] if outputs == 1 else y


def borderline_rows(model, system):
    """Each threshold, the floats of both widths next to it, and NaN, in every combination."""
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    columns = []
    for at, feature in enumerate(system.features):
        given = np.concatenate([t.threshold[t.feature == at] for t in trees])
        wide = np.array([0.0, *given[np.isfinite(given)], *(cut.threshold for cut in feature.cuts)])
        near = [
            np.nextafter(x, x.dtype.type(to)) for x in (wide, wide.astype("f4")) for to in (-9, 9)
        ]
        columns.append(np.unique(np.concatenate([wide, *near, [np.nan]])))
    return np.array(list(product(*columns)))


@pytest.mark.parametrize(("with_missing", "missing"), [(False, None), (True, None), (True, False)])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_optimal_tree_predicts_what_the_model_predicts(model, with_missing, missing):
    system = from_sklearn(model.fit(*data(1, with_missing)), missing=missing)
    rows, result = borderline_rows(model, system), solve(system, "leaves")
    assert result.status == "optimal"
    assert result.tree.predict(rows) == model.predict(rows).tolist()
    if hasattr(model, "tree_") and missing is None:
        assert with_missing or result.value <= model.get_n_leaves()
        assert tree_from_sklearn(model).predict(rows) == model.predict(rows).tolist()
        assert with_missing or not simplify(model).introns
        assert verify(tree_from_sklearn(model), result.tree).valid
        fewest = simplify(model, minimize="leaves")
        assert fewest.value <= result.value if with_missing else fewest.value == result.value
        assert fewest.tree.predict(rows) == model.predict(rows).tolist()


@pytest.mark.parametrize("model", [MODELS[0], MODELS[3]])
def test_several_outputs_are_a_tuple(model):
    X, y = data(2, outputs=2)
    y[:, 1] %= 2
    system = from_sklearn(model.fit(X, y), missing=False)
    assert solve(system).tree.predict(X) == list(map(tuple, model.predict(X).tolist()))


def test_a_stump_rounds_its_input_to_32_bits():
    model = tree.DecisionTreeClassifier().fit([[0.0], [0.2]], ["low", "high"])
    assert model.tree_.threshold[0] == 0.10000000149011612
    assert model.predict([[0.100000002]]).tolist() == ["low"]
    assert solve(from_sklearn(model)).tree.predict([[0.100000002]]) == ["low"]


@pytest.mark.parametrize("seed", range(12))
def test_ties_and_rounding_of_the_mean_vote(seed):
    """Tenths add up differently in another order, and often tie."""
    model = ensemble.RandomForestClassifier(6, max_depth=2, random_state=seed).fit(*data(seed))
    rng = np.random.default_rng(seed)
    for member in model.estimators_:
        value = member.tree_.value
        value[:, 0] = rng.permuted(np.tile([0.1, 0.2, 0.7], (len(value), 1)), axis=1)
    rows = np.array(list(product(np.arange(11) / 20 + 0.01, repeat=2)))
    system = from_sklearn(model, missing=False)
    assert solve(system).tree.predict(rows) == model.predict(rows).tolist()


def test_names_and_labels_stay_as_they_are():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"Age": [1, 2, 3, 4], "age <b>": [0, 0, 1, 0]})
    for labels in (["01", " a", "1", "01"], [True, False, False, True], [10, -1, 10, 7]):
        model = ensemble.RandomForestClassifier(3, bootstrap=False, random_state=0).fit(
            frame, labels
        )
        predicted = solve(from_sklearn(model)).tree.predict(frame[["age <b>", "Age"]])
        assert list(map(repr, predicted)) == list(map(repr, labels))


def test_which_features_can_be_missing():
    model = tree.DecisionTreeClassifier().fit([[0, 5], [1, 5]], [0, 1])
    sizes = [solve(from_sklearn(model, "ab", missing=m)).leaves for m in (True, ["a"], "b", False)]
    assert sizes == [3, 3, 2, 2]
    as_fitted = tree_from_sklearn(model, missing=False)
    assert as_fitted.walk({"x0": None}.get) == model.predict([[np.nan, 5]])[0]


def test_only_a_model_that_saw_missing_values_gets_branches_for_them():
    for model, with_missing in product(MODELS, [False, True]):
        system = from_sklearn(model.fit(*data(1, with_missing)))
        assert with_missing or not any(feature.values for feature in system.features)
    assert from_sklearn(MODELS[0].fit(*data(1, True))).features[0].values == ("?",)


def test_a_stopped_search_is_no_larger_than_the_fitted_tree():
    rng = np.random.default_rng(0)
    model = tree.DecisionTreeRegressor(random_state=0).fit(rng.random((150, 12)), rng.random(150))
    result = solve(from_sklearn(model), "leaves", memory=1)
    assert (result.stopped, result.value) == ("memory-limit", model.get_n_leaves())


def test_missing_values_in_a_table_and_in_saved_trees(tmp_path):
    pandas = pytest.importorskip("pandas")
    model = MODELS[3].fit(*data(1))
    found = solve(from_sklearn(model), "leaves").tree
    rows = [[np.nan, 0.1], [0.3, np.nan], [0.3, 0.1]]
    frame = pandas.DataFrame(rows, columns=["x0", "x1"])
    expected = model.predict(rows).tolist()
    assert list(predict(found, frame).answers) == expected
    assert pickle.loads(pickle.dumps(found)).predict(rows) == expected
    for name in ("a.json", "a.py"):
        found.save(tmp_path / name)
    assert list(predict(tmp_path / "a.json", frame).answers) == expected
    assert list(map(runpy.run_path(tmp_path / "a.py")["predict"], rows)) == expected


def test_a_model_that_never_splits():
    model = ensemble.RandomForestClassifier(3).fit([[0], [1]], ["only", "only"])
    assert str(solve(from_sklearn(model)).tree) == "always → only"


def test_refusals():
    stump = tree.DecisionTreeClassifier().fit([[0, 5], [1, 5]], [0, 1])
    for call, message in [
        (lambda: from_sklearn(tree.DecisionTreeClassifier()), "not fitted"),
        (lambda: from_sklearn(ensemble.GradientBoostingClassifier()), "is no decision tree"),
        (lambda: from_sklearn(stump, ["a", "a"]), "2 different"),
        (lambda: from_sklearn(stump, missing=["x2"]), "no feature 'x2'"),
        (lambda: solve(stump), "from_sklearn"),
        (lambda: simplify(MODELS[3].fit(*data(0))), "this is a forest"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
