import json
import re
from importlib import import_module
from pathlib import Path
from random import Random
from unittest.mock import create_autospec

import pytest
from click.testing import CliRunner

import exactree
from exactree import InputError, Rule, RuleSystem, Table, diff, parse_rules
from exactree.checker.changes import ChangeChecker
from exactree.cli.main import cli
from exactree.engines.changes.search import ChangeSearch
from exactree.runtime.deadline import Stop
from exactree_models.alignment import JointInputs
from exactree_models.errors import WrongAnswerError
from exactree_models.features import Feature, OneOf
from exactree_models.outcomes import Spelling
from exactree_models.tree import TreeBuilder
from tests.differential.changes import random_sides

INSTANCES = Path(__file__).parents[2] / "instances"


def changes(old, new, **options):
    return list(map(str, diff(parse_rules(old), parse_rules(new), **options).changes))


@pytest.fixture
def few_boxes(monkeypatch):
    """Leaves no room to list the changes, so that they must be counted."""

    def shrink():
        monkeypatch.setattr(import_module("exactree.api.diff"), "MOST_BOXES", 0)
        monkeypatch.setattr(import_module("exactree.api.diff"), "MOST_ROWS", 0)

    return shrink


def test_the_count_is_the_sum_of_the_regions(few_boxes):
    pairs = [[side.source for side in random_sides(Random(seed))] for seed in range(120)]
    listed = [diff(*pair) for pair in pairs]
    few_boxes()
    for pair, whole in zip(pairs, listed, strict=True):
        counted = diff(*pair)
        assert (counted.same, counted.changed_inputs) == (whole.same, whole.changed_inputs)
        assert counted.more_changes == (not whole.same)


@pytest.mark.parametrize("task", ["first", "decisions"])
def test_eighty_features_are_counted_without_listing_them(few_boxes, task):
    pairs = [({f"a{at}": 1, f"b{at}": 1}, "yes") for at in range(40)]
    old = RuleSystem(pairs, task=task)
    assert diff(old, RuleSystem(pairs[::-1], task=task)).same
    few_boxes()
    result = diff(old, RuleSystem(pairs[1:], task=task))
    assert (result.same, result.changed_inputs) == (False, 3**39)
    assert (result.changes[0].old, result.changes[0].new) == ("yes", None)


def test_a_tree_of_many_more_leaves_than_nodes():
    builder = TreeBuilder(features := [Feature(f"f{at}", ("0", "1")) for at in range(64)])
    even, odd = builder.leaf("even"), builder.leaf("odd")
    for feature in features:
        even, odd = (
            builder.ask(feature.name, [(OneOf(("0",)), stay), (OneOf(("1",)), flip)])
            for stay, flip in ((even, odd), (odd, even))
        )
    assert diff(builder.tree(even), builder.tree(even)).same


def test_rows_are_joined_into_few_regions():
    rows = [[a, b, c] for a in "xyz" for b in "xyz" for c in "xyz"]
    after = ["new" if a == "x" or (b, c) == ("y", "z") else "old" for a, b, c in rows]
    result = diff(Table(rows, ["old"] * len(rows)), Table(rows, after))
    assert list(map(str, result.changes)) == [
        "f1 = x: old -> new (9 inputs)",
        "f1 != x & f2 = y & f3 = z: old -> new (2 inputs)",
    ]


def test_what_a_table_does_not_list_is_no_change():
    result = diff(Table([["a"], ["b"]], [1, 2]), Table([["b"], ["c"], ["d"]], ["2", "3", "3"]))
    assert result.same
    assert [note[-1] for note in result.notes] == ["1", "2"]


def test_numbers_give_ranges_and_no_count():
    old, new = "kg > 5 -> van\nelse -> bike", "kg >= 8 -> van\nelse -> bike"
    assert changes(old, new) == ["kg in (5..8): van -> bike"]
    assert diff(parse_rules(old), parse_rules(new)).changed_inputs is None
    assert not changes("feature age: integer\nage < 18 -> minor", "age <= 17 -> minor")


def test_dates_are_shown_and_counted_as_days():
    declared = "feature day: date in [2024-01-01..2024-12-31]\n"
    old, new = (f"{declared}day < {day} -> sale" for day in ("2024-02-28", "2024-03-02"))
    assert changes(old, new) == ["day in [2024-02-28..2024-03-01]: none -> sale (3 inputs)"]


def test_a_value_that_one_side_names_is_any_other_to_the_other():
    old = "colour = red -> stop\nelse -> go"
    assert changes(old, f"colour = amber -> wait\n{old}") == ["colour = amber: go -> wait"]


def test_spellings_of_one_value_are_one_value():
    rules = parse_rules("member = yes -> 1\nelse -> 0")
    assert diff(Table([[True], [False]], ["1", "0"], ["member"]), rules).same
    assert diff(parse_rules("member = true -> 1\nelse -> 0"), rules).same
    assert changes("a = 1 -> 1.1", "a = 1 -> 1.10") == ["a = 1: 1.1 -> 1.10 (1 input)"]


def test_a_function_is_compared_by_its_answers():
    system = RuleSystem([], {"a": [0, 1], "b": [0, 1]}, task=lambda x: x["a"] & x["b"])
    assert diff(system, RuleSystem([Rule({"a": 1}, 1)], default=0)).changed_inputs == 1


def test_a_nondeterministic_tree_and_a_tree_of_rules():
    system = parse_rules("a = 1 & b = 1 -> x\nc = 1 -> y\nb = 0 -> x")
    assert diff(
        system, exactree.solve(system, task="decisions", tree="ndt", engine="greedy").tree
    ).same
    assert (
        "answer with rules" in diff(system, exactree.solve(system, engine="greedy").tree).notes[0]
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (parse_rules("a < 3 -> x"), parse_rules("a = red -> x"), "gives it the value 'red'"),
        (parse_rules("a < 3 -> x"), parse_rules("a < 2020-01-01 -> x"), "a date on one side"),
        (Table([[1]], [1], ["a"]), Table([[1]], [1], ["b"]), "share no feature"),
    ],
)
def test_what_cannot_be_compared_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        diff(old, new)


def test_a_forest_is_compared_where_its_numbers_are_given():
    ensemble = pytest.importorskip("sklearn.ensemble")
    rows = [[a, b] for a in range(5) for b in range(5)]
    model = ensemble.RandomForestClassifier(2, max_depth=2, random_state=0)
    forest = exactree.from_sklearn(model.fit(rows, [int(a + b > 4) for a, b in rows]))
    assert diff(forest, forest).same
    assert diff(forest, exactree.solve(forest, engine="greedy").tree).same
    table = Table([[None, None], [4, 4]], [0, 1], ["x0", "x1"])
    assert [(change.old, change.new) for change in diff(table, forest).changes] == [(0, None)]


def test_a_truth_value_is_shown_without_quotes():
    assert changes("ok = true -> a", "ok = true -> b") == ["ok = true: a -> b (1 input)"]


def test_a_time_out_is_never_same():
    system = parse_rules("a = 1 -> x")
    result = diff(system, system, time_limit=0)
    assert (result.same, result.changed_inputs, result.stopped) == (None, None, Stop.TIME_LIMIT)


@pytest.mark.parametrize(
    "spoiled",
    [lambda found: found[1:], lambda found: [r._replace(old=r.new, new=r.old) for r in found]],
)
def test_the_checker_catches_a_lost_or_a_wrong_region(monkeypatch, spoiled):
    regions = ChangeSearch.regions
    monkeypatch.setattr(
        ChangeSearch, "regions", lambda *given: iter(spoiled(list(regions(*given))))
    )
    with pytest.raises(WrongAnswerError):
        changes("a = 1 -> x", "b = 1 -> x")


@pytest.mark.parametrize("task", ["first", "decisions", "majority", "count"])
def test_the_checker_refutes_a_false_same_that_one_input_in_a_billion_shows(monkeypatch, task):
    monkeypatch.setattr(ChangeSearch, "regions", lambda *_: iter(()))
    rules = [({f"f{at}": 1, f"f{at + 1}": 1}, at % 3 + 1) for at in range(29)]
    rare = {f"f{at}": at % 2 for at in range(30)}, 7
    with pytest.raises(WrongAnswerError, match="in no region"):
        diff(RuleSystem(rules, task=task), RuleSystem([*rules, rare], task=task))


@pytest.mark.parametrize("seed", range(150))
def test_the_solver_accepts_all_the_regions_and_no_fewer(monkeypatch, seed):
    monkeypatch.setattr("exactree.checker.changes.MOST_LISTED_INPUTS", -1000)
    check_complete = ChangeChecker.check_complete

    def also_with_fewer(checker, space, regions):
        check_complete(checker, space, regions)
        if regions:
            with pytest.raises(WrongAnswerError):
                check_complete(checker, space, regions[:-1])

    monkeypatch.setattr(ChangeChecker, "check_complete", also_with_fewer)
    old, new = random_sides(Random(seed))
    assert diff(old.source, new.source).same is not None


def test_the_command_exits_with_1_on_a_change_and_sorts_out_its_options(tmp_path):
    (old := tmp_path / "old.csv").write_text("size,rain,by\nsmall,*,bike\nlarge,*,van\n")
    (new := tmp_path / "new.rules").write_text("feature size: small, large\ntrue -> van")

    def run(*arguments):
        return CliRunner().invoke(cli, ["diff", *map(str, arguments)])

    different = run(old, new, "--as", "rules", "--decision", "by", "--json")
    (change,) = json.loads(different.stdout)["changes"]
    assert (different.exit_code, change["conditions"]) == (1, ["size = small"])
    assert (change["old"], change["new"], change["input"]["size"]) == ("bike", "van", "small")
    assert run(INSTANCES / "formats/loans.csv", INSTANCES / "trees/loans.json").exit_code == 0
    refused = run(new, new, "--decision", "by")
    assert refused.exit_code == 2 and "does not apply to either side" in refused.stderr


@pytest.mark.parametrize("ending", ["json", "rules"])
def test_rows_that_reach_one_leaf_are_compared_once(monkeypatch, tmp_path, ending):
    rows = [[f"v{number >> 2 * at & 3}" for at in range(4)] for number in range(256)]
    tree = exactree.solve(Table(rows, [row[0] for row in rows])).tree
    tree.save(path := tmp_path / f"tree.{ending}")
    starts = create_autospec(ChangeSearch.starts, side_effect=ChangeSearch.starts)
    monkeypatch.setattr(ChangeSearch, "starts", starts)
    result = diff(Table(rows, ["other", *(row[0] for row in rows[1:])]), path)
    assert [(change.old, change.new, change.inputs) for change in result.changes] == [
        ("other", "v0", 1)
    ]
    assert starts.call_count < 10


@pytest.mark.parametrize("row", [[1.5, "b"], ["?", "a"], ["many", "a"]])
def test_the_checker_finds_the_one_row_that_a_tree_answers_otherwise(row):
    tree = exactree.solve(Table([[1.5], [2.5]], "ab"), engine="greedy").tree
    rows = [[0.5, "a"], [3.5, "b"], row]
    sources = Table([cells[:1] for cells in rows], [cells[1] for cells in rows]), tree
    checker = ChangeChecker(sources, (Spelling(*sources), Spelling(*sources[::-1])))
    space = JointInputs(sources[0].features, columns=1)
    space.whole[0] = (1 << space.features[0].size) - 1
    with pytest.raises(WrongAnswerError, match=f"{re.escape(str(row[0]))}.* is in no region"):
        checker.check_complete(space, [])
