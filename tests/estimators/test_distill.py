import json
import subprocess
import sys

import numpy as np
import pytest

from exactree import InputError, distill

pandas = pytest.importorskip("pandas")
pytest.importorskip("sklearn")
from scipy import sparse  # noqa: E402
from sklearn.compose import make_column_transformer  # noqa: E402
from sklearn.ensemble import GradientBoostingClassifier  # noqa: E402
from sklearn.linear_model import LogisticRegression  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import OneHotEncoder  # noqa: E402
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # noqa: E402

X = np.random.default_rng(0).integers(0, 6, (200, 3)) / 5
Y = np.where(X.sum(axis=1) > 1.5, "high", "low")


class Model:
    def __init__(self, predict):
        self.predict = predict


def test_a_boosted_pipeline_gets_a_tree_on_its_raw_columns():
    frame = pandas.DataFrame({"size": X[:, 0], "shade": np.where(X[:, 1] > 0.5, "dark", "pale")})
    encoder = make_column_transformer((OneHotEncoder(), ["shade"]), remainder="passthrough")
    model = make_pipeline(encoder, GradientBoostingClassifier(n_estimators=30)).fit(frame, Y)
    seen, new = frame[:120], frame[120:]
    small = distill(model, seen, max_depth=2, held_out=new)
    assert (small.status, list(small.tree.feature_named)) == ("optimal", ["size", "shade"])
    shares = [np.mean(small.tree.predict(rows) == model.predict(rows)) for rows in (seen, new)]
    assert [small.agreement, small.held_out_agreement] == pytest.approx(shares)
    assert f"on {shares[1]:.2%} of the held-out rows" in str(small)
    assert json.loads(json.dumps(small.to_json()))["agreement"] == small.agreement


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.ndarray.tolist])
def test_it_agrees_at_least_as_often_as_cart_does(form):
    model, weights = LogisticRegression().fit(X, Y), np.linspace(0, 1, len(X))
    small = distill(model, form(X), max_leaves=4, weights=weights, held_out=form(X))
    said = model.predict(X)
    agrees = small.tree.predict(X) == said
    assert small.agreement == pytest.approx(np.average(agrees, weights=weights))
    assert small.held_out_agreement == agrees.mean()
    cart = DecisionTreeClassifier(max_leaf_nodes=4).fit(X, said, weights)
    assert small.tree.leaves <= 4
    assert small.agreement >= cart.score(X, said, weights) - 1e-9


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DecisionTreeRegressor().fit(X, Y == "high"), "is a regressor"),
        (Model(lambda rows: rows[:, 0]), "predicts numbers such as"),
        (Model(lambda rows: rows > 0.5), "have the shape"),
        ("model.pkl", "not a str"),
    ],
)
def test_what_is_no_classifier_is_refused(model, cause):
    with pytest.raises(InputError, match=cause):
        distill(model, X)


def test_it_loads_without_scikit_learn():
    script = "import sys; sys.modules['sklearn'] = None; from exactree import distill"
    subprocess.run([sys.executable, "-c", script], check=True)
