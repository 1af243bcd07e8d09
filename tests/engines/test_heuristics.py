import math
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner

import exactree
from exactree import InputError, Table
from exactree.cli.main import cli
from exactree.engines.greedy import heuristics


def unlike(row):
    return sum(a * b for at, a in enumerate(row) for b in row[:at])


# Each is exact, so that ties are true ties. The first is 2 to the power of the entropy.
PLAIN = {
    "entropy": lambda rows: math.prod(Fraction(sum(r), n) ** n for r in rows for n in r if n),
    "gini": lambda rows: sum(Fraction(unlike(row), sum(row)) for row in rows),
    "me": lambda rows: sum(sum(row) - max(row) for row in rows),
    "rt": lambda rows: sum(map(unlike, rows)),
    "pairs": lambda rows: max(map(unlike, rows)),
}
XOR = Table([[0, 0], [0, 1], [1, 0], [1, 1]], "abba")


def drawn(seed, values):
    random = np.random.default_rng(seed)
    distinct = sorted({tuple(random.choice(values, 4).tolist()) for _ in range(20)})
    labelled = [(row, "xyz"[random.integers(3)]) for row in distinct]
    return [labelled[at] for at in random.integers(len(labelled), size=30)]


def plain_nodes(labelled, score):
    if len({label for _, label in labelled}) == 1:
        return 1
    splits = [
        [[each for each in labelled if each[0][at] == value] for value in values]
        for at in range(4)
        if len(values := {row[at] for row, _ in labelled}) > 1
    ]

    def scored(parts):
        return score([[sum(c == label for _, c in part) for label in "xyz"] for part in parts])

    return 1 + sum(plain_nodes(part, score) for part in min(splits, key=scored))


@pytest.mark.parametrize("name", PLAIN)
def test_a_named_heuristic_builds_the_tree_of_its_definition(name):
    for seed in range(15):
        labelled = drawn(seed, ["a", "b", "c"])
        result = exactree.solve(Table(*zip(*labelled, strict=True)), "nodes", heuristic=name)
        assert (result.nodes, result.engine) == (plain_nodes(labelled, PLAIN[name]), "greedy")


@pytest.mark.parametrize("splits", ["multiway", "binary"])
@pytest.mark.parametrize("name", PLAIN)
def test_a_function_agrees_with_its_name_on_numbers_with_gaps(name, splits):
    for seed in range(6):
        table = Table(*zip(*drawn(seed, ["0.5", "1.5", "2.5", "3.5", "?"]), strict=True))
        own = exactree.solve(table, heuristic=lambda c: PLAIN[name](c.tolist()), splits=splits)
        assert own.tree == exactree.solve(table, heuristic=name, splits=splits).tree
        assert exactree.verify(table, own.tree.graph, splits=splits).valid


def test_cuts_that_are_scored_a_few_at_a_time_give_the_same_tree(monkeypatch):
    table = Table(*zip(*drawn(0, ["0.5", "1.5", "2.5", "3.5", "?"]), strict=True))
    at_once = exactree.solve(table, heuristic="gini").tree
    monkeypatch.setattr(heuristics, "COUNTS_AT_ONCE", 2)
    assert exactree.solve(table, heuristic="gini").tree == at_once


def test_a_function_sees_rows_by_branch_and_class_and_ties_go_to_the_first():
    seen = []
    table = Table([["a", "p"], ["a", "p"], ["b", "q"], ["c", "q"]], "xxyy")
    result = exactree.solve(table, heuristic=lambda counts: seen.append(counts.tolist()) or 0)
    assert seen == [[[2, 0], [0, 1], [0, 1]], [[2, 0], [0, 2]]]
    assert result.leaves == 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"heuristic": lambda counts: 1 / 0}, "raised ZeroDivisionError at the counts"),
        ({"heuristic": lambda counts: np.float64("nan")}, "gave NaN"),
        ({"heuristic": lambda counts: None}, "must return a number"),
        ({"heuristic": "ginny"}, "gini"),
        ({"heuristic": "math:absent"}, "cannot be loaded"),
        ({"heuristic": "math:pi"}, "must be a function"),
        ({"heuristic": "gini", "engine": "sat"}, "for the engine greedy"),
        ({"heuristic": "gini", "tree": "ndt"}, "deterministic"),
    ],
)
def test_a_bad_heuristic_gets_one_error(settings, cause):
    with pytest.raises(InputError, match=cause):
        exactree.solve(XOR, **settings)


def test_the_command_finds_a_module_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "widest_first.py").write_text("def score(counts): return -len(counts)")
    (tmp_path / "t.csv").write_text("f,g,d\np,a,x\nq,b,y\nq,c,y\n")
    line = "solve t.csv --engine greedy --heuristic widest_first:score"
    assert "g in {b, c} → y" in CliRunner().invoke(cli, line).output


def test_with_errors_the_heuristic_picks_among_the_questions_that_the_rules_allow():
    table = Table([["a", "p"], ["a", "p"], ["b", "q"], ["c", "q"]], "xxyy")

    def leaves(**settings):
        result = exactree.solve(table, "errors", max_depth=1, **settings)
        assert result.errors == 0
        return result.leaves

    assert leaves(heuristic=len) == 2
    assert leaves(heuristic=lambda counts: -len(counts)) == 3
    assert leaves(heuristic=lambda counts: -len(counts), min_leaf=2) == 2
    assert leaves(heuristic=lambda counts: -len(counts), max_leaves=2) == 2


def test_the_stump_of_me_has_the_fewest_errors():
    for seed in range(10):
        table = Table(*zip(*drawn(seed, ["0.5", "1.5", "2.5", "?"]), strict=True))
        greedy = exactree.solve(table, "errors", max_depth=1, heuristic="me")
        assert greedy.errors == exactree.solve(table, "errors", max_depth=1).errors
