import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import exactree
from exactree.engines.greedy import errors


def noisy(seed, rows=300):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(rows, 4)).astype(np.float32).astype(float)
    classes = (cells[:, 0] * cells[:, 1] + cells[:, 2] + random.normal(size=rows) / 2).round() % 3
    return cells, classes.astype(int), random.integers(1, 1000, rows)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("depth", "leaves", "least"), [(3, None, 1), (None, 9, 1), (5, 12, 7), (None, None, 10)]
)
def test_it_is_no_worse_than_cart(seed, depth, leaves, least):
    cells, classes, weights = noisy(seed)
    cart = DecisionTreeClassifier(
        max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=least, random_state=0
    )
    wrong = cart.fit(cells, classes, weights).predict(cells) != classes
    table = exactree.Table(cells, classes, weights=weights)
    caps = {"max_depth": depth, "max_leaves": leaves, "min_leaf": least}
    assert exactree.solve(table, "errors", engine="greedy", **caps).errors <= weights[wrong].sum()


def test_a_tree_too_large_to_prune_by_size_keeps_to_its_cap(monkeypatch):
    monkeypatch.setattr(errors, "MOST_LEAVES_BY_SIZE", 4)
    cells, classes, _ = noisy(0)
    cart = DecisionTreeClassifier(max_leaf_nodes=10, random_state=0).fit(cells, classes)
    result = exactree.solve(exactree.Table(cells, classes), "errors", engine="greedy", max_nodes=19)
    assert result.nodes <= 19
    assert result.errors <= (cart.predict(cells) != classes).sum()


def test_with_no_cap_only_equal_rows_are_wrong_and_that_is_proved():
    table = exactree.Table(["00", "00", "00", "01", "10", "11"], "aabbba", weights=[1, 1, 5] * 2)
    result = exactree.solve(table, "errors", engine="greedy")
    assert (result.status, result.errors) == ("optimal", 2)
    assert exactree.solve(table, max_errors=1, engine="greedy").status == "infeasible"


def test_a_dear_leaf_is_not_bought():
    table = exactree.Table(*noisy(1)[:2])
    sizes = [exactree.solve(table, leaf_price=p, engine="greedy").leaves for p in (0.5, 3, 300)]
    assert sizes[0] > sizes[1] > sizes[2] == 1


@pytest.mark.parametrize("cost", ["depth", "nodes", "leaves", "average-depth"])
def test_it_gets_under_a_cap_on_errors_or_on_uncertainty(cost):
    cells, classes, _ = noisy(2)
    cells[::7, 2] = np.nan
    table = exactree.Table(cells, classes)
    assert 0 < exactree.solve(table, cost, max_errors="20%", engine="greedy").errors <= 60
    assert exactree.solve(table, cost, uncertainty="rt", alpha=0.01, engine="greedy").errors > 0


@pytest.mark.parametrize("splits", ["multiway", "binary"])
@pytest.mark.parametrize(
    ("classes", "options", "answers"),
    [
        ("abbbcc", {}, [("a", "b"), "b", "c"]),
        ("abbbcc", {"conflicts": "majority", "weights": [2, 1, 1, 1, 1, 1]}, ["a", "b", "c"]),
        ("aabbcc", {"weights": [0, 0, 1, 1, 1, 1]}, ["a", "b", "c"]),
    ],
)
def test_full_leaves_with_no_errors_on_conflicts_and_weightless_rows(
    classes, options, answers, splits
):
    table = exactree.Table(["x", "x", "y", "y", "z", "z"], classes, **options)
    result = exactree.solve(table, "leaves", min_leaf=2, splits=splits, engine="greedy")
    assert result.tree.predict([["x"], ["y"], ["z"]]) == answers
    assert exactree.solve(table, min_leaf=3, splits=splits, engine="greedy").tree is None
