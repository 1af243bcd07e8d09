import json
from itertools import product
from random import Random

import pytest

import exactree
from exactree import InputError, RuleSystem, Table
from tests.oracle import Plain
from tests.strategies import random_system, random_table

GOALS = [
    "depth,nodes",
    "leaves",
    "average-depth",
    "cost",
    "average-cost",
    "cost,nodes",
    "depth,average-cost",
    "average-cost,cost",
]
SKY = Table([["sun"], ["rain"], ["fog"]], ["swim", "read", "read"], names=["sky"])


def values_of(result):
    return tuple(bounds.value for bounds in result.bounds)


@pytest.mark.parametrize("seed", range(20))
def test_binary_trees_of_tables_are_those_of_brute_force(seed):
    table = random_table(Random(seed), max_rows=10, max_features=3, max_values=4, priced=True)
    plain = Plain.of(table, binary=True)
    for minimize in GOALS:
        result = exactree.solve(table, minimize, splits="binary")
        assert (result.status, values_of(result)) == ("optimal", plain.optimum(minimize))
        assert result.tree.nodes == result.nodes == 2 * result.leaves - 1
    verdict = exactree.verify(table, result.tree.to_json(), splits="binary")
    assert verdict.costs == result.verdict.costs
    for axes in (["nodes", "average-cost"], ["depth", "cost"]):
        front = exactree.pareto(table, axes, splits="binary")
        assert [point.values for point in front.points] == sorted(plain.front(axes))
        assert exactree.verify(table, front.points[0].tree, splits="binary").valid


@pytest.mark.parametrize("seed", range(15))
def test_binary_trees_of_rule_systems_are_those_of_brute_force(seed):
    system = random_system(Random(seed), features=2, rules=4, numbers=0.5).priced({"f1": 3})
    plain = Plain.of(system, binary=True)
    for minimize in ("depth,nodes", "cost,leaves"):
        result = exactree.solve(system, minimize, splits="binary")
        assert (result.status, values_of(result)) == ("optimal", plain.optimum(minimize))


@pytest.mark.parametrize("seed", range(12))
def test_binary_trees_with_errors_are_those_of_brute_force(seed):
    table = random_table(Random(seed), max_rows=10, max_features=3, max_values=4, priced=True)
    plain = Plain.of(table, binary=True)
    for minimize, caps in [
        ("errors,leaves", {"depth": 2}),
        ("errors,cost", {"leaves": 3}),
        ("average-cost,errors", {"errors": 2}),
    ]:
        options = {f"max_{cost}": cap for cost, cap in caps.items()}
        result = exactree.solve(table, minimize, splits="binary", **options)
        found = values_of(result) if result.tree else None
        assert result.status.is_proved and found == plain.optimum(minimize, caps)
        if result.tree:
            assert result.tree.nodes == result.nodes == 2 * result.leaves - 1


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
def test_other_engines_agree(engine):
    table = random_table(Random(3), max_rows=10, max_values=4)
    result = exactree.solve(table, "nodes", splits="binary", engine=engine)
    assert values_of(result) == Plain.of(table, binary=True).optimum("nodes")


@pytest.mark.parametrize("minimize", ["cost", "average-cost"])
def test_bounds_on_a_large_table_charge_a_category_once(minimize):
    rows = list(product("abcde", repeat=3))
    table = Table(rows, range(len(rows))).priced({"f1": 2, "f2": 5})
    assert exactree.solve(table, minimize, splits="binary").value == 8
    assert exactree.solve(table, minimize, splits="binary", engine="greedy").lower_bound <= 8


def test_missing_numbers_take_a_side_in_a_system_too_large_to_enumerate():
    domains = {f"f{at}": range(2) for at in range(14)} | {"x": "number"}
    system = RuleSystem([({"x": [exactree.Compare(">", 1), None]}, "a")], domains, default="b")
    result = exactree.solve(system, splits="binary")
    assert (result.verdict.check, result.nodes) == ("symbolic", 3)
    assert str(result.tree) == "x <= 1 → b\nx > 1 or missing → a"


def test_a_question_may_only_ask_whether_a_number_is_missing():
    table = Table([[1.5], [None], [2.5]], "aba", names=["x"])
    tree = exactree.solve(table, splits="binary").tree
    assert str(tree) == "x is missing → b\nx is not missing → a"
    assert tree.predict([[1e300], [None]]) == ["a", "b"]


def test_an_unseen_category_takes_the_unequal_side_in_every_export(tmp_path):
    tree = exactree.solve(SKY, splits="binary").tree
    assert str(tree) == "sky = sun → swim\nsky ≠ sun → read"
    rows, answers = [{"sky": sky} for sky in ("hail", None, "sun")], ["read", "read", "swim"]
    assert tree.predict(rows) == answers
    for suffix in ("json", "py", "rules"):
        tree.save(tmp_path / f"tree.{suffix}")
    saved = json.loads((tmp_path / "tree.json").read_text())
    assert exactree.load_tree(saved).predict(rows) == answers
    exec((tmp_path / "tree.py").read_text(), exported := {})
    assert list(map(exported["predict"], rows)) == answers
    system = exactree.read(tmp_path / "tree.rules")
    assert [system.answer(system.codes(row)) for row in rows] == answers


def test_verify_refuses_a_right_tree_that_is_not_binary():
    tree = exactree.solve(SKY).tree
    verdict = exactree.verify(SKY, tree, splits="binary")
    assert exactree.verify(SKY, tree).valid
    assert verdict.reason == "a question on sky has 3 branches, and a binary one has two"


def test_what_binary_splits_do_not_serve_is_refused(tmp_path):
    with pytest.raises(InputError, match="deterministic trees"):
        exactree.solve(SKY, splits="binary", tree="ndt")
    with pytest.raises(InputError, match="proofs are for multiway splits"):
        exactree.solve(SKY, splits="binary", proof=tmp_path)
    with pytest.raises(InputError, match="needs every input"):
        exactree.solve(RuleSystem([({f"f{at}": 1}, 1) for at in range(30)]), splits="binary")
    adults = RuleSystem([([("age", ">=", 18)], "yes")]).weighted([{"age": 20}, {"age": 30}])
    with pytest.raises(InputError, match="between the samples"):
        exactree.solve(adults, "average-depth", splits="binary")
