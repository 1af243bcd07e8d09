import json
import pickle
from random import Random

import numpy as np
import pytest

import exactree
from exactree import InputError, Table
from tests.oracle import Plain

RISKS = ["low", "medium", "high", "very high"]
CSV = "risk,y\nlow,a\nhigh,b\nmedium,a\nvery high,b\nNA,b\n"
RULES = """\
feature risk: low < medium < high < "very high" or missing
feature member: no, yes
risk >= high & member = no -> refuse
low < risk <= medium -> review
medium > risk -> accept
risk in {"very high", ?} -> refer
task = first
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "risks.csv").write_text(CSV)
    return exactree.read(tmp_path / "risks.csv", ordinal="Risk=low, medium,high,very high")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("splits", ["multiway", "binary"])
def test_trees_of_tables_are_those_of_brute_force(seed, splits):
    rng = Random(seed)
    rows = [[rng.choice([*RISKS, "?"]), rng.choice("abc")] for _ in range(9)]
    decisions, orders = rng.choices("xyz", k=9), {"f1": RISKS}
    table = Table(rows, decisions, ordinal=orders).priced({"f1": 3})
    plain = Plain.of(Table(rows, decisions).priced({"f1": 3}), splits == "binary", orders)
    for minimize in ("depth,nodes", "average-cost", "cost,leaves"):
        result = exactree.solve(table, minimize, splits=splits)
        assert result.status == "optimal"
        assert tuple(bounds.value for bounds in result.bounds) == plain.optimum(minimize)
    assert exactree.verify(table, json.loads(json.dumps(result.tree.to_json()))).valid


@pytest.mark.parametrize("seed", range(12))
def test_rules_cost_what_the_table_of_their_inputs_does(seed):
    rng, order = Random(seed), ["c", "a", "d", "b"]
    tests = [(rng.choice(["<", "<=", ">", ">=", "=", "!="]), rng.choice(order)) for _ in range(4)]
    lines = [f"x {op} {level} & y = {at % 2} -> {at}" for at, (op, level) in enumerate(tests)]
    system = exactree.parse_rules("\n".join(["feature x: c < a < d < b", *lines]))

    def applies(x, op, level):
        sign = np.sign(order.index(x) - order.index(level))
        return sign != 0 if op == "!=" else "=><"[sign] in op

    rows = [[x, y] for x in order for y in (0, 1)]
    answers = [
        tuple(at + 1 for at, test in enumerate(tests) if y == at % 2 and applies(x, *test))
        for x, y in rows
    ]
    plain = Plain.of(Table(rows, answers, ["x", "y"]), ordinal={"x": order})
    for minimize in ("depth", "nodes", "average-depth"):
        result = exactree.solve(system, minimize)
        assert (result.status, (result.value,)) == ("optimal", plain.optimum(minimize))
        assert result.tree.predict(rows) == answers


def test_a_tree_shows_and_takes_names_in_every_export(table, tmp_path):
    result = exactree.solve(table, splits="binary")
    tree = result.tree
    assert str(tree) == "risk <= medium → a\nrisk > medium or missing → b"
    assert "ordinal: risk" in str(result)
    assert tree.to_json()["nodes"][0]["edges"][0]["threshold"] == "medium"
    rows, answers = [{"risk": risk} for risk in (*RISKS, None)], list("aabbb")
    for suffix in ("json", "py", "rules", "dot"):
        tree.save(tmp_path / f"tree.{suffix}")
    copies = [tmp_path / "tree.json", result.to_json()]
    for copy in (tree, pickle.loads(pickle.dumps(tree)), *map(exactree.load_tree, copies)):
        assert (str(copy), copy.predict(rows)) == (str(tree), answers)
    exec((tmp_path / "tree.py").read_text(), exported := {})
    assert list(map(exported["predict"], rows)) == answers
    with pytest.raises(ValueError, match="no value called 'hihg'"):
        exported["predict"](["hihg"])
    system = exactree.read(tmp_path / "tree.rules")
    assert [system.answer(system.codes(row)) for row in rows] == answers
    assert exactree.verify(system, tree).valid
    assert "medium" in (tmp_path / "tree.dot").read_text()
    with pytest.raises(InputError, match=r"value of risk called 'hihg'.*high"):
        tree.predict([["hihg"]])


def test_errors_on_rules_keep_the_order():
    system = exactree.parse_rules("feature x: c < a < d < b\nx >= d -> high\nelse -> low")
    for problem in (system, system.weighted([{"x": "a"}, {"x": "b"}])):
        tree = exactree.solve(problem, "errors", max_depth=1).tree
        assert str(tree).startswith("x <= a → low")


def test_numerals_are_names_and_never_ranks():
    table = Table([[10], [5], [1]], "abb", ordinal={"f1": [10, 5, 1]})
    tree = exactree.solve(table).tree
    assert str(tree) == "f1 <= 10 → a\nf1 > 10 → b"
    assert tree.predict(np.array([[10.0], [5.0], [1.0], [1.0]])) == list("abbb")
    with pytest.raises(InputError, match="value of f1 called '0'"):
        tree.predict(np.zeros((4, 1)))


def test_a_tree_is_judged_by_its_own_order():
    rows = [["a"], ["b"], ["c"]]
    tree = exactree.solve(Table(rows, "xyy", ordinal={"f1": list("abc")})).tree
    other = exactree.solve(Table(rows, "yyx", ordinal={"f1": list("cba")})).tree
    assert exactree.verify(Table(rows, "xyy"), tree).valid
    assert exactree.verify(exactree.solve(Table(rows, "xyy")).tree, tree).valid
    assert exactree.verify(tree, other).counterexample == {"f1": "a"}
    system = exactree.parse_rules("feature f1: c < b < a\nf1 = c -> x\nelse -> y")
    assert exactree.verify(system, other).valid
    assert not exactree.verify(system, tree).valid


def test_rules_are_written_back_and_reported_by_name():
    system = exactree.parse_rules(RULES)
    text = exactree.rules_text(system)
    assert text.startswith(RULES.splitlines()[0]) and "risk > low & risk <= medium" in text
    assert exactree.parse_rules(text).masks == system.masks
    assert exactree.ask(system, {"risk": "Medium"}).answer == "review"
    certificate = exactree.certificate(system, {"risk": "high", "member": "no"})
    assert "risk > medium" in str(certificate)
    assert '"threshold": "medium"' in json.dumps(certificate.to_json())
    report = json.dumps(exactree.check(system).to_json())
    assert '{"risk": "high", "member": "yes"}' in report and "risk = high" in report


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature x: a < b\nx > c -> 1", "line 2.*value of x called 'c'"),
        ("feature x: a < b\nx = c -> 1", "line 2.*value of x called 'c'"),
        ("feature x: 5 < 1\nx in [1..5] -> 1", "compare it with one of its values"),
        ("feature x: a < b < a\nx = a -> 1", "has 'a' twice"),
    ],
)
def test_faults_in_rules_are_named(text, message):
    with pytest.raises(InputError, match=message):
        exactree.parse_rules(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordinal": {"risk": RISKS[:3]}}, "line 5.*value of risk called 'very high'"),
        ({"ordinal": "risk"}, "as in risk=low,medium,high"),
        ({"ordinal": "risk=a,b", "ignore": "risk"}, "risk is not one"),
        ({"ordinal": {"risk": set(RISKS)}}, "must be a list"),
        ({"ordinal": {"risk": RISKS}, "categorical": "risk"}, "both ordinal and"),
        ({"ordinal": {"risk": RISKS}, "read_as": "truth-table"}, "does not apply to a truth table"),
    ],
)
def test_faults_in_options_are_named(tmp_path, options, message):
    (tmp_path / "risks.csv").write_text(CSV)
    with pytest.raises(InputError, match=message):
        exactree.read(tmp_path / "risks.csv", **options)


def test_no_least_size_is_claimed_where_asking_only_for_missing_would_beat_it(tmp_path):
    rules = "task = first\nfeature x: low < mid < high or missing\nx = ? -> a\nelse -> b"
    system = exactree.parse_rules(rules)
    for claim in (
        lambda: exactree.solve(system, "nodes"),
        lambda: exactree.solve(system, "depth,leaves"),
        lambda: exactree.solve(system, max_nodes=3),
        lambda: exactree.pareto(system, axes="depth,nodes"),
        lambda: exactree.encode(system, tmp_path / "model.wcnf", minimize="nodes"),
    ):
        with pytest.raises(InputError, match="may be missing"):
            claim()
    assert exactree.solve(system).value == 1
    assert exactree.solve(system, "nodes", splits="binary").value == 3
