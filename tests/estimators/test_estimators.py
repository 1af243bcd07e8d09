import pickle
from dataclasses import replace

import numpy as np
import pytest

import exactree
from exactree import InputError
from exactree.api.results import Status
from exactree.runtime.deadline import Stop

pandas = pytest.importorskip("pandas")
pytest.importorskip("sklearn")
from sklearn.base import clone  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.model_selection import cross_val_score  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.utils.estimator_checks import check_class_weight_classifiers, parametrize_with_checks  # noqa: E402

from exactree import OptimalTreeClassifier, OptimalTreeClassifierCV, ReductSelector  # noqa: E402

WEATHER = pandas.DataFrame(
    {
        "sky": ["sun", "sun", "sun", "rain", "rain", "snow"],
        "degrees": [30.5, 10, 12, 30.5, 10, 30.5],
    }
)
PLANS = ["beach", "walk", "walk", "museum", "museum", "museum"]


@parametrize_with_checks(
    [
        OptimalTreeClassifier(),
        OptimalTreeClassifier(max_depth=2),
        OptimalTreeClassifierCV(max_depth=2, cv=2),
        ReductSelector(),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    if check.func is check_class_weight_classifiers and estimator.max_depth is None:
        # Its classes are noise, whose smallest perfect tree no search proves.
        estimator = clone(estimator).set_params(max_depth=3)
    check(estimator)


def test_a_pipeline_finds_the_two_bits_that_matter():
    bits = np.random.default_rng(0).integers(0, 2, (200, 8))
    frame, y = pandas.DataFrame(bits, columns=list("abcdefgh")), bits[:, 2] ^ bits[:, 5]
    pipeline = make_pipeline(ReductSelector(), OptimalTreeClassifier("nodes"))
    pipeline.set_output(transform="pandas").fit(frame, y)
    assert pipeline[0].get_feature_names_out().tolist() == ["c", "f"]
    assert (pipeline[1].result_.status, pipeline[1].tree_.nodes) == ("optimal", 7)
    assert cross_val_score(pipeline, frame, y, cv=2).tolist() == [1, 1]


def test_a_pipeline_passes_text_through():
    pipeline = make_pipeline(ReductSelector(), OptimalTreeClassifier()).fit(WEATHER, PLANS)
    assert pipeline.predict(WEATHER).tolist() == PLANS


def test_a_value_never_seen_gets_the_commonest_class_where_it_stops():
    model = OptimalTreeClassifier("leaves").fit(WEATHER, PLANS)
    assert model.predict(WEATHER).tolist() == model.tree_.predict(WEATHER) == PLANS
    new = pandas.DataFrame({"sky": ["fog", "sun", None, "sun"], "degrees": [1, np.nan, 1, 99]})
    for fitted in (model, pickle.loads(pickle.dumps(model))):
        assert fitted.predict(new).tolist() == ["museum", "walk", "museum", "beach"]
    assert model.predict_proba(new)[1].tolist() == [1 / 3, 0, 2 / 3]
    with pytest.raises(InputError, match="row 1: the tree has no branch for sky = fog"):
        model.set_params(unseen="error").predict(new)


@pytest.mark.parametrize("dtype", ["object", "string", "category", "Float64"])
def test_missing_is_a_value_when_it_was_seen(dtype):
    cells = [1.5, 2.5, None] if dtype == "Float64" else ["a", "b", None]
    frame = pandas.DataFrame({"x": pandas.Series(cells, dtype=dtype), "same": "text"})
    assert OptimalTreeClassifier(unseen="error").fit(frame, [0, 0, 1]).predict(frame).tolist() == [
        0,
        0,
        1,
    ]
    assert ReductSelector().fit(frame, [0, 0, 1]).get_support().tolist() == [True, False]


def test_numbers_get_thresholds_unless_they_are_called_categorical():
    X, y = [[0], [1], [2], [3]], list("abcd")
    depths = [OptimalTreeClassifier(categorical=c).fit(X, y).tree_.depth for c in ((), [0], ["x0"])]
    assert depths == [2, 1, 1]
    assert OptimalTreeClassifier().fit(pandas.DataFrame(X, dtype="category"), y).tree_.depth == 1
    with pytest.raises(InputError, match="no column"):
        OptimalTreeClassifier(categorical=[1]).fit(X, y)


def test_equal_rows_answer_their_commonest_class_and_ties_go_to_the_first():
    X, y = [[0], [0], [0], [1], [1]], ["a2", "a10", "a2", "a2", "a10"]
    model = OptimalTreeClassifier().fit(X, y)
    assert model.predict([[0], [1]]).tolist() == model.tree_.predict([[0], [1]]) == ["a2", "a10"]


def end_the_search(monkeypatch, status, stopped):
    """Each fit gets a greedy tree, as from a search that ended in this way."""

    def solve(table, *_, **__):
        result = exactree.solve(table, engine="greedy")
        return replace(result, status=status, timing=result.timing._replace(stopped=stopped))

    monkeypatch.setattr("exactree.estimators.classifier.solve", solve)


def test_a_fit_without_a_proof_warns(monkeypatch):
    end_the_search(monkeypatch, Status.FEASIBLE, Stop.TIME_LIMIT)
    with pytest.warns(ConvergenceWarning, match="time-limit"):
        model = OptimalTreeClassifier().fit(WEATHER, PLANS)
    assert model.score(WEATHER, PLANS) == 1


@pytest.mark.parametrize(
    ("status", "stopped", "error"),
    [
        (Status.UNKNOWN, Stop.TIME_LIMIT, TimeoutError),
        (Status.FEASIBLE, Stop.INTERRUPTED, KeyboardInterrupt),
    ],
)
def test_no_answer_or_ctrl_c_ends_the_fit(status, stopped, error, monkeypatch):
    end_the_search(monkeypatch, status, stopped)
    with pytest.raises(error):
        OptimalTreeClassifier().fit(WEATHER, PLANS)


@pytest.mark.filterwarnings("error")
def test_a_tree_that_is_dropped_for_a_light_leaf_gives_no_warning(monkeypatch):
    def unproved_at_first(table, order, **options):
        result = exactree.solve(table, order, **options)
        return replace(result, status=Status.FEASIBLE) if options["min_leaf"] == 1 else result

    monkeypatch.setattr("exactree.estimators.classifier.solve", unproved_at_first)
    model = OptimalTreeClassifier(min_weight_fraction_leaf=0.2)
    model.fit([[0], [1], [2]], ["a", "b", "b"], sample_weight=[1, 10, 10])
    assert (model.result_.status, model.get_n_leaves()) == ("optimal", 1)
