import csv
import json
from fractions import Fraction
from itertools import product
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import InputError, RuleSystem, Table, generate, load_tree, pareto, verify
from exactree.cli.main import cli
from exactree.engines.pareto import FrontSearch
from exactree.engines.subtables import graph
from exactree.engines.subtables.cost_scale import CostScale
from exactree.fronts.staircase import Staircase
from exactree_models.errors import WrongAnswerError
from tests import oracle
from tests.strategies import tables


@settings(max_examples=200)
@given(tables(max_rows=20, priced=True), st.permutations(oracle.COSTS), st.booleans())
def test_any_two_axes_match_brute_force(table, costs, keyed_by_rows):
    with patch.object(graph, "LITERAL_KEY_BONUS", -9 if keyed_by_rows else 9):
        front = pareto(table, costs[:2])
    assert front.status == "optimal"
    assert [point.values for point in front.points] == oracle.front(table, costs[:2])
    assert all(point.tree.nodes == point.costs["nodes"] for point in front.points)


@given(tables(priced=True), st.sampled_from(oracle.COSTS[1:]))
def test_a_front_against_depth_is_exact_without_the_subtables(table, other):
    with patch.object(FrontSearch, "_list", return_value=False):
        front = pareto(table, (other, "depth"))
    assert front.status == "optimal"
    assert [point.values for point in front.points] == oracle.front(table, (other, "depth"))


@given(tables(max_rows=20, priced=True))
def test_the_two_ends_alone_prove_only_a_front_of_one_point(table):
    axes = ("nodes", "average-cost")
    with patch.object(FrontSearch, "_list", return_value=False):
        front = pareto(table, axes)
    found, exact = [point.values for point in front.points], oracle.front(table, axes)
    assert (found[0][0], found[-1][1]) == (exact[0][0], exact[-1][1])
    assert front.status == ("optimal" if len(found) == 1 else "feasible")


def test_a_rule_system_has_the_front_of_its_table():
    system = generate("random-rules", n=5, rules=6, seed=3).with_task("count")
    rows = list(product((0, 1), repeat=5))
    table = Table(rows, [system.answer(row) for row in rows])
    axes = ("nodes", "average-depth")
    assert [point.values for point in pareto(system).points] == oracle.front(table, axes)


def test_a_point_too_large_to_store_has_its_costs_and_no_tree(tmp_path):
    generate("q-m", m=40, out=tmp_path / "q.rules")
    front = pareto(tmp_path / "q.rules", "leaves,depth")
    assert (front.status, front.stopped) == ("optimal", "finished")
    assert [(point.values, point.tree) for point in front.points] == [((2**40, 40), None)]
    arguments = ["pareto", str(tmp_path / "q.rules"), "--axes", "leaves,depth", "--point", "1"]
    result = CliRunner().invoke(cli, [*arguments, "--out", str(tmp_path / "tree.json")])
    assert result.exit_code == 1
    assert "tree.json was not written" in result.stderr


def test_a_system_too_large_to_list_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="depth as an axis"):
        pareto(generate("q-m", m=40), "nodes,leaves")


def test_an_average_without_natural_weights_is_refused():
    with pytest.raises(InputError, match="weights"):
        pareto(RuleSystem([([("age", ">=", 18)], "adult")]))


@pytest.mark.parametrize("axes", ["nodes", "nodes,nodes", "nodes,depth,leaves", "nodes,dept"])
def test_bad_axes_are_refused(axes):
    with pytest.raises(InputError, match=r"ax[ie]s|did you mean"):
        pareto(generate("parity"), axes)


def test_reference_fronts(reference_data):
    rows = csv.DictReader((reference_data / "expected.csv").read_text().splitlines())
    rows = [row for row in rows if row["command"] == "pareto"]
    assert rows
    for row in rows:
        points = pareto(reference_data / row["file"]).to_json()["points"]
        assert " ".join(f"{p['nodes']}:{p['total_path_length']}" for p in points) == row["expected"]


def test_f_and_g_of_tic_tac_toe():
    front = pareto(generate("tic-tac-toe"))
    totals = [None, Fraction(4213, 958), Fraction(4173, 958), Fraction(4171, 958)]
    assert [front.F(nodes) for nodes in (243, 244, 258, 999)] == totals
    assert [front.G(Fraction(total, 958)) for total in (4170, 4171, 4200)] == [None, 260, 246]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1))
def test_proposition_3(trees):
    def least(axis, cap):
        return min((tree[axis] for tree in trees if tree[1 - axis] <= cap), default=None)

    start = min(f for _, f in trees)
    G = Staircase.tabulated([least(0, m) for m in range(start, 13)], start)
    assert [G.inverse()(n) for n in range(13)] == [least(1, n) for n in range(13)]
    assert G.inverse().inverse() == G


def test_a_front_cut_short_says_so_and_has_valid_points(monkeypatch):
    monkeypatch.setattr("exactree.engines.pareto.SECONDS_OF_SOLVING", 0)
    table = generate("random-table", rows=200, n=30)
    front = pareto(table, "average-depth,average-cost", memory=4)
    assert front.status == "feasible"
    assert front.stopped == "memory-limit"
    assert "cut short" in str(front)
    assert [verify(table, point.tree).valid for point in front.points] == [True] * len(front.points)


def test_no_time_at_all_proves_nothing():
    front = pareto(generate("tic-tac-toe"), time_limit=0)
    assert (front.status, front.stopped, front.points) == ("unknown", "time-limit", ())


def test_a_point_that_its_tree_does_not_have_is_caught(monkeypatch):
    monkeypatch.setattr(CostScale, "exact", lambda self, point: (1, 1))
    with pytest.raises(WrongAnswerError):
        pareto(generate("parity", n=3))


def test_the_command_prints_plots_and_saves(tmp_path):
    table, plot, out = (str(tmp_path / name) for name in ("t.csv", "front.svg", "tree.json"))
    generate("tic-tac-toe", out=table)
    arguments = ["pareto", table, "--plot", plot, "--point", "2", "--out", out, "--json"]
    fields = json.loads(CliRunner().invoke(cli, arguments).stdout)
    assert (fields["status"], fields["points"][1]["total_path_length"]) == ("optimal", 4201)
    assert fields["tree"] == load_tree(out).to_json()
    assert load_tree(out).nodes == 245
    assert "<svg" in (tmp_path / "front.svg").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--point", "2"], "the front has 1"),
        (["--plot", "front.bmp"], ".svg"),
        (["--out", "tree.json"], "--point"),
    ],
)
def test_the_command_refuses_bad_options(tmp_path, options, cause):
    generate("parity", out=tmp_path / "t.csv")
    result = CliRunner().invoke(cli, ["pareto", str(tmp_path / "t.csv"), *options])
    assert result.exit_code == 2
    assert cause in result.stderr
