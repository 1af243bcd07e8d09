import json
from itertools import combinations, product
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.cli.main import cli
from exactree.engines.audit import auditor, relevance
from exactree.io.rules.rule_files import parse_rules
from exactree.io.rules.rule_writer import rules_text
from exactree.runtime.deadline import Stop, current
from exactree_models import hit_policies as policies
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.hit_policies import LogicFunction
from tests.io.samples import dmn, read_text

CONDITIONS = [
    *("a = 0", "a = 1", "b = 0", "b = 1", "c = x", "c != y", "c in {x, y}", "c = z"),
    *("n < 1", "n <= 1", "n > 1", "n >= 2", "n = 2", "n = ?", "n != ?"),
]
DECLARED = "feature a: 0, 1\nfeature b: 0, 1\nfeature c: x, y, z\nfeature n: number\n"
TASKS = ["all-rules", "first", "any", "count", "decisions", "majority", "conflicts"]


@st.composite
def systems(draw):
    lefts = draw(
        st.lists(
            st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=3), min_size=1, max_size=9
        )
    )
    decisions = [draw(st.integers(-1, 1)) for _ in lefts]
    rules = (f"{' & '.join(left)} -> {d}\n" for left, d in zip(lefts, decisions, strict=True))
    own = [
        policies.CollectSum(),
        policies.extreme(decisions, largest=True),
        LogicFunction([(int(d == 1), 0, int(d == -1)) for d in decisions], 1, "0"),
        lambda given: given["a"],
    ]
    return parse_rules(DECLARED + "".join(rules)).with_task(draw(st.sampled_from(TASKS + own)))


def inputs_of(system):
    return list(product(*(range(feature.size) for feature in system.features)))


@settings(max_examples=150)
@given(systems())
def test_gaps_and_overlaps_against_brute_force(system):
    audit = exactree.check(system)
    hits = {codes: system.named(system.applicable(codes)) for codes in inputs_of(system)}
    pairs = {pair for rules in hits.values() for pair in combinations(rules, 2)}
    assert sorted(overlap.rules for overlap in audit.overlaps) == sorted(pairs)
    assert (audit.overlap_count, audit.undecided) == (len(pairs), ())
    for overlap in audit.overlaps:
        assert set(overlap.rules) <= set(hits[system.codes(overlap.input)])
    if system.task.name.startswith("collect") or isinstance(system.task, LogicFunction):
        assert not audit.gaps
    else:
        patches = "".join(f"{' & '.join(gap.conditions) or 'true'} -> 9\n" for gap in audit.gaps)
        patched = parse_rules(rules_text(system) + patches)
        for codes, rules in hits.items():
            added = patched.applicable(patched.codes(system.example(codes)))[len(rules) :]
            assert bool(added) == (not rules)
        assert not any(hits[system.codes(gap.input)] for gap in audit.gaps)


@settings(max_examples=150)
@given(systems(), st.sampled_from(["first", "largest", "decisions", "count"]))
def test_dead_rules_against_brute_force(system, task):
    decision = dict(zip(system.names, system.decisions, strict=True))
    beats = {
        "first": lambda a, b: a < b,
        "largest": lambda a, b: (-decision[a], a) < (-decision[b], b),
        "decisions": lambda a, b: a < b and decision[a] == decision[b],
        "count": lambda a, b: False,
    }[task]
    largest = policies.extreme(system.decisions, largest=True)
    audit = exactree.check(system, task=largest if task == "largest" else task)
    hits = [set(system.named(system.applicable(codes))) for codes in inputs_of(system)]

    def is_covered(rule, others):
        return all(rules & set(others) for rules in hits if rule in rules)

    dead = [r for r in system.names if is_covered(r, [o for o in system.names if beats(o, r)])]
    assert [found.rule for found in audit.dead_rules] == dead
    for rule, _, contradiction, shadow in audit.dead_rules:
        assert bool(contradiction) == is_covered(rule, [])
        assert is_covered(rule, shadow)
        assert all(beats(o, rule) and not is_covered(rule, set(shadow) - {o}) for o in shadow)


@settings(max_examples=200)
@given(systems(), st.sampled_from([0, 30]), st.sampled_from([0, 2**16]))
def test_irrelevant_features_against_brute_force(system, samples, few):
    answers = {codes: system.answers(codes) for codes in inputs_of(system)}
    irrelevant = tuple(
        feature.name
        for at, feature in enumerate(system.features)
        if all(
            found == answers[*codes[:at], 0, *codes[at + 1 :]] for codes, found in answers.items()
        )
    )
    with patch.multiple(relevance, SAMPLES_PER_FEATURE=samples, MOST_LISTED_INPUTS=few):
        assert exactree.check(system).irrelevant_features == irrelevant


def audit_of(folder, *parts, **more):
    return exactree.check(read_text(folder, dmn(*parts, **more), "a.dmn"))


@pytest.mark.parametrize(
    ("policy", "second", "passed"),
    [("UNIQUE", "1", False), ("ANY", "1", True), ("ANY", "2", False), ("FIRST", "2", True)],
)
def test_an_overlap_at_one_number(tmp_path, policy, second, passed):
    audit = audit_of(tmp_path, [("kg", "number")], [("<= 10", "1"), (">= 10", second)], policy)
    [overlap] = audit.to_json()["overlaps"]
    assert (overlap["rules"], overlap["input"], audit.passed) == ([1, 2], {"kg": 10}, passed)


def test_null_is_a_value_and_5_is_a_gap(tmp_path):
    rules = [("null", '"ask"'), ("< 5", '"low"'), ("> 5", '"high"')]
    audit = audit_of(tmp_path, [("x", "number")], rules)
    assert ([gap.input for gap in audit.gaps], audit.overlaps) == ([{"x": 5}], ())


def test_only_allowed_values_are_gaps(tmp_path):
    ages = [("[18..21]", "1"), ("[22..120]", "2")]
    assert audit_of(tmp_path, [("age", "integer", "[18..120]")], ages).passed
    [gap] = audit_of(tmp_path, [("age", "number", "[18..120]")], ages).gaps
    assert gap.input == {"age": 21.5}
    [gap] = audit_of(tmp_path, [("p", "number", "[0..1]")], [(">= 0.5", "1")]).gaps
    assert gap.input == {"p": 0}


def test_a_pla_conflicts_only_where_an_output_is_both_0_and_1(tmp_path):
    cubes = "1- 1\n-1 0\n"
    assert exactree.check(read_text(tmp_path, ".i 2\n.o 1\n" + cubes, "a.pla")).passed
    audit = exactree.check(read_text(tmp_path, ".i 2\n.o 1\n.type fr\n" + cubes, "a.pla"))
    assert audit.conflict_count == 1


def test_real_files(reference_data):
    folder = reference_data / "formats"
    assert exactree.check(folder / "0108-first-hitpolicy.dmn").gaps
    assert exactree.check(folder / "0007-simpletable-P2.dmn").passed
    assert exactree.check(folder / "0004-simpletable-U.dmn").passed
    assert exactree.check(exactree.read(folder / "shuttle-landing-rules.csv", read_as="rules")).gaps


def test_lists_are_capped_and_counts_are_not(monkeypatch):
    monkeypatch.setattr(auditor, "MAX_LISTED_GAPS", 2)
    monkeypatch.setattr(auditor, "MAX_LISTED_OVERLAPS", 4)
    audit = exactree.check(parse_rules("".join(f"a{n}=1 & b{n}=1 -> {n // 3}\n" for n in range(4))))
    assert (len(audit.gaps), audit.more_gaps, audit.overlap_count) == (2, True, 6)
    assert [overlap.conflict for overlap in audit.overlaps] == [True, True, True, False]


def test_a_hard_question_stays_undecided(monkeypatch):
    """Whether 15 pigeons fit in 14 holes, with a rule against each two that share one."""
    pairs = combinations(range(15), 2)
    rules = [({f"p{a}": hole, f"p{b}": hole}, 1) for a, b in pairs for hole in range(14)]

    def first_round_only(effort, growth):
        yield effort
        current.get().stop(Stop.TIME_LIMIT)
        yield effort

    monkeypatch.setattr(auditor, "rounds", first_round_only)
    audit = exactree.check(exactree.RuleSystem(rules, k=14))
    assert (audit.passed, audit.gaps, audit.stopped) == (None, (), "time-limit")
    assert "gaps" in audit.undecided
    assert "gaps: undecided" in str(audit)


def test_a_wrong_example_is_caught(monkeypatch):
    monkeypatch.setattr(auditor, "first_input", lambda system, box: [0])
    with pytest.raises(WrongAnswerError):
        exactree.check(parse_rules("a=1 -> 1\na=1 -> 2"))


def test_the_command(instances):
    def run(name, *options):
        return CliRunner().invoke(cli, ["check", str(instances / "formats" / name), *options])

    failed = run("delivery.dmn", "--json")
    assert failed.exit_code == 1
    assert json.loads(failed.stdout)["gaps"][0]["conditions"] == ["kg in (10..20]", "zone = far"]
    assert run("jrip.txt").exit_code == 0
    assert run("jrip.txt", "--time-limit", "0").exit_code == 1
    assert run("loans.csv").exit_code == 2
    with pytest.raises(InputError, match="--as rules"):
        exactree.check(instances / "formats" / "loans.csv")
