import json

import pytest

from tests.cli.commands.test_trees import run


@pytest.fixture
def parity(tmp_path):
    path = tmp_path / "parity.csv"
    rows = [f"{n:03b}" for n in range(8)]
    path.write_text("a,b,c,odd\n" + "".join(f"{','.join(r)},{r.count('1') % 2}\n" for r in rows))
    return path


def test_all_prints_one_object_with_each_tree_once(parity):
    answer = json.loads(run("solve", parity, "--all", "--json").stdout)
    assert answer["count"] == answer["listed"] == len(set(map(json.dumps, answer["trees"]))) == 12
    assert (answer["stopped"], answer["always_asked"]) == ("finished", ["a", "b", "c"])


def test_all_as_text_ends_with_how_many_it_listed(parity):
    text = run("solve", parity, "--all").stdout
    assert "\ntree 12: depth 3" in text and text.endswith("listed: 12 of 12\n")


def test_a_list_that_time_cuts_short_is_whole_json_and_says_so(parity, monkeypatch):
    from exactree.cli import tree_stream

    monkeypatch.setattr(tree_stream, "Deadline", lambda _, real=tree_stream.Deadline: real(0))
    answer = json.loads(run("solve", parity, "--all", "--json").stdout)
    assert (answer["count"], answer["listed"], answer["stopped"]) == (12, 1, "time-limit")


def test_no_tree_within_the_caps_is_an_empty_list(parity):
    outcome = run("solve", parity, "--all", "--max-depth", 1, "--json")
    answer = json.loads(outcome.stdout)
    assert (outcome.exit_code, answer["count"], answer["trees"]) == (1, 0, [])


def test_a_sample_has_as_many_trees_as_asked_for(parity):
    assert len(json.loads(run("solve", parity, "--sample", 20, "--json").stdout)["trees"]) == 20
