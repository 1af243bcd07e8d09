import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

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


# Each animal is told by `legs` alone, or by `wings` and `fur` together, but for the two fish.
NAMES = ["bird", "dog", "bat", "eel", "tripod fish"]
ANIMALS = exactree.Table(
    [[2, "yes", "no"], [4, "no", "yes"], [1, "yes", "yes"], [0, "no", "no"], [3, "no", "no"]],
    NAMES,
    ["legs", "wings", "fur"],
)


@pytest.fixture
def animals(tmp_path):
    """The table's file and its tree's."""
    rows = [f"{','.join(ANIMALS.row(at).values())},{name}" for at, name in enumerate(NAMES)]
    (tmp_path / "animals.csv").write_text("\n".join(["legs,wings,fur,animal", *rows]))
    exactree.solve(ANIMALS).tree.save(tmp_path / "tree.json")
    return str(tmp_path / "animals.csv"), str(tmp_path / "tree.json")


def replying(*replies):
    """A function that gives these replies in turn, and the list of what it is asked."""
    left, calls = list(replies), []
    return lambda name: calls.append(name) or left.pop(0), calls


def test_a_saved_tree_is_followed_with_or_without_its_problem(animals):
    table, tree = animals
    for files in ([tree], [table, tree]):
        result = CliRunner().invoke(cli, ["ask", *files, "--input", "legs=4", "--json"])
        assert json.loads(result.stdout)["answer"] == "dog"
    assert exactree.ask(tree, {"legs": 2}).answer == "bird"
    with pytest.raises(exactree.InputError, match="legs"):
        exactree.ask(exactree.Table([[0], [1]], "ab"), [0], tree=tree)


@pytest.mark.parametrize("word", ["don't know", "??", "?", "Unknown"])
def test_dont_know_goes_on_with_other_questions(animals, word):
    line = ["ask", *animals, "--json", "--input"]
    reply = json.loads(CliRunner().invoke(cli, [*line, f"legs={word},wings=no,fur=yes"]).stdout)
    assert (reply["answer"], reply["unknown"], reply["values"]["legs"]) == ("dog", ["legs"], None)


def test_what_nothing_settles_ends_with_the_answers_that_remain():
    reply = exactree.ask(ANIMALS, ["don't know", "no", "no"])
    assert reply.possible == reply.answer == ("eel", "tripod fish")
    assert str(reply).endswith("not settled; possible: eel or tripod fish")


def test_a_features_own_values_keep_their_meaning():
    table = exactree.Table([["unknown"], ["?"], ["??"], ["back"]], "abcd")
    assert [exactree.ask(table, table.row(at)).answer for at in range(4)] == list("abcd")
    assert exactree.ask(table, [exactree.Reply.UNKNOWN]).possible == tuple("abcd")


def test_the_other_questions_are_the_best_ones():
    table = exactree.Table(["a00p", "b01p", "c10q", "d11q"], "vwwv", ["key", "x", "y", "z"])
    table = table.priced({"x": 9})
    reply = exactree.ask(table, ["??", 0, 1, "p"], strategy="optimal", minimize="cost")
    assert (reply.answer, set(reply.asked)) == ("w", {"key", "y", "z"})


def test_a_known_number_need_not_be_that_of_a_row():
    rows = [[1.5, "p", "u"], [2.5, "q", "v"], [7.5, "p", "v"], [8.5, "q", "u"]]
    table = exactree.Table(rows, "abcd", ["size", "x", "y"])
    edges = [{"op": op, "threshold": 5, "to": to} for op, to in (("<=", 1), (">", 2))]
    nodes = [{"id": 0, "ask": "size", "edges": edges}]
    for at, answers in ((1, "ab"), (2, "cd")):
        edges = [{"values": [value], "to": to} for value, to in zip("pq", answers, strict=True)]
        nodes += [
            {"id": at, "ask": "x", "edges": edges},
            *({"id": a, "answer": a} for a in answers),
        ]
    tree = {"roots": [0], "nodes": nodes}
    assert exactree.ask(table, [8.1, "??", "u"], tree=tree).answer == "d"
    assert exactree.ask(exactree.load_tree(tree), [8.1, "??"]).possible == ("c", "d")


def test_a_system_too_large_to_list_takes_dont_know():
    rules = "\n".join(f"a{at} = 1 & b{at} = 1 -> {at}" for at in range(20))
    system = exactree.parse_rules(rules).with_task("any")
    given = dict.fromkeys(system.positions, 0) | {"a0": "??", "a1": "??", "b1": 1}
    assert exactree.ask(system, given).possible == (False, True)
    assert exactree.ask(system, given | {"a7": 1, "b7": 1}).answer is True


def test_a_key_takes_dont_know():
    candidates = [({"petal": {"white", "pink"}, "leaf": "round", "thorn": "no"}, "daisy")]
    candidates += [({"petal": "red", "leaf": "round", "thorn": "yes"}, "rose")]
    key = exactree.Key([*candidates, ({"petal": "blue", "leaf": "long", "thorn": "no"}, "iris")])
    assert exactree.ask(key, {"petal": "??", "leaf": "round", "thorn": "no"}).answer == "daisy"
    assert exactree.ask(key, {"petal": "??", "leaf": "??", "thorn": "no"}).answer == (
        "daisy",
        "iris",
    )
    assert exactree.ask(key, lambda _: "??").possible == ("daisy", "iris", "rose")


def test_going_back_asks_again_and_undoes_dont_know():
    back = exactree.Reply.BACK
    read, calls = replying(back, "??", "yes", back, back, 4)
    reply = exactree.ask(ANIMALS, read, strategy="optimal")
    assert calls == ["legs", "legs", calls[2], calls[3], calls[2], "legs"]
    assert (reply.answer, reply.values, reply.status) == ("dog", {"legs": "4"}, "optimal")
    with pytest.raises(exactree.InputError, match="only an input that is a function"):
        exactree.ask(ANIMALS, {"legs": back})


@pytest.mark.parametrize("strategy", ["greedy", "optimal"])
def test_a_prerequisite_comes_first_and_is_lost_with_dont_know(strategy):
    system = exactree.parse_rules("feature lid: on, off\nfuse = 1 -> 1").with_task("any")
    options = {"before": "lid:fuse", "strategy": strategy}
    assert exactree.ask(system, ["on", 1], **options).asked == ["lid", "fuse"]
    assert exactree.ask(system, ["??", 1], **options).possible == (False, True)


def test_replies_come_through_a_pipe(animals):
    command = [sys.executable, "-m", "exactree", "ask", animals[1]]
    ended = subprocess.run(command, input="back\n4\n", capture_output=True, text=True, check=True)
    assert ended.stdout == "asked: legs = 4\nanswer: dog\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("last", "code", "said"),
    [("4\n", 0, "answer: dog"), ("\x04", 2, "no value came"), (signal.SIGINT, 130, "interrupted")],
)
def test_a_terminal_asks_again_and_ends_cleanly(animals, last, code, said):
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-m", "exactree", "ask", animals[1]]
    streams = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    with subprocess.Popen(command, preexec_fn=heed, **streams) as process:
        os.write(keyboard, b"many\n")
        shown = b""
        while shown.count(b"legs (") < 2:
            shown += (more := process.stdout.read1())
            assert more, shown
        if isinstance(last, str):
            os.write(keyboard, last.encode())
        else:
            process.send_signal(last)
            os.write(keyboard, b"\n")  # A signal just before the read would not end that read.
        shown = (shown + process.stdout.read()).decode()
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == code and said in shown and "Traceback" not in shown
