import csv
import json
from itertools import product
from random import Random

import pytest
from click.testing import CliRunner

import exactree
from exactree.checker.covers import CoverChecker
from exactree.cli.main import cli
from exactree.engines.covers.merging import merged
from exactree.engines.covers.run import CoverRun
from exactree.runtime.deadline import Deadline, Stop, current
from exactree_models.errors import WrongAnswerError
from tests.oracle import fewest_rules

AGES = """
feature age: integer
feature member: no, yes
age < 12 -> free
age >= 12 & age < 18 -> free
age >= 65 & member = yes -> free
else -> full
"""


def texts(result):
    return [rule["text"] for rule in result.to_json()["rules"]]


def run(*arguments, code=0):
    result = CliRunner().invoke(cli, ["rules", *map(str, arguments)])
    assert result.exit_code == code, result.output
    return result


def test_the_reference_optima(reference_data):
    with open(reference_data / "expected-sets.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["command"] == "rules"]
    assert rows
    for row, engine in product(rows, ("auto", "search", "sat", "cpsat")):
        result = exactree.rules(reference_data / row["file"], engine=engine)
        assert (result.status, result.value) == ("optimal", int(row["expected"]))


def test_neighbouring_ranges_merge():
    result = exactree.rules(exactree.parse_rules(AGES), default="full")
    assert texts(result) == ["age <= 17 -> free", "age >= 65 & member = yes -> free"]
    assert result.to_json()["rules"][1]["conditions"] == [
        {"feature": "age", "values": [], "range": [{"op": ">", "threshold": 64}]},
        {"feature": "member", "values": ["yes"]},
    ]
    assert str(result).endswith("else -> full\n\noptimal: 2 rules with 3 conditions")
    assert exactree.rules(exactree.parse_rules(AGES)).value == 4


def test_dates_stay_dates():
    text = "day < 2025-01-01 -> old\nday < 2025-06-01 -> old\nelse -> new"
    result = exactree.rules(exactree.parse_rules(text), default="new")
    assert texts(result) == ["day <= 2025-05-31 -> old"]
    assert result.to_json()["rules"][0]["conditions"][0]["range"][0]["threshold"] == "2025-05-31"


def test_a_missing_number_joins_a_range():
    table = exactree.Table([[1.5], [2.5], [3.5], [None]], "abba")
    assert texts(exactree.rules(table)) == ["f1 in {<= 2, ?} -> a", "f1 > 2 -> b"]
    assert exactree.rules(table, equations=True).value == 4


def test_overlapping_decisions_answer_with_their_set_and_a_gap_meets_no_rule():
    result = exactree.rules(exactree.parse_rules("a = 1 -> x\nb = 1 -> y"))
    assert {rule.decision for rule in result.rules} == {"x", "y", ("x", "y")}
    assert result.system.applicable((0, 0)) == ()


def test_a_dont_care_needs_no_rule(tmp_path):
    (path := tmp_path / "f.pla").write_text(".i 2\n.o 1\n.type fr\n00 1\n11 0\n.e\n")
    assert exactree.rules(path, minimize="rules,conditions").conditions == 2
    (path := tmp_path / "free.tt").write_text("----")
    assert exactree.rules(path).rules == ()


@pytest.mark.parametrize("seed", range(6))
def test_values_in_many_copies_need_the_same_rules(seed):
    """Their fields lie across the ends of words."""
    rng = Random(seed)
    rows = rng.sample(list(product("abc", "abc", "ab")), 12)
    decisions = rng.choices("xy", k=len(rows))
    copies = [[f"{value}{copy}" for value in row] for copy in range(20 + seed) for row in rows]
    table = exactree.Table(copies, decisions * (20 + seed))
    assert exactree.rules(table).value == fewest_rules(exactree.Table(rows, decisions))[0]


def test_a_system_too_large_to_list_is_shortened_and_proved():
    lines = [f"a{i} = 1 & b{i} = 1 & c{i} = {c} -> on" for i in range(25) for c in (0, 1)]
    system = exactree.parse_rules("\n".join([*lines, "else -> off"]))
    result = exactree.rules(system, default="off")
    assert (result.status, result.value, result.conditions) == ("optimal", 25, 50)
    # The inputs that are off need 2^25 rules.
    cut_off = exactree.rules(system, memory=1, engine="greedy")
    assert (cut_off.status, cut_off.stopped, cut_off.rules) == ("unknown", "memory-limit", None)
    assert cut_off.lower_bound > 2
    assert "--else off" in str(cut_off)


def test_a_long_list_whose_decisions_overlap_is_merged_in_its_order(tmp_path):
    lines = [f"a{i} = 1 & b{i} = 1 & c{i} = {c} -> d{i}" for i in range(25) for c in (0, 1)]
    (source := tmp_path / "long.rules").write_text("\n".join([*lines, "else -> off"]))
    out = tmp_path / "short.rules"
    text = run(source, "--else", "off", "--memory", 1, "--engine", "greedy", "--out", out).stdout
    assert "50 rules merged into 25" in text
    assert "unknown: no rules yet" in text
    assert [len(rule.terms) for rule in exactree.read(out).rules] == [2] * 25
    assert exactree.diff(source, out).same


@pytest.mark.parametrize("is_ordered", [False, True])
def test_merging_changes_no_answer(is_ordered):
    def answers(rules, codes):
        met = [a for box, a in rules if all(mask >> codes[at] & 1 for at, mask in box.items())]
        return met[:1] if is_ordered else set(met)

    rng, saved = Random(0), 0
    for _ in range(300):
        features = [rng.sample(range(3), rng.randint(1, 3)) for _ in range(12)]
        rules = [({at: rng.randrange(7) for at in own}, rng.randrange(2)) for own in features]
        shorter = merged(rules, [3, 3, 3], is_ordered, Deadline())
        saved += len(rules) - len(shorter)
        for codes in product(range(3), repeat=3):
            assert answers(shorter, codes) == answers(rules, codes)
    assert saved > 1500


def test_rules_that_there_is_no_time_to_check_are_given_up(monkeypatch):
    def run_out(checker, rules):
        current.get().stop(Stop.TIME_LIMIT)
        current.get().check()

    monkeypatch.setattr(CoverChecker, "fault", run_out)
    result = exactree.rules(exactree.Table(["0", "1"], "ab"), time_limit=3600)
    assert (result.status, result.stopped, result.rules) == ("unknown", "time-limit", None)


def test_a_stopped_search_keeps_its_rules(monkeypatch):
    def stop(run):
        run._deadline.stop(Stop.TIME_LIMIT)
        run._deadline.check()

    monkeypatch.setattr(CoverRun, "minimize", stop)
    table = exactree.Table(list(product("01", repeat=3)), "abbabaab")
    result = exactree.rules(table, time_limit=3600)
    assert (result.status, result.stopped) == ("feasible", "time-limit")
    assert (result.lower_bound, result.value) == (2, 8)


def test_wrong_rules_are_never_returned(monkeypatch):
    monkeypatch.setattr(CoverRun, "best", [({}, 1)])
    with pytest.raises(WrongAnswerError, match="rule 1 is wrong"):
        exactree.rules(exactree.Table(["0", "1"], "ab"), engine="greedy")


@pytest.mark.parametrize("seed", range(4))
def test_the_engines_agree_where_brute_force_cannot_go(seed):
    rng = Random(seed)
    rows = list(product("01", repeat=7))
    table = exactree.Table(rows, rng.choices("011", k=len(rows)))
    results = [
        exactree.rules(table, default="0", engine=e) for e in ("auto", "search", "sat", "cpsat")
    ]
    assert len({(result.status, result.value) for result in results}) == 1
    assert results[0].status == "optimal"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"default": "ful"}, "no answer 'ful'; did you mean 'full'"),
        ({"equations": True}, "age is a number"),
        ({"each": "length"}, "age is a number"),
        ({"each": "width"}, "choose from length, coverage"),
        ({"each": "length", "engine": "sat"}, "its own search"),
        ({"minimize": "depth"}, "rules or rules,conditions"),
        ({"task": "conflicts"}, "gives no decision"),
        ({"task": "decisions", "default": "free"}, "some inputs have no answer"),
        ({"out": "rules.txt"}, "must end in"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.rules(exactree.parse_rules(AGES), **options)


@pytest.mark.parametrize("suffix", ["rules", "csv", "xlsx", "dmn", "pla"])
def test_the_command_saves_what_reads_back(instances, tmp_path, suffix):
    source, out = instances / "formats" / "majority.tt", tmp_path / f"short.{suffix}"
    answer = json.loads(run(source, "--else", "0", "--out", out, "--json").stdout)
    assert (answer["status"], answer["else"]) == ("optimal", 0)
    assert answer["value"] == answer["lower_bound"] == len(answer["rules"])
    given, back = exactree.read(source), exactree.read(out)
    for codes in product((0, 1), repeat=len(given.features)):
        assert str(back.answer(back.codes(given.example(codes)))) == str(given.answer(codes))


def test_with_no_rules_no_file_is_written(instances, tmp_path):
    out = tmp_path / "short.rules"
    result = run(instances / "tables" / "heart.csv", "--time-limit", 0, "--out", out, code=1)
    assert "unknown: no rules yet" in result.stdout
    assert not out.exists()


def test_each_counts_a_repeated_row_once_as_a_row_and_twice_in_a_coverage(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,d\nx,u,no\nx,v,no\nx,u,no\ny,v,yes\n")
    answer = json.loads(run(path, "--each", "coverage", "--json").stdout)
    found = [(rule["row"], rule["text"], rule["coverage"]) for rule in answer["rules"]]
    assert found == [(1, "a = x -> no", 3), (2, "a = x -> no", 3), (4, "a = y -> yes", 1)]
    assert (answer["total_length"], answer["total_coverage"]) == (3, 7)
