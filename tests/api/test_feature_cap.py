from itertools import combinations
from random import Random

import pytest

import exactree
from exactree.checker.side_constraints import features_asked
from tests.differential.variants import many_valued_table
from tests.oracle import Plain
from tests.strategies import random_system, random_table

COSTS = ["depth", "nodes,depth", "depth,leaves", "average-depth", "cost", "errors,nodes"]


def best(problem, minimize, most, depth):
    """Over every set of `most` features, by the oracle."""
    plain, width = Plain.of(problem), len(problem.features)
    optima = (
        plain._replace(questions=[q for q in plain.questions if q[0] in kept]).optimum(
            minimize, {"depth": depth} if depth else None
        )
        for kept in combinations(range(width), min(most, width))
    )
    return min(filter(None, optima), default=None)


def agrees(problem, minimize, most, depth=None, engine="auto"):
    result = exactree.solve(problem, minimize, max_features=most, max_depth=depth, engine=engine)
    if (expected := best(problem, minimize, most, depth)) is None:
        return result.status == "infeasible"
    assert len(features_asked(result.strategy)) <= most
    return result.status == "optimal" and tuple(b.value for b in result.bounds) == expected


@pytest.mark.parametrize("minimize", COSTS)
def test_tables_against_brute_force(minimize):
    for seed in range(40):
        rng = Random(seed)
        table = random_table(rng, max_rows=9, max_features=6, priced=True)
        assert agrees(table, minimize, rng.randint(0, 3), rng.choice([None, 2])), seed


def test_many_valued_decisions_against_brute_force():
    for seed in range(100):
        rng = Random(seed)
        assert agrees(many_valued_table(rng), rng.choice(COSTS[:5]), rng.randint(1, 3)), seed


@pytest.mark.parametrize("engine", ["auto", "sat"])
def test_rule_systems_against_brute_force(engine):
    for seed in range(20):
        rng = Random(seed)
        system = random_system(rng, features=4, rules=3, values=2, numbers=0.2)
        assert agrees(system, "nodes", rng.randint(1, 4), engine=engine), seed


@pytest.mark.parametrize(
    "options", [{"tree": "ndt"}, {"splits": "binary"}, {"count": True}, {"certify": True}]
)
def test_what_it_cannot_serve_is_refused(options):
    with pytest.raises(exactree.InputError, match="--max-features does not go with"):
        exactree.solve(exactree.Table(["01", "10"], "ab"), max_features=1, **options)


def test_a_leaf_that_another_feature_would_split_must_be_certain_enough():
    table = exactree.Table(["00", "01", "10", "11"], "abba")
    assert exactree.solve(table, max_features=1, uncertainty="me", alpha=0).status == "infeasible"
    assert exactree.solve(table, max_features=1, uncertainty="me", alpha=0.5).depth == 1


@pytest.mark.parametrize("minimize", ["depth", "errors"])
def test_the_tree_takes_whole_rows_of_its_table(minimize):
    table = exactree.read("instances/reducts/clinic.csv")
    rows = [table.row(at) for at in range(len(table))]
    tree = exactree.solve(table, minimize, max_features=3).tree
    assert tree.predict([list(row.values()) for row in rows]) == tree.predict(rows)
