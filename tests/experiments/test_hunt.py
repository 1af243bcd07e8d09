import json
from fractions import Fraction

import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli
from exactree.experiments.hunt import hunt
from exactree_models.errors import InputError


def test_what_it_saves_has_the_ratio_and_no_spare_rule(tmp_path):
    result = hunt("ndt", n=4, rules=3, task="any", tries=80, out=tmp_path / "worst.rules")
    system = exactree.read(tmp_path / "worst.rules")
    found = exactree.bounds(system)
    assert result.depths == (found.ddt_depth, found.ndt_depth)
    assert result.ratio > 1
    for rule in system.rules:
        rest = [other for other in system.rules if other is not rule]
        less = exactree.bounds(exactree.RuleSystem(rest, k=2, task="any"))
        assert Fraction(less.ddt_depth, less.ndt_depth or 1) < result.ratio


def test_the_command_finds_a_system_on_which_greedy_is_not_optimal():
    arguments = ["hunt", "--n", "5", "--rules", "4", "--task", "first", "--tries", "150", "--json"]
    found = json.loads(CliRunner().invoke(cli, [*arguments, "--time-limit", "inf"]).stdout)
    assert found["greedy_depth"] > found["ddt_depth"]


def test_the_seed_settles_the_result():
    assert str(hunt("ndt", task="any", tries=15, seed=3)) == str(
        hunt("ndt", task="any", tries=15, seed=3)
    )


def test_with_no_time_it_claims_and_saves_nothing(tmp_path):
    result = hunt(time_limit=0, out=tmp_path / "worst.rules")
    assert (result.ratio, result.stopped) == (None, "time-limit")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options", [{"n": 0}, {"n": 16, "k": 3}, {"task": "frist"}, {"gap": "x"}, {"out": "a.csv"}]
)
def test_bad_options(options):
    with pytest.raises(InputError):
        hunt(**options)
