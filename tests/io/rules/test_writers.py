"""Whatever is written reads back with the same domains and decisions, or is refused."""

import csv
import json
import os
from contextlib import suppress
from itertools import product
from random import Random

import openpyxl
import pytest

import exactree
from exactree import InputError, RuleSystem
from exactree.io.rules.writers import write_rules
from exactree_models.values import OTHER, answer_text, symbol

TABLES = [".rules", ".csv", ".xlsx", ".dmn"]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 25))
AWKWARD = ["red", "Red", "very high", "Paris, TX", 'say "hi"', "it's", "-", "*", "any", "otherwise"]
AWKWARD += ["not a", "1-5", "[1..5]", "< 3", "3+", "01", "7", "-2", "1.5", "1,5", "=1+1", "@cell"]
AWKWARD += ["+x", "a;b", "a or b", "true", "null", "N/A", "number", "größe", "a\\", "a|b", "<b>&"]
AWKWARD += ["{x}", "#1", "x", "2020-01-31"]
NAMES = ["age", "G", "Paris, TX", 'a "b"', "=1+1", "größe", "a < b", "2020", "a;b", "x", "else"]
NAMES += ["id", "note", "output", "then"]
NUMBERS = [-1.5, 0, 1e-7, 2, 3, 18, 1000]


SCALES = ["number", "integer", "date", "number in {(0..3], >= 18}", "integer in [0..120]"]
SCALES += ["date in [2020-01-01..2029-12-31]"]
DAYS = ["2020-01-01", "2024-02-28", "2024-02-29", "2024-03-01", "2029-12-31"]


def random_domain(rng):
    """A declaration, and values that conditions may name."""
    values = [json.dumps(value) for value in rng.sample(AWKWARD, rng.randint(2, 4))]
    missing = ["?"] * (rng.random() < 0.3)
    if rng.random() < 0.5:
        scale = rng.choice([*SCALES, " < ".join(values), " < ".join(values)])
        named = DAYS if scale.startswith("date") else values if scale[0] == '"' else NUMBERS
        named = [n for n in named if type(n) is int] if scale.startswith("integer") else named
        return scale + " or missing" * len(missing), named, missing
    named = rng.choice([values, values, ["0", "1", "2"], ["false", "true"], ['"date"']]) + missing
    return "{" + ", ".join(named + ["(other)"] * (rng.random() < 0.3)) + "}", [], named


def random_condition(rng, name, thresholds, values):
    options = [*values, *(rng.choices(thresholds, k=2) if thresholds else ())]
    if thresholds and rng.random() < 0.6:
        return f"{name} {rng.choice(['<', '<=', '>', '>='])} {rng.choice(thresholds)}"
    chosen = ", ".join(map(str, rng.choices(options, k=rng.choice([1, 1, 2]))))
    return f"{name} {rng.choice(['in', 'in', 'not in'])} {{{chosen}}}"


def awkward_system(rng):
    domains = {json.dumps(n): random_domain(rng) for n in rng.sample(NAMES, rng.randint(1, 3))}
    decisions = rng.choice([rng.sample(AWKWARD, 3), [0, 1, 25], [True, False], ["Yes", "yes"]])
    lines = ["task = first", "decisions = json"]
    lines += [f"feature {name}: {declared}" for name, (declared, *_) in domains.items()]
    for _ in range(rng.randint(1, 6)):
        names = rng.choices(list(domains), k=rng.randint(1, 3))
        conditions = " & ".join(random_condition(rng, name, *domains[name][1:]) for name in names)
        lines.append(f"{conditions} -> {json.dumps(rng.choice(decisions))}")
    system = exactree.parse_rules("\n".join(lines))
    if not system.index.possible or rng.random() < 0.6:
        lines.append(f"else -> {json.dumps(rng.choice(decisions))}")
    return exactree.parse_rules("\n".join(lines))


def probes(feature):
    """A value on each side of every threshold, among those that the feature allows."""
    if not feature.reads_numerals:
        return ["unheard of" if v == OTHER else v for v in (*feature.levels, *feature.values)]
    allowed = []
    for value in (*DAYS, "2025-01-01", *NUMBERS, -2, 1, 2.5, 4, 17, 19, 1001, *feature.values):
        with suppress(InputError):
            allowed.append((feature.code(feature.admit(value)), value))
    return [*{*dict(allowed).values(), *dict(allowed[::-1]).values()}]


def decisions_on(system, rows):
    return [answer_text(system.answer(system.codes(row))) for row in rows]


def read_back(system, path):
    write_rules(system, path)
    back = exactree.read(path)
    assert list(back.positions) == list(system.positions)
    rows = product(*map(probes, system.features))
    rows = [dict(zip(system.positions, map(symbol, row), strict=True)) for row in rows]
    assert decisions_on(back, rows) == decisions_on(system, rows)
    return back


@pytest.mark.parametrize("suffix", TABLES)
def test_awkward_systems_read_back(tmp_path, suffix):
    for seed in range(ROUNDS):
        system = awkward_system(Random(seed))
        back = read_back(system, tmp_path / f"rules{suffix}")
        assert not back.disallowed_outputs
        assert exactree.diff(system, back).same
        for own, other in zip(system.features, back.features, strict=True):
            assert other.ranges == own.ranges or (suffix, own.ranges) == (".rules", ())
        for name, domain in system.describe()["domains"].items():
            if suffix != ".dmn" or OTHER not in domain:
                assert sorted(back.describe()["domains"][name]) == sorted(domain)


@pytest.mark.parametrize("default", [None, 0, 1])
def test_a_function_reads_back_from_a_pla(tmp_path, default):
    rules = [({"a": 1, "b": 0}, 1), ({"a": 0}, 0)]
    write_rules(RuleSystem(rules, {"a": [1, 0], "b": [0, 1]}, default=default), tmp_path / "f.pla")
    back = exactree.read(tmp_path / "f.pla")
    answers = [back.answers(codes) for codes in product((0, 1), repeat=2)]
    assert answers == [(0,), (0,), (1,), (0, 1) if default is None else (default,)]


def test_a_pla_has_the_answers_of_rules_that_overlap(tmp_path):
    domains = {"a": [0, 1], "b": [1, 0], "c": [0, 1], "d": [0, 1]}
    for rng in map(Random, range(ROUNDS)):
        results = rng.choice([[0, 1], ["00", "01", "11"]])
        boxes = ({n: rng.randrange(2) for n in rng.sample("abcd", 2)} for _ in range(5))
        rules = [(box, rng.choice(results)) for box in boxes]
        read_back(RuleSystem(rules, domains, default=rng.choice(results)), tmp_path / "f.pla")


LOANS = """
feature age: integer
feature income: low, middle, high
age < 18 -> reject
age in [18..64] & income in {middle, high} -> "=accept"
else -> refer
"""


def test_a_sheet_looks_like_a_decision_table(tmp_path):
    write_rules(exactree.parse_rules(LOANS), tmp_path / "loans.csv")
    assert list(csv.reader((tmp_path / "loans.csv").read_text().splitlines())) == [
        ["F", "age", "income", "Output: decision"],
        ["", "integer", "low, middle, high", 'reject, "=accept", refer'],
        ["1", "<= 17", "-", "reject"],
        ["2", "[18..64]", "not(low)", "'=accept"],
        ["3", "otherwise", "-", "refer"],
    ]


def test_a_workbook_has_no_formulas_and_a_frozen_header(tmp_path):
    write_rules(exactree.parse_rules(LOANS), tmp_path / "loans.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "loans.xlsx").active
    assert (sheet["D4"].value, sheet["D4"].data_type) == ("=accept", "s")
    assert sheet.freeze_panes == "B3"


@pytest.mark.parametrize("suffix", TABLES)
def test_several_outputs_stay_several(tmp_path, suffix):
    rules = [({"a": 0}, ("yes", "low")), ({"a": 1, "b": 1}, ("no", "high"))]
    system = RuleSystem(rules, default=("no", "low"), reading={"outputs": ["offer", "rate"]})
    back = read_back(system, tmp_path / f"rules{suffix}")
    assert (*back.decisions, back.default) == (*system.decisions, system.default)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (LOANS, "rules.txt", "must end in"),
        (LOANS, "rules.pla", "age is not one"),
        ("a = 1 -> yes\nelse -> no", "rules.pla", "only decisions of as many bits"),
        ('"a b" = 1 -> 1\nelse -> 0', "rules.pla", "a name with a space"),
        ("a = 1 -> 1\nb = 1 -> 0", "rules.dmn", "no hit policy gives a set"),
        ("task = count\na = 1 -> 1", "rules.csv", "the task count"),
        ('a = 1 -> "\\u0001"', "rules.xlsx", "control characters"),
        ('"a  b" = 1 -> 1', "rules.dmn", "the feature 'a  b' would read back as another"),
        ('a = 1 -> "\\"x\\""', "rules.xlsx", "would read back as another"),
    ],
)
def test_what_a_format_cannot_hold_overwrites_nothing(tmp_path, text, name, cause):
    (path := tmp_path / name).write_text("before")
    with pytest.raises(InputError, match=cause):
        write_rules(exactree.parse_rules(text), path)
    assert path.read_text() == "before"
    assert list(tmp_path.iterdir()) == [path]


def test_the_source_is_never_overwritten(tmp_path):
    (path := tmp_path / "loans.rules").write_text(LOANS)
    with pytest.raises(InputError, match="this is the input file"):
        write_rules(exactree.read(path), path)
