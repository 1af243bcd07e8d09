import json

import pytest
from click.testing import CliRunner

from exactree import InputError, LimitError, Table, generate, read, reduct, solve
from exactree.cli.main import cli
from exactree.experiments.generate import FAMILIES, problem_text


@pytest.mark.parametrize(
    ("family", "parameters", "minimize", "expected"),
    [
        ("s-m", {"m": 3}, "depth", 3),
        ("s-m", {"m": 3}, "nodes", 15),
        ("q-m", {"m": 5}, "leaves", 32),
        ("multiplexer", {"m": 2}, "depth", 3),
        ("multiplexer", {"m": 3}, "leaves", 16),
        ("and-or", {"levels": 2, "width": 3}, "depth", 9),
        ("and-or", {"levels": 3, "width": 2}, "depth", 8),
        ("majority", {"n": 6}, "depth", 6),
        ("majority", {"n": 5}, "leaves", 20),
        ("parity", {"n": 6}, "leaves", 64),
        ("u1", {"n": 5}, "depth", 5),
        ("u2", {"n": 12}, "depth", 7),
        ("u3", {"n": 7}, "depth", 7),
        ("u4", {"n": 15}, "depth", 4),
        ("u4", {"n": 16}, "depth", 5),
        ("sorting", {"n": 5}, "depth", 7),
        ("monotone", {"n": 3}, "depth", 6),
        ("planted-tree", {"rows": 40, "n": 9, "depth": 4, "decisions": 9}, "depth", 4),
        ("planted-tree", {"rows": 9, "n": 6, "k": 3, "depth": 2, "decisions": 9}, "leaves", 9),
        ("tic-tac-toe", {}, "nodes", 244),
    ],
)
def test_known_optima(family, parameters, minimize, expected):
    result = solve(generate(family, **parameters), minimize=minimize)
    assert (result.status, result.value) == ("optimal", expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_core_is_the_smallest_reduct(seed):
    assert reduct(generate("planted-reduct", seed=seed, rows=30, n=12, size=6, core=6)).value == 6


def test_known_row_counts():
    assert [len(generate("monotone", n=n)) for n in range(1, 6)] == [3, 6, 20, 168, 7581]
    board = generate("tic-tac-toe")
    assert (len(board), board.decision.codes.sum()) == (958, 626)


@pytest.mark.parametrize("n", [1, 2, 5, 8, 11])
def test_u2_has_a_row_for_each_kind_of_number(n):
    powers = [2 ** (i + 1) for i in range(n // 2)]
    points = [2 ** (n // 2) + i + 1 for i in range(n - n // 2)]
    kinds = {(*(j > i for i in powers), *(j == i for i in points)) for j in range(1, 100)}
    table = generate("u2", n=n)
    rows = [tuple(cell == "1" for cell in table.row(row).values()) for row in range(len(table))]
    assert sorted(rows) == sorted(kinds)


@pytest.mark.parametrize("rows", [1, 20, 40, 64])
def test_random_rows_are_distinct(rows):
    table = generate("random-table", rows=rows, n=6)
    assert len({tuple(table.row(row).values()) for row in range(len(table))}) == rows


def test_random_rules_have_the_lengths_asked_for():
    system = generate("random-rules", n=6, rules=200, shortest=3, longest=9)
    assert {len(mask) for mask in system.masks} == {3, 4, 5, 6}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_file_reads_back_and_follows_the_seed(family, tmp_path):
    problem = generate(family, seed=1)
    path = tmp_path / ("made.csv" if isinstance(problem, Table) else "made.rules")
    generate(family, seed=1, out=path)
    assert path.read_text() == problem_text(problem) == problem_text(read(path))
    assert read(path).features == problem.features
    assert (problem_text(generate(family, seed=2)) != path.read_text()) == FAMILIES[
        family
    ].is_random


@pytest.mark.parametrize(
    ("family", "arguments", "cause"),
    [
        ("sort", {}, "did you mean 'sorting'"),
        ("sorting", {"m": 3}, "no parameter"),
        ("sorting", {"n": 10}, "from 2 to 9"),
        ("sorting", {"n": 3.5}, "whole number"),
        ("random-table", {"seed": -1}, "seed"),
        ("random-table", {"rows": 9, "n": 3}, "only 8 rows"),
        ("random-rules", {"shortest": 5, "longest": 4}, "more than longest"),
        ("planted-tree", {"rows": 15, "depth": 4}, "16 rows"),
        ("planted-reduct", {"size": 30}, "size ≤ n"),
        ("parity", {"out": "parity.rules"}, "must end in .csv"),
    ],
)
def test_bad_arguments_are_named(family, arguments, cause):
    with pytest.raises(InputError, match=cause):
        generate(family, **arguments)


@pytest.mark.parametrize(
    ("family", "arguments"),
    [
        ("random-table", {"rows": 10**6, "n": 1000}),
        ("random-rules", {"rules": 200_000, "n": 100, "longest": 100}),
        ("and-or", {"levels": 3, "width": 20}),
    ],
)
def test_huge_problems_are_refused(family, arguments):
    with pytest.raises(LimitError):
        generate(family, **arguments)


def test_the_command():
    printed = CliRunner().invoke(cli, ["generate", "U3", "--n", "2"]).stdout
    assert printed == "p1,p2,decision\n1,0,1\n0,1,2\n0,0,3\n"
    fields = json.loads(CliRunner().invoke(cli, ["generate", "u3", "--n", "2", "--json"]).stdout)
    assert (fields["parameters"], fields["text"]) == ({"n": 2}, printed)
    assert CliRunner().invoke(cli, ["generate", "u5"]).exit_code == 2
