from fractions import Fraction

import pytest

import exactree

RULES = "load >= 50 -> stop\nhot = 1 & wet = 1 -> warn\nelse -> run"
ROWS = [{"load": 10, "hot": 0, "wet": 1}, {"load": 30, "hot": 1, "wet": 0}]


@pytest.fixture
def system():
    return exactree.parse_rules(RULES).weighted(ROWS)


def test_a_threshold_that_no_rule_has_can_be_the_best_question(system):
    result = exactree.solve(system, "average-cost")
    assert (result.status, result.value) == ("optimal", 2)
    assert exactree.verify(system, result.tree).costs["average-cost"] == 2


def test_a_rule_that_never_applies_changes_nothing(system):
    longer = exactree.parse_rules("load < 20 & load > 25 -> stop\n" + RULES).weighted(ROWS)
    for cost in ("average-cost", "average-depth"):
        assert exactree.solve(longer, cost).value == exactree.solve(system, cost).value


def test_a_front_has_the_points_of_the_samples_thresholds(system):
    front = exactree.pareto(system, "nodes,average-cost")
    assert front.status == "optimal"
    assert [point.values[1] for point in front.points] == [Fraction(5, 2), 2]


def test_with_no_room_for_the_samples_thresholds_nothing_is_claimed():
    rules = "\n".join(f"{name} > 5000 -> {name}" for name in "abcd")
    rows = [dict.fromkeys("abcd", number) for number in range(4000)]
    result = exactree.solve(exactree.parse_rules(rules).weighted(rows), "average-cost", memory=1)
    assert (result.status, result.stopped) == ("feasible", "memory-limit")
