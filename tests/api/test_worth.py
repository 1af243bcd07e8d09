import json
from unittest.mock import patch

import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli

XOR = exactree.Table(["000a", "011a", "101a", "110a"], "abba", ["x", "y", "xor", "idle"])


def test_the_command_shows_each_worth_beside_the_price(instances):
    line = ["worth", str(instances / "reducts" / "clinic.csv"), "--minimize", "cost"]
    found = json.loads(CliRunner().invoke(cli, [*line, "--costs", "blood=5", "--json"]).stdout)
    features = {each.pop("name"): each for each in found["features"]}
    assert (found["status"], found["value"]) == ("optimal", 3)
    assert (features["fever"]["value"], features["fever"]["worth"]) == (6, 3)
    assert (features["blood"]["price"], features["blood"]["worth"]) == (5, 0)
    assert (features["rash"]["status"], features["rash"]["indispensable"]) == ("infeasible", True)


def test_only_the_features_of_the_optimal_tree_are_solved_again():
    with patch("exactree.api.worth.solve", wraps=exactree.solve) as solve:
        assert [each.worth for each in exactree.worth(XOR).features] == [0, 0, 1, 0]
    assert {call.args[0].names for call in solve.call_args_list} == {XOR.names, ("x", "y", "idle")}


def test_a_feature_that_the_caps_need_is_not_indispensable():
    result = exactree.worth(XOR, max_depth=1)
    assert (result.features[2].status, result.features[2].indispensable) == ("infeasible", False)
    assert "needed within the caps" in str(result)
    assert exactree.worth(XOR, max_depth=0).status == "infeasible"


def test_a_stopped_run_claims_no_worth_and_no_need():
    result = exactree.worth(XOR, time_limit=0)
    assert result.stopped == "time-limit" and not result.status.is_proved
    assert result.features[2].worth is None and not result.features[2].status.is_proved
    assert "not proved" in str(result)


def test_a_system_too_large_to_list():
    rules = "\n".join(f"a{at} = 1 & b{at} = 1 -> 1" for at in range(12))
    result = exactree.worth(exactree.parse_rules(f"feature idle: 0, 1\n{rules}"), task="any")
    assert result.status == "optimal"
    assert [each.name for each in result.features if not each.indispensable] == ["idle"]


def test_a_key_needs_the_features_that_change_a_set_of_candidates():
    daisy = {"petal": {"white", "pink"}, "leaf": "round", "stem": "short"}
    rose = {"petal": "pink", "leaf": "round", "stem": "short"}
    iris = {"petal": "white", "leaf": "long", "stem": "tall"}
    result = exactree.worth(exactree.Key([(daisy, "daisy"), (rose, "rose"), (iris, "iris")]))
    assert {each.name: each.worth for each in result.features} == {
        "petal": None,
        "leaf": 0,
        "stem": 0,
    }


def test_it_takes_one_cost():
    with pytest.raises(exactree.InputError, match="one cost"):
        exactree.worth(XOR, "depth,nodes")
