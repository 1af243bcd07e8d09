import json
from unittest.mock import patch

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings

import exactree
from exactree.cli.main import cli
from exactree.engines.greedy.algorithm_u import GreedyFacts, start
from exactree.runtime.deadline import Stopped
from tests.engines.certificates.test_engine import THREE_PAIRS, systems
from tests.oracle import certificate_sizes, largest_over_all_tuples, optimum
from tests.strategies import tables


def verdicts(result):
    return {check.name: check.holds for check in result.checks}


@given(tables(max_rows=16, max_features=5))
def test_a_table_matches_brute_force_and_keeps_every_guarantee(table):
    result = exactree.bounds(table)
    assert result.ndt_depth == max(certificate_sizes(table))
    assert (result.ddt_depth,) == optimum(table, "depth")
    if not any(feature.is_number for feature in table.features):
        assert result.intervals["m"].value == largest_over_all_tuples(table)
    assert set(verdicts(result).values()) == {True}
    assert result.stopped == "finished"


@settings(max_examples=25)
@given(systems())
def test_a_system_keeps_every_guarantee_that_is_listed(system):
    found = verdicts(result := exactree.bounds(system))
    assert set(found.values()) == {True}
    is_whole = not any(feature.is_number for feature in system.features)
    assert ("h^d <= (h^a)^2" in found) == is_whole
    assert any(" ln " in name for name in found) == (is_whole and result.ddt_depth > 0)


def test_the_identity_table_is_not_held_to_the_square():
    result = exactree.bounds(exactree.Table(np.eye(6, dtype=int), range(6)))
    assert (result.ndt_depth, result.ddt_depth, result.intervals["m"].value) == (1, 5, 5)
    assert "h^d <= (h^a)^2" not in verdicts(result)
    assert verdicts(result)["d / log2(2d) <= h^(3)"]
    assert result.to_json()["independence_dimension"] == 1


def test_a_measure_that_only_meets_definition_13_gets_no_bound():
    parity = exactree.RuleSystem([], dict.fromkeys("abcd", ("0", "1")), task=lambda x: sum(x) % 2)
    result = exactree.bounds(parity, measure=lambda known: {0: 2, 4: 0}.get(len(known), 1))
    assert result.greedy_depth == 4 and result.no_greedy_bound
    assert not any("ln" in name for name in verdicts(result))


@pytest.mark.parametrize(
    "problem", [exactree.parse_rules(THREE_PAIRS), exactree.Table([[0], [1]], "ab")]
)
def test_without_time_nothing_is_said_to_hold(problem):
    result = exactree.bounds(problem, time_limit=0)
    assert set(verdicts(result).values()) == {None}
    assert result.to_json()["ddt_depth"] is None and result.stopped == "time-limit"
    assert "undecided" in str(result)


def test_a_stopped_greedy_run_keeps_the_depth_that_it_is_within():
    def stopped_after_start(system, run, measure):
        start(system, run)
        raise Stopped

    with patch("exactree.engines.greedy.algorithm_u.run_u", stopped_after_start):
        result = exactree.bounds(exactree.parse_rules(THREE_PAIRS))
    assert (result.greedy_depth, result.intervals["greedy_depth"]) == (None, (0, 6))


def test_a_broken_guarantee_exits_1(tmp_path):
    (path := tmp_path / "pairs.rules").write_text(THREE_PAIRS)
    sound = CliRunner().invoke(cli, ["bounds", str(path), "--task", "any", "--json"])
    printed = json.loads(sound.stdout)
    assert (sound.exit_code, printed["ndt_depth"], printed["ddt_depth"]) == (0, 3, 6)
    faulty = GreedyFacts(99, "pairs", 10)
    with patch("exactree.engines.greedy.algorithm_u.run_u", return_value=faulty):
        broken = CliRunner().invoke(cli, ["bounds", str(path), "--task", "any"])
    assert broken.exit_code == 1 and "BROKEN" in broken.stdout
