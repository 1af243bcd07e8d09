"""Free choices, many-valued decisions, other inputs, and prices on certificates."""

from fractions import Fraction
from itertools import combinations
from random import Random

import pandas as pd
import pytest

import exactree
from exactree.api.folds import require_folds
from exactree.api.reduct import reduct_run
from exactree.checker.atoms import Atoms
from exactree.checker.boxes import check_boxes
from exactree.checker.many_valued import ManyValuedChecker
from exactree.engines.reducts.many_valued import ManyValuedRun
from exactree.engines.reducts.run import ReductRun
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.reducts import Reduction
from tests import oracle
from tests.differential.variants import free_system
from tests.strategies import random_system

RULES = "a = 0 -> x\na = 1 -> x\nb = 1 -> x\nc = 1 -> y\n"
# Every two rows share a decision, and the three do not.
TRIANGLE = exactree.Table(["00", "01", "10"], [{1, 2}, {2, 3}, {1, 3}], conflicts="any")


@pytest.mark.parametrize(
    ("task", "depth", "extended"),
    [("all-rules", 3, 3), ("some-rule", 1, 3), ("all-decisions", 2, 3)],
)
def test_the_six_problems(task, depth, extended):
    system = exactree.parse_rules(f"task = {task}\n{RULES}")
    assert exactree.solve(system).value == depth
    assert exactree.bounds(system, extended=True).ddt_depth == extended
    tree = exactree.solve(system).tree
    assert exactree.verify(system, tree).valid
    assert not exactree.verify(system, tree, extended=True).valid
    assert exactree.ask(system, {"a": 7, "b": 1, "c": 0}, extended=True).answer == (3,)


def test_boxes_judge_free_choices_and_show_a_true_counterexample():
    wrong = 0
    for seed in range(40):
        rng = Random(seed)
        system = free_system(rng)
        tree = exactree.solve(system, engine="greedy").tree
        assert check_boxes(Atoms(system, tree)).valid
        rules = rng.sample(system.rules, len(system.rules))
        other = exactree.RuleSystem(rules, system.features, task=system.task)
        plain, verdict = oracle.Plain.of(other), check_boxes(Atoms(other, tree))
        assert verdict.valid == all(map(set.__contains__, plain.answers, tree.predict(plain.rows)))
        if not verdict.valid:
            wrong, row = wrong + 1, verdict.counterexample
            assert tree.predict([row])[0] not in other.answers(other.codes(row))
    assert wrong > 5


def test_too_many_right_answers_are_refused():
    rules = [({}, number // 2) for number in range(30)]
    with pytest.raises(InputError, match="right answers for one input"):
        exactree.solve(exactree.RuleSystem(rules, task="all-decisions"))


def test_many_valued_decisions_in_every_spelling(tmp_path):
    (path := tmp_path / "sets.csv").write_text("f,d\na,\"{1, 2}\"\nb,\"{'3','2'}\"\nc,2\nd,{2}\n")
    sources = [
        path,
        pd.DataFrame({"f": list("abcd"), "d": [{1, 2}, {2, 3}, 2, {2}]}),
        {"f": list("abcd"), "d": [{"1", "2"}, {"2", "3"}, "2", "{2}"]},
    ]
    for source in sources:
        table = exactree.read(source, conflicts="any", keep="f")
        tree = exactree.solve(table).tree
        assert (tree.nodes, str(tree.predict([["a"]])[0])) == (1, "2")
        assert exactree.verify(table, tree).valid
    assert exactree.solve(exactree.read(path, keep="f")).leaves == 4
    assert exactree.solve(exactree.Table(["a", "b"], [1, "{1, 2}"], conflicts="any")).nodes == 1


def test_what_many_valued_decisions_do_not_serve(tmp_path):
    for call, cause in [
        (lambda: exactree.solve(TRIANGLE, "errors"), "one decision for each row"),
        (lambda: require_folds(TRIANGLE, 2, tree="ddt", queries="attributes"), "many-valued"),
        (lambda: exactree.bdm(TRIANGLE), "pairs of rows"),
        (lambda: exactree.reduct(TRIANGLE, certify=True), "pairs of rows"),
        (lambda: exactree.reduct(TRIANGLE, export=tmp_path / "m.wcnf"), "pairs of rows"),
        (lambda: exactree.reduct(TRIANGLE, preserve="positive-region"), "two kinds"),
        (lambda: exactree.solve(exactree.Table(["0"], ["{}"], conflicts="any")), "empty set"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_a_reduct_is_no_matter_of_pairs(tmp_path):
    assert sorted(exactree.iter_reducts(TRIANGLE)) == [("f1",), ("f2",)]
    assert exactree.is_reduct(TRIANGLE, []).counterexample.rows == (1, 2, 3)
    assert exactree.is_reduct(TRIANGLE, ["f1", "f2"]).spare == "f1"
    result = exactree.reduct(TRIANGLE, exclude=["f1", "f2"])
    assert (result.status, result.counterexample.rows) == ("infeasible", (1, 2, 3))
    exactree.reduct(TRIANGLE, out=tmp_path / "small.csv")
    assert '"{1, 2}"' in (tmp_path / "small.csv").read_text()


def test_only_a_table_with_a_choice_needs_groups_for_its_reducts():
    for rows, kind in ((["00", "01", "10"], ReductRun), (["00", "00", "10"], ManyValuedRun)):
        table = exactree.Table(rows, [1, 2, 3], conflicts="any")
        assert type(reduct_run(Reduction(table), Deadline(), Settings())) is kind


def test_the_checker_of_many_valued_reducts_can_fail():
    checker = ManyValuedChecker(Reduction(TRIANGLE))
    for claim in [
        lambda: checker.require_reduct(0b00),
        lambda: checker.require_reduct(0b11),
        lambda: checker.require_core(0b01),
        checker.require_no_reduct,
        lambda: ManyValuedChecker(Reduction(TRIANGLE, excluded=1)).require_reduct(1),
    ]:
        with pytest.raises(WrongAnswerError):
            claim()


@pytest.mark.parametrize("seed", range(12))
def test_m_alpha_is_the_restricted_nondeterministic_depth(seed):
    rng = Random(seed)
    system = random_system(rng, features=4, values=2)
    answers, places = oracle.answers(system), range(len(system.features))
    alpha = [(at, rng.randrange(system.features[at].size)) for at in places if rng.random() < 0.4]

    def is_constant(equations):
        return len({a for x, a in answers.items() if all(x[f] == v for f, v in equations)}) < 2

    def least(b):  # Definition 12 ranges over every b, even those that break α.
        subsystems = (s for m in range(len(b) + 1) for s in combinations(enumerate(b), m))
        return next(len(beta) for beta in subsystems if is_constant([*alpha, *beta]))

    given = {system.features[at].name: system.features[at].values[code] for at, code in alpha}
    assert exactree.solve(system.restricted(given), tree="ndt").value == max(map(least, answers))


def test_a_given_feature_keeps_its_value():
    system = exactree.parse_rules("a = 0 & b = 1 -> x\na = 1 -> y\nt > 3 -> z")
    restricted = system.restricted({"a": 0, "t": 2.5}).extended()
    assert exactree.solve(restricted).tree.predict([{"b": 1}, {"b": 5}]) == [(1,), ()]
    assert exactree.ask(restricted, {}, task=lambda x: x["t"] * 2).answer == 5


def test_bad_equations_are_refused():
    system = exactree.parse_rules(RULES)
    for problem, given, cause in [
        (system, {"z": 0}, "feature"),
        (system, {"a": 5}, "value of a"),
        (system, "a=0", "equations map"),
        (TRIANGLE, {"f1": 1, "f2": 1}, "no row has f1 = 1, f2 = 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            problem.restricted(given)
    with pytest.raises(InputError, match="applies to rules"):
        exactree.solve(TRIANGLE, extended=True)


def test_a_certificate_pays_for_a_feature_once():
    system = exactree.parse_rules("t > 1 & t < 5 -> yes\na = 1 -> yes\nelse -> no")
    row, costs = {"t": 3, "a": 1}, {"t": "3/2", "a": 2}
    assert exactree.certificate(system, row).value == 1
    cheapest = exactree.certificate(system, row, costs=costs)
    assert (cheapest.value, len(cheapest.conditions)) == (Fraction(3, 2), 2)
    assert cheapest.to_json()["value_fraction"] == "3/2"
    assert exactree.solve(system, "cost", tree="ndt", costs=costs).value == Fraction(7, 2)
    with pytest.raises(InputError, match="does not handle cost and depth"):
        exactree.solve(system, "cost", tree="ndt", max_depth=3)


def test_a_key_with_ranges_takes_class_names():
    small = exactree.Between(exactree.Compare(">=", 1), exactree.Compare("<=", 3))
    key = exactree.Key([({"cm": 5}, "b"), ({"cm": small}, "a")])
    for tree in (
        exactree.solve(key, class_names="daisy,rose").tree,
        exactree.pareto(key, "depth,nodes", class_names="daisy,rose").point(1).tree,
    ):
        assert tree.class_names == (("a", "daisy"), ("b", "rose"))


def test_a_bare_tree_loads_though_its_order_and_setups_name_features_that_it_never_asks():
    table = exactree.Table([[0, 0, 0], [1, 0, 0]], "pq", names="abc")
    options = {"before": ["a:b"], "setup": ["lab=5:a,c", "scan=2:b"]}
    bare = exactree.solve(table, **options).tree.to_json()
    assert exactree.verify(table, bare, **options).costs["cost"] == 6
