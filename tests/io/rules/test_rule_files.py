from fractions import Fraction
from math import inf, nextafter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.io.rules.rule_files import parse_rules
from exactree.io.rules.rule_writer import rules_text
from exactree_models.errors import InputError
from exactree_models.expansion import expand
from exactree_models.rules import Rule, RuleSystem
from tests.strategies import systems

FULL = """\
# comment
k = 3                              # undeclared features take 0..k-1
feature colour: red, green, blue
feature age: number
cost age = 5
f1=0 & f2=1 -> 3
(f1=0) ∧ (f2=2) → 1                # the paper's spelling
adult: colour in {red, green} & age >= 18 & age < 65 -> accept
age not in {< 5, [10..20), 30, ?} & colour != "red" -> 'ask again'
subset 1, adult
else -> reject
"""


def meaning(system):
    names = [(f.name, f.values, f.cuts, f.price) for f in system.features]
    return names, system.masks, system.decisions, system.default, system.subsets, system.task


def domains(text, **options):
    return parse_rules(text, **options).describe()["domains"]


def test_every_kind_of_statement():
    system = parse_rules(FULL)
    assert list(system.describe()["domains"].items()) == [
        ("colour", ["red", "green", "blue"]),
        ("age", "number or missing"),
        ("f1", ["0", "1", "2"]),
        ("f2", ["0", "1", "2"]),
    ]
    assert (system.task.name, system.features[1].price) == ("first", Fraction(5))

    def answer(task, **row):
        return system.with_task(task).answer(system.codes({"f1": 0, "f2": 1, **row}))

    assert answer("all-rules", colour="green", age=18) == (1, "adult")
    assert answer("all-rules", colour="green", age=65) == (1, 4)
    assert answer("subsets", colour="red", age=64.9) == ((1, "adult"),)
    assert answer("first", colour="blue", age=None, f1=2) == "reject"
    assert answer("first", colour="blue", age=20, f1=2) == "ask again"


def test_undeclared_domains():
    assert domains("f10=0 & f2=3 -> 1") == {"f2": list("0123"), "f10": list("0123")}
    assert list(domains("f10=0 & f2=3 -> 1")) == ["f2", "f10"]
    assert domains("a=0 -> 1") == {"a": ["0", "1"]}
    assert domains("k=2\na=0 -> 1", k=3) == {"a": ["0", "1", "2"]}
    assert domains("a=1 & b=Yes & c=false & d=red & e=12 & x<3 & x=1 -> 1") == {
        "a": ["0", "1"],
        "b": ["No", "Yes"],
        "c": ["false", "true"],
        "d": ["red", "(other)"],
        "e": ["12", "(other)"],
        "x": "number",
    }


def test_close_thresholds_keep_their_regions():
    system = parse_rules("x <= 0.000002 -> A\nx <= 0.000003 -> B\nelse -> C")
    assert [system.answer([code]) for code in range(3)] == ["A", "B", "C"]
    touching = RuleSystem([([("x", "<=", 1.0)], "A"), ([("x", ">=", nextafter(1, inf))], "B")])
    assert expand(touching).choices == (((1,),), ((2,),))


def test_equal_rules_stay_two_and_a_contradiction_never_applies():
    assert expand(parse_rules("a=1 -> 0\na=1 -> 0\na=0 & a=1 -> 0")).choices == (((),), ((1, 2),))


@pytest.mark.parametrize(
    "typed",
    [
        "a=1&&b in{p,q}&&x>=2&&x<5=>go on",
        "IF a == 1 AND b IN {p, q} AND 2 <= x < 5 THEN go on;",
        "(a = 1 & (b ∈ {p; q}) ∧ x ≥ 2 ∧ 5 > x) → go on",
        "1. a = 1 and b in ['p', 'q'] and x in [2, 5) --> “go on”  // why",
        "- a\t=\t1 & b = {p, q} & x in [2..5) –> go on # why",
        '"a = 1 & b in (p, q) & x >= 2, x < 5 -> go on";;',
        "\ufeff\r\n  a\u00a0= 1 & b in {p, q,} & 5 > x >= 2e0 ⇒ go on\r\n\r\n",
    ],
)
def test_rules_as_people_type_them(typed):
    clean = "a = 1 & b in {p, q} & x >= 2 & x < 5 -> go on"
    assert meaning(parse_rules(typed)) == meaning(parse_rules(clean))


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("My rules", "no arrow"),
        ("a=0 ->", "decision is missing"),
        ("x => 5 -> y", "two arrows"),
        ("x < 1,5 -> y", "comma"),
        ("x < five -> y", "needs a number"),
        ("x in [1, 5] -> y", "two values or a range"),
        ("x in [5..1] -> y", "backwards"),
        ("c = red or green -> y", "alternatives"),
        ("not (b=1 & c=1) -> y", "negation"),
        ("A=0 -> y", "two features"),
        ("a=0 -> Y", "two decisions"),
        ("b=* -> y", "any value"),
        ("a=0 -> C#", "comment"),
        ("k = 1", "whole number from 2"),
        ("cost b = 2", "no feature 'b'"),
        ("cost a = -2", "at least 0"),
        ("subset 1, 2", "no rule '2'"),
        ("task = subsets", "needs a family"),
        ("a=2 -> y\nk=2", "no value of a"),
        ("c=rde -> y\nfeature c: red, green", "did you mean 'red'"),
        ("c > 1 -> y\nfeature c: red, green", "no meaning"),
    ],
)
def test_a_fault_is_named_with_its_line(second_line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse_rules("a=1 -> y\n" + second_line)
    assert raised.value.line == 2


@given(systems(numbers=0.4))
def test_a_written_system_reads_back(system):
    system = system.priced({"f1": "1/3"})
    assert meaning(parse_rules(rules_text(system))) == meaning(system)


WORDS = st.text("aA1.#\"'\\-=>&,;:{}()[]*/ \n∧“é\u2028", min_size=1, max_size=5) | st.sampled_from(
    ["else", "true", "number", "int", "if", "k", "1..3", "a and b", "5", "then", "otherwise", "?"]
)


@given(
    WORDS, st.lists(WORDS, min_size=2, max_size=2), WORDS, st.lists(WORDS, min_size=2, max_size=2)
)
@settings(max_examples=300)
def test_any_text_survives_as_a_name_a_value_or_a_decision(feature, values, name, decisions):
    rules = [
        Rule({feature: values}, decisions[0], "r" + name),
        Rule({feature: values[0]}, decisions[1]),
    ]
    system = RuleSystem(rules, {feature: values})
    again = parse_rules(rules_text(system))
    assert again.names == system.names and again.masks == system.masks
    assert again.features == system.features
    assert again.decisions == tuple(decisions)


def mutated(rng):
    text, pieces = FULL, [*"#\"'()[]{}<>=!&,;:.-? \n\\\0→1e", "..", " in ", "->", "else", "1e999"]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(pieces) * rng.randrange(3) + text[at + rng.randrange(4) :]
    return text


def test_a_damaged_file_is_read_consistently_or_refused(rounds=1500):
    rng, read = Random(0), 0
    for _ in range(rounds):
        try:
            system = parse_rules(mutated(rng))
        except InputError as error:
            assert error.line
            continue
        read += 1
        assert meaning(parse_rules(rules_text(system))) == meaning(system)
    assert 0 < read < rounds


@pytest.mark.parametrize(
    "rules",
    [
        ["a=1 -> 0"],
        [("a=1", 0)],
        [({"a": 1}, [])],
        [([("a", "~", 1)], 0)],
        [([("a", "<", "b")], 0)],
    ],
)
def test_bad_rules_in_python_are_refused(rules):
    with pytest.raises(InputError):
        RuleSystem(rules)


def test_colour_codes_are_values_where_one_is_due():
    text = "feature c: #f00, #00FF00 #bad\nc = #f00 and d in {#abc} -> #123456 #fed\nelse -> 1 #abc"
    system = parse_rules(text)
    assert [f.values for f in system.features] == [("#f00", "#00FF00"), ("#abc", "(other)")]
    assert (system.decisions, system.default) == (("#123456",), "1")


def test_a_chain_that_holds_no_number_is_written_back():
    system = parse_rules("65 <= age < 18 -> 1")
    assert parse_rules(rules_text(system)).masks == system.masks == ({0: 0},)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ('v = "any" -> y', "any"),
        ('v = "0..10" -> y', "0..10"),
        ("feature v: any, none\nv = any -> y", "any"),
        ("v = 1-5 -> y\nv = 0 -> n", "1-5"),
    ],
)
def test_a_label_that_is_quoted_declared_or_in_no_doubt_stays_one(text, label):
    assert label in parse_rules(text).features[0].values


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("port = Any -> y", "any value"),
        ("kg = 0..10 -> y", "a range"),
        ("kg != [0..10] -> y", "a range"),
        ("kg in {1-5, 9} -> y\nkg = 3 -> y", "a range"),
        ("kg = 10+ -> y\nkg = 12 -> y", "a range"),
    ],
)
def test_a_value_that_may_mean_more_opens_as_stored_files_did_with_a_note(text, meaning):
    system = parse_rules(text)
    assert not system.features[0].is_number
    [note] = system.describe()["notes"]
    assert note.startswith("line 1:") and meaning in note
