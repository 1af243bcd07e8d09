from random import Random

import numpy as np
import pytest

from exactree.engines.hitting_set import lagrangian, sparse
from exactree.engines.hitting_set.incidence import Incidence
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings

ELEMENTS = 14


def drawn(seed):
    """Small edges, in one group or two, with the least price of a set that meets them all."""
    rng = Random(seed)
    groups = rng.choice([[range(ELEMENTS)], [range(7), range(7, ELEMENTS)]])
    edges = [
        rng.sample(rng.choice(groups), rng.choice([2, 3, 3])) for _ in range(rng.randint(8, 40))
    ]
    prices = np.array(rng.choices(rng.choice([[1], [1, 2, 5], [100, 101, 103]]), k=ELEMENTS))
    sets = np.arange(2**ELEMENTS)[:, None] >> np.arange(ELEMENTS) & 1
    meets_all = np.all([sets[:, edge].any(axis=1) for edge in edges], axis=0)
    pairs = np.array([(at, element) for at, edge in enumerate(edges) for element in edge]).T.copy()
    return edges, Incidence(*pairs, prices, np.arange(ELEMENTS)), (sets[meets_all] @ prices).min()


@pytest.mark.parametrize("engine", ["auto", "search", "sat", "cpsat"])
def test_every_report_is_true_and_the_last_is_exact(monkeypatch, engine):
    # Otherwise the first local search and the brief exact one would leave nothing to the rest.
    monkeypatch.setattr(sparse, "FIRST_STEPS", 0)
    monkeypatch.setattr(sparse, "FEW_EDGES", 0)
    for seed in range(20):
        edges, incidence, least = drawn(seed)

        def report(search, edges=edges, incidence=incidence, least=least):
            assert search.lower <= least <= search.upper == incidence.prices[search.best].sum()
            assert all(set(edge) & set(search.best) for edge in edges)

        budget = Budget(Deadline())
        search = sparse.SparseSearch(incidence, EngineName(engine), budget, Settings(), report)
        budget.deadline.run(lambda search=search: list(search.work()))
        report(search)
        assert search.lower == search.upper


def test_the_lagrangian_bound_reaches_the_linear_one_on_an_odd_cycle():
    edges, elements = np.repeat(np.arange(9), 2), (np.arange(18) + 1) // 2 % 9
    incidence = Incidence(edges, elements, np.full(9, 2), np.arange(9))
    assert max(lagrangian.bounds(incidence, 10)) == 9
