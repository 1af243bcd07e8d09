import json
from itertools import product
from random import Random

import pytest

import exactree
from exactree.api import certify
from exactree.engines.greedy import tables
from exactree.engines.reducts.run import ReductRun
from exactree.engines.witness import engine, logbook, prover
from exactree.io.trees.documents import tree_document
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Stop
from exactree_models.errors import WrongAnswerError
from exactree_models.tree import Ask, Tree

ROWS = list(product(range(2), range(3), [0.5, 1.5, 2.5, None]))
TABLE = exactree.Table(ROWS, Random(1).choices("ab", k=len(ROWS)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bound.proof"


def rewritten(path, **changes):
    first, header, steps = path.read_bytes().split(b"\n", 2)
    path.write_bytes(b"\n".join([first, json.dumps(json.loads(header) | changes).encode(), steps]))


@pytest.mark.parametrize("minimize", ["depth", "nodes,average-depth", "cost,leaves", "depth,cost"])
def test_a_saved_certificate_shows_what_the_result_says(minimize, path):
    table = TABLE.priced({"f1": 2.5, "f3": 4})
    result = exactree.solve(table, minimize, certify=path)
    verdict = exactree.verify(table, path)
    assert result.certified and result.to_json()["certified"] is True
    assert (verdict.valid, verdict.status, verdict.bounds) == (True, "optimal", result.bounds)
    assert verdict.to_json()["lower_bound"] == result.to_json()["lower_bound"]


def test_only_a_run_that_asks_is_certified():
    assert exactree.solve(TABLE).to_json()["certified"] is False
    assert exactree.reduct(TABLE).to_json()["certified"] is False


def test_ordered_categories_have_thresholds():
    levels = ["low", "mid", "high", "top"]
    table = exactree.Table([[x] for x in [*levels, None]], "ababc", ordinal={"f1": levels})
    result = exactree.solve(table, "depth,nodes", certify=True)
    assert (result.certified, result.depth) == (True, 2)


def test_infeasible_is_certified(path):
    assert exactree.solve(TABLE, "nodes,leaves", max_depth=2, certify=path).certified
    verdict = exactree.verify(TABLE, path)
    assert (verdict.valid, verdict.status, verdict.lower_bound) == (True, "infeasible", None)
    assert "depth at most 2" in str(verdict)


def test_a_stopped_run_gives_the_bound_that_is_derived(path, monkeypatch):
    optimum, derive = exactree.solve(TABLE, "nodes").value, prover.derive

    def stop_early(_, run):
        run.prove(optimum - 2)
        run.deadline.stop(Stop.TIME_LIMIT)

    def derive_low_bounds(listing, claim, known, budget):
        if claim.caps[claim.strict] == optimum - 2:
            raise OutOfRoom
        return derive(listing, claim, known, budget)

    monkeypatch.setattr(engine, "run", stop_early)
    monkeypatch.setattr(certify, "LEAST_PROVER_SECONDS", 600)
    assert exactree.solve(TABLE, "nodes", certify=path).lower_bound == optimum - 2
    monkeypatch.setattr(prover, "derive", derive_low_bounds)
    result = exactree.solve(TABLE, "nodes", certify=path)
    assert (result.status, result.certified) == ("feasible", True)
    assert (
        optimum // 2 < exactree.verify(TABLE, path).lower_bound == result.lower_bound < optimum - 2
    )


def test_an_optimum_whose_proof_does_not_fit_stands_uncertified(path, monkeypatch):
    blank_log = logbook.blank_log

    def tiny_log(*sizes):
        log = blank_log(*sizes)
        return log._replace(steps=log.steps[:4])

    monkeypatch.setattr(logbook, "blank_log", tiny_log)
    result = exactree.solve(TABLE, "nodes", certify=path)
    assert (result.status, result.certified, path.exists()) == ("optimal", False, False)
    assert "memory-limit" in result.uncertified


@pytest.mark.parametrize("minimize", ["depth", "nodes", "leaves"])
def test_an_engine_whose_bound_is_one_too_high_is_caught(minimize, monkeypatch):
    optimum = exactree.solve(TABLE, minimize).value
    monkeypatch.setattr(tables, "start", lambda *_: None)
    monkeypatch.setattr(engine, "run", lambda _, run: run.prove(optimum + 1))
    monkeypatch.setattr(certify, "LEAST_PROVER_SECONDS", 600)
    assert exactree.solve(TABLE, minimize).lower_bound == optimum + 1
    with pytest.raises(WrongAnswerError, match="beats"):
        exactree.solve(TABLE, minimize, certify=True)
    # Where the prover shares the fault, the checker finds it.
    derive = prover.derive

    def derive_less(listing, claim, known, budget):
        caps = {claim.strict: min(optimum, claim.caps[claim.strict])}
        return derive(listing, claim._replace(caps=caps), known, budget)

    monkeypatch.setattr(prover, "derive", derive_less)
    with pytest.raises(WrongAnswerError, match="certificate"):
        exactree.solve(TABLE, minimize, certify=True)


def test_a_reduct_bound_that_is_too_high_is_caught(monkeypatch):
    def claim_every_attribute(run, *_):
        begin(run)
        run.best, run.lower = None, 3

    table, begin = exactree.Table(["000", "110", "011", "101"], "abbb"), ReductRun.begin
    exactree.reduct(table)
    monkeypatch.setattr(ReductRun, "begin", claim_every_attribute)
    monkeypatch.setattr(certify, "LEAST_PROVER_SECONDS", 600)
    with pytest.raises(WrongAnswerError, match="beats"):
        exactree.reduct(table, certify=True)


@pytest.mark.parametrize(
    "options",
    [
        {"tree": "ndt"},
        {"queries": "both"},
        {"minimize": "errors", "max_depth": 0},
        {"splits": "binary"},
    ],
)
def test_a_goal_with_no_certificate_says_so(options, path):
    result = exactree.solve(exactree.Table(["0", "1"], "ab"), certify=path, **options)
    assert (result.status, result.certified, path.exists()) == ("optimal", False, False)
    assert "none yet" in str(result)


def test_a_system_with_too_many_inputs_says_so():
    system = exactree.RuleSystem([exactree.Rule({f"x{at}": 1 for at in range(40)}, "all")])
    system = exactree.RuleSystem(system.rules, {f"x{at}": [0, 1] for at in range(40)})
    assert "too many inputs" in exactree.solve(system, certify=True).uncertified


def test_a_certificate_is_refused_for_another_table_whose_rows_its_tree_answers(path):
    exactree.solve(exactree.Table(["001", "011", "100", "110"], "abba"), certify=path)
    verdict = exactree.verify(exactree.Table(["001", "011", "001", "011"], "abab"), path)
    assert verdict.valid is False and "not proved" in verdict.reason
    assert (verdict.value, verdict.lower_bound) == (None, None)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"lower_bounds": [["depth", "9"]]}, "proves less"),
        ({"lower_bounds": [["nodes", "3"]]}, "measures"),
        ({"lower_bounds": [["depth", None]], "tree": None}, "measures"),
        ({"caps": {"nodes": "3"}}, "not one of those"),
        ({"caps": {"errors": "99", "depth": "0"}, "tree": None}, "errors"),
        ({"lower_bounds": [["errors", "99"]], "caps": {"depth": "0"}, "tree": None}, "errors"),
        ({"tree": {"roots": [0], "nodes": [{"id": 0, "answer": "a"}]}}, "answers"),
    ],
)
def test_nothing_in_the_header_is_taken_on_trust(changes, reason, path):
    exactree.solve(TABLE, certify=path)
    rewritten(path, **changes)
    verdict = exactree.verify(TABLE, path)
    assert verdict.valid is False and reason in verdict.reason


@pytest.mark.parametrize(
    "kind",
    [
        "hypotheses",
        "several values",
        "otherwise",
        "other values",
        "thresholds",
        "whole",
        "reordered",
    ],
)
def test_a_tree_with_other_questions_is_no_optimum(kind, path):
    """Each of these trees is right, and beats all that the bound is about."""
    rows, decisions = [[value] for value in range(6)], "ababac"
    table, minimize = exactree.Table(rows, "aaabbb"), "leaves"
    if kind == "hypotheses":
        table, minimize = exactree.Table(["100", "010", "001", "000"], "abcd"), "depth"
        tree = exactree.solve(table, queries="both").tree
    elif kind == "several values":
        table = exactree.Table(rows, "abbbbb")
        tree = exactree.solve(table, minimize, splits="binary").tree
    elif kind == "otherwise":
        table = exactree.Table([[0.5], [1.5], [None]], "abb")
        tree = exactree.solve(table, minimize, splits="binary").tree
        (*leaves, ask), root = tree.stored, tree.roots
        sides = tuple(edge for edge in ask.edges if isinstance(edge.test, exactree.Compare))
        tree = Tree(tree.features, (*leaves, Ask("f1", sides, sides[1].to)), root)
    elif kind == "other values":
        table = exactree.Table([["p"], ["q"], ["r"]], "abb")
        tree = exactree.solve(exactree.parse_rules("f1 = p -> a\nelse -> b")).tree
    elif kind == "thresholds":
        tree = exactree.solve(exactree.Table(rows, "aaabbb", numeric="f1")).tree
    elif kind == "whole":
        table, minimize = exactree.Table(rows, decisions, numeric="f1"), "depth"
        tree = exactree.solve(exactree.Table(rows, decisions)).tree
    else:
        table = exactree.Table(rows, decisions, ordinal={"f1": range(6)})
        order = {"f1": [0, 2, 4, 1, 3, 5]}
        tree = exactree.solve(exactree.Table(rows, decisions, ordinal=order), minimize).tree
    optimum = exactree.solve(table, minimize, certify=path).value
    value = exactree.verify(table, tree).costs[minimize]
    assert value < optimum
    rewritten(path, tree=tree_document(tree), lower_bounds=[[minimize, str(value)]])
    verdict = exactree.verify(table, path)
    assert verdict.valid is False and "not one of those" in verdict.reason


def test_a_bound_within_caps_is_none_without_them(path):
    exactree.solve(TABLE, "nodes", max_depth=exactree.solve(TABLE).depth, certify=path)
    rewritten(path, caps={})
    assert exactree.verify(TABLE, path).valid is False


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-1],
        lambda data: data + b"\0",
        lambda data: data[:40],
        lambda data: data.replace(b"proof 1", b"proof 2"),
        lambda data: data.replace(b'"slots"', b'"slats"'),
        lambda data: data.replace(b'"depth"', b'"width"'),
    ],
)
def test_a_broken_file_gets_one_clear_error(damage, path):
    exactree.solve(TABLE, certify=path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(exactree.InputError, match="certificate"):
        exactree.verify(TABLE, path)


def test_a_bad_path_is_refused_before_the_work(tmp_path):
    with pytest.raises(exactree.InputError, match="no folder"):
        exactree.solve(TABLE, certify=tmp_path / "absent" / "bound.proof")


def test_a_reduct_is_certified_and_verified(path):
    clinic = "instances/reducts/clinic.csv"
    result = exactree.reduct(clinic, costs={"fever": 3}, certify=path)
    verdict = exactree.verify(clinic, path, costs={"fever": 3})
    assert result.certified and (verdict.value, verdict.lower_bound) == (result.value,) * 2
    rewritten(path, reduct=list(result.reduct[1:]))
    assert "apart" in exactree.verify(clinic, path, costs={"fever": 3}).reason
    assert exactree.reduct(clinic, exclude=["rash"], certify=path).certified
    assert exactree.verify(clinic, path).status == "infeasible"
    rewritten(path, excluded=[])
    assert exactree.verify(clinic, path).valid is False


def test_a_batch_certifies_the_jobs_that_it_had_only_solved(tmp_path):
    def batch(**options):
        measures = ["depth", "reduct", "heuristics"]
        clinic = "instances/reducts/clinic.csv"
        return exactree.bench(clinic, tmp_path, measures=measures, workers=1, **options)

    assert not any(record.get("certified") for record in batch().records)
    records = {record["measure"]: record["certified"] for record in batch(certify=True).records}
    assert records == {"depth": True, "reduct": True, "heuristics": False}
    assert batch(certify=True).ran == batch().ran == 0
