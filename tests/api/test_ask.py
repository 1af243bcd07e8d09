import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

import exactree
from exactree.cli.main import cli
from exactree_models import limits

PUMP = {
    "power": "on",
    "noise": "none",
    "leak": "yes",
    "pressure": 1.5,
    "temperature": 40,
    "oil": "dark",
}


@pytest.fixture
def pump(instances):
    return str(instances / "rules" / "pump-alarm.rules")


@pytest.mark.parametrize("strategy", ["greedy", "optimal"])
def test_the_callback_is_called_once_for_each_feature_needed(pump, strategy):
    calls = []
    reply = exactree.ask(pump, lambda name: calls.append(name) or PUMP[name], strategy=strategy)
    assert reply.answer == "replace the seal"
    assert calls == reply.asked and len(set(calls)) == len(calls)
    assert (reply.status == "optimal") == (strategy == "optimal")


def test_the_cheapest_strategy_spares_the_dear_feature(pump):
    lacking_oil = {name: value for name, value in PUMP.items() if name != "oil"}
    reply = exactree.ask(pump, lacking_oil, strategy="optimal", minimize="cost")
    assert reply.answer == "replace the seal"


def test_a_question_that_cannot_matter_is_left_out():
    system = exactree.parse_rules("a=1 & b=1 -> 1\nc=1 & d=1 -> 1").with_task("any")
    assert exactree.ask(system, [0, 0, 0, 0], measure="pairs").asked == ["a", "b", "c"]
    assert exactree.ask(system, [0, 0, 0, 0]).asked == ["a", "c"]


def test_values_may_be_spelled_another_way():
    system = exactree.parse_rules("colour = red & student = yes & n = 1 -> 1")
    assert exactree.ask(system, {"colour": " RED", "student": True, "n": "1.0"}).answer == (1,)
    with pytest.raises(exactree.InputError, match="maybe"):
        exactree.ask(system, {"colour": "red", "student": "maybe", "n": 1})
    with pytest.raises(exactree.InputError, match="depends on n"):
        exactree.ask(system, {"colour": "red", "student": "yes"})


def test_tables_results_and_trees_are_asked_too():
    table = exactree.Table([[0, 0], [0, 1], [1, 1]], ["p", "q", "q"], ["a", "b"])
    result = exactree.solve(table)
    for guide in (table, result, result.tree):
        reply = exactree.ask(guide, {"b": 1})
        assert (reply.answer, reply.asked) == ("q", ["b"])


def test_a_run_that_stopped_before_its_first_tree_can_still_be_asked():
    table = exactree.Table([[0, 0], [0, 1], [1, 1], [1, 2]], list("pqqr"), ["a", "b"])
    stopped = replace(exactree.solve(table), strategy=None)
    assert [exactree.ask(stopped, table.row(row)).answer for row in range(4)] == list("pqqr")


def test_a_function_on_too_many_inputs_reads_them_all():
    system = exactree.RuleSystem([], {f"f{i}": [0, 1] for i in range(30)}, task=sum)
    assert exactree.ask(system, lambda name: 1).answer == 30


def test_conflicts_are_found_where_their_family_is_too_large(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RULES", 4)
    system = exactree.parse_rules("a=1 -> 1\nb=1 -> 2\nc=1 -> 3\nd=1 -> 1").with_task("conflicts")
    assert exactree.ask(system, [1, 1, 0, 1]).answer == ((1, 2), (2, 4))


def test_the_command_takes_an_input_or_prompts(pump):
    runner = CliRunner()
    given = ",".join(f"{name}={value}" for name, value in PUMP.items())
    reply = json.loads(runner.invoke(cli, ["ask", pump, "--input", given, "--json"]).stdout)
    assert reply["answer"] == "replace the seal"
    typed = "".join(f"\n{PUMP[name]}\n" for name in reply["asked"])
    prompted = runner.invoke(cli, ["ask", pump, "--json"], input=typed)
    assert json.loads(prompted.stdout)["asked"] == reply["asked"]
    assert "power (on, off, flickering):" in prompted.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--input", "powr=on"], "did you mean 'power'"),
        (["--input", "power=off,pressure=low"], "is a number"),
        (["--input", "power=on"], "which the input lacks"),
        ([], "no value came"),
        (["--measure", "gamma-w"], "does not serve"),
    ],
)
def test_the_command_names_what_is_wrong(pump, options, cause):
    result = CliRunner().invoke(cli, ["ask", pump, *options], input="")
    assert result.exit_code == 2 and cause in result.stderr


def test_a_time_limit_that_runs_out_still_gives_the_answer():
    system = exactree.parse_rules("a = 1 & b = 1 -> 1\n c = 1 -> 2").with_task("count")
    reply = exactree.ask(system, [1, 1, 1], time_limit=0)
    assert (reply.answer, reply.stopped) == (2, "time-limit")
