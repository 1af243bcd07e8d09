"""Dates, whole numbers and orders, in each format of rules."""

import datetime
import json
import pickle

import numpy as np
import pytest

import exactree
from exactree_models.errors import InputError
from tests.io.samples import answer, dmn, read_text, refusal

DAYS = ["2024-12-31", "2025-01-01", "2025-06-30", "2025-07-01"]
ANSWERS = ["old", "mid", "mid", "new"]
RULES = """feature d: date
d <= 2024-12-31 -> old
d in [2025-01-01..2025-06-30] -> mid
d >= 2025-07-01 -> new
task = first"""


def sheet(cells, allowed="", name="d"):
    rows = (f"{at}\t{cell}\t{['old', 'mid', 'new'][at - 1]}" for at, cell in enumerate(cells, 1))
    return f"U\t{name}\tout\n" + f"\t{allowed}\t\n" * bool(allowed) + "\n".join(rows)


def feel(*cells, kind="date"):
    return dmn([("d", kind)], list(zip(cells, ['"old"', '"mid"', '"new"'], strict=False)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rules", RULES),
        (
            "a.rules",
            RULES.replace("feature d: date", "").replace("d >= 2025-07-01", "2025-06-30 < d"),
        ),
        ("a.rules", RULES.replace("2025-07-01", "2025-07-01 & d <= 9999-12-31")),
        ("a.tsv", sheet(["< 2025-01-01", "[2025-01-01, 2025-07-01)", "2025-07-01..9999-12-31"])),
        ("a.tsv", sheet(["before 1 Jan 2025", "2025/1/1 – 30.06.2025", "after June 30, 2025"])),
        (
            "a.tsv",
            sheet(["up to 12/31/2024", "[2025-01-01, 2025-06-30]", "from 2025-07-01"], "date"),
        ),
        (
            "a.dmn",
            feel('< @"2025-01-01"', '[date("2025-01-01")..date(2025, 6, 30)]', '>@"2025-06-30"'),
        ),
    ],
)
def test_no_day_lies_between_two_neighbours(tmp_path, name, text):
    system = read_text(tmp_path, text, name)
    assert system.describe()["domains"] == {"d": "date"}
    assert system.input_count == 3
    assert exactree.check(system).passed
    assert [answer(system, d=day) for day in DAYS] == ANSWERS


AGES = ["<= 17", "[18..64]", ">= 65"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rules", "d <= 17 -> old\nd in [18..64] -> mid\nd >= 65 -> new"),
        ("a.rules", "feature d: number in [0..99]\nd <= 17 -> a\nd in [18..64] -> b\nd >= 65 -> c"),
        ("a.tsv", sheet(AGES)),
        ("a.tsv", sheet(AGES, "[0..120]")),
        ("a.dmn", feel(*AGES, kind="number")),
    ],
)
def test_the_option_integer_closes_the_gaps(tmp_path, name, text):
    assert len(exactree.check(read_text(tmp_path, text, name)).gaps) == 2
    assert exactree.check(read_text(tmp_path, text, name, integer="d")).passed
    assert "age" in refusal(tmp_path, text, name, integer="age").cause


@pytest.mark.parametrize(
    ("allowed", "cells", "gaps"),
    [
        ("integer", AGES, []),
        ("integer or missing", AGES, ["d = ?"]),
        ("integer in [0..99]", ["0..17", "18..64", "66..99"], ["d = 65"]),
        ("date in [2025-01-01..2025-01-03]", ["2025-01-01", "2025-01-03"], ["d = 2025-01-02"]),
        ('s < m < "x l" < xxl', ["< m", '[m.."x l"]', "xxl"], []),
        ("s < m < l or missing", ["<= m", "l"], ["d = ?"]),
    ],
)
def test_the_row_of_allowed_values_declares_a_domain(tmp_path, allowed, cells, gaps):
    text = sheet(cells, allowed)
    unnumbered = "\n".join(line.partition("\t")[2] for line in text.split("\n"))
    for each in (text, unnumbered):
        audit = exactree.check(read_text(tmp_path, each, "a.tsv", read_as="rules"))
        assert [" & ".join(gap.conditions) for gap in audit.gaps] == gaps
        assert not audit.overlaps


def test_a_workbook_has_real_dates(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    cells = ["< 2025-01-01", datetime.date(2025, 1, 1), "> 2025-01-01"]
    for row in [["U", "d", "out"], *([at, cell, f"o{at}"] for at, cell in enumerate(cells, 1))]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert exactree.check(tmp_path / "a.xlsx").passed


def test_rules_in_python_take_dates():
    first = datetime.date(2025, 1, 1)
    rules = [({"d": exactree.Compare("<", first)}, 1), ({"d": first}, 2)]
    system = pickle.loads(pickle.dumps(exactree.RuleSystem(rules, {"d": "date"})))
    assert str(exactree.check(system).gaps[0]) == "d >= 2025-01-02, such as d = 2025-01-02"
    early = exactree.solve(system, task=lambda row: row["d"] <= first).tree
    assert early.predict([["2025-01-01"], ["2025-01-02"]]) == [True, False]
    with pytest.raises(InputError, match="any date from"):
        exactree.solve(system, task=lambda row: row["d"] <= datetime.date(2030, 1, 1))


def test_a_tree_shows_and_reads_dates(tmp_path):
    system = exactree.parse_rules(RULES)
    result = exactree.solve(system)
    assert "d <= 2024-12-31" in str(result.tree)
    assert exactree.ask(system, {"d": datetime.date(2025, 7, 1)}).answer == "new"
    result.tree.save(tmp_path / "t.json")
    dates = list(map(datetime.date.fromisoformat, DAYS))
    columns = [DAYS, dates, np.array(DAYS, "M8[D]"), np.array(DAYS, "M8[ns]")]
    document = json.loads(json.dumps(result.to_json()))
    for source in (tmp_path / "t.json", document, document["tree"]):
        tree = exactree.load_tree(source)
        assert exactree.verify(system, tree).valid
        assert [tree.predict({"d": column}) for column in columns] == [ANSWERS] * len(columns)
    for wrong in ("2025-01-01 12:00", "2025-02-30", "soon", 739_300.0):
        with pytest.raises(InputError, match="d is a date"):
            tree.predict({"d": [wrong] * 5})


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_has_real_dates(library):
    frame = pytest.importorskip(library).DataFrame({"d": np.array(DAYS, "M8[us]")})
    tree = exactree.solve(exactree.parse_rules(RULES)).tree
    assert tree.predict(frame) == list(exactree.predict(tree, frame).answers) == ANSWERS


def test_a_tree_that_is_one_day_off_is_not_valid():
    tree = exactree.solve(exactree.parse_rules(RULES.replace("06-30", "07-01"))).tree
    verdict = exactree.verify(exactree.parse_rules(RULES), tree)
    assert (verdict.valid, verdict.counterexample) == (False, {"d": "2025-07-01"})


def test_an_average_over_samples_of_dates():
    system = exactree.parse_rules(RULES).weighted(
        [{"d": day} for day in (*DAYS[1:], *DAYS[3:] * 2)]
    )
    result = exactree.solve(system, minimize="average-depth")
    assert (result.status, result.value * 5) == ("optimal", 7)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.rules", "d < 03/04/2025 -> a", "2025-03-04 or 2025-04-03"),
        ("a.tsv", sheet(["< 03/04/2025", ">= 03/04/2025"]), "2025-03-04 or 2025-04-03"),
        ("a.tsv", sheet(["03/04/2025", "> 2025-04-03"]), "2025-03-04 or 2025-04-03"),
        ("a.tsv", sheet(["< 13/04/25", "-"]), "a year of four digits"),
        ("a.tsv", sheet(["< 2025-01-01", "> 5"]), "tests a date"),
        ("a.rules", "d < 2025-01-01 -> a\nd > 5 -> b", "d is a date"),
        ("a.rules", "feature d: number\nd < 2025-01-01 -> a", "d is a number"),
        ("a.dmn", feel("< 2025-01-01"), 'date("2025-01-01")'),
        ("a.dmn", feel('< @"2025-01-01T12:00:00"'), "no time of day"),
        ("a.dmn", feel('< date("2025-01-01")', kind="number"), "meets a date"),
    ],
)
def test_refusals_name_their_cause(tmp_path, name, text, cause):
    error = refusal(tmp_path, text, name)
    assert cause in error.cause
    assert error.line


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("feature d: date\nd = date -> a", ["date"]),
        ("feature d: date, ?\nx = 1 -> a", ["date", "?"]),
        ("d in [2025-01-01, 2025-02-01] -> a", ["2025-01-01", "2025-02-01", "(other)"]),
        ("d in {2025-01-01..2025-02-01} -> a", ["2025-01-01..2025-02-01", "(other)"]),
        ("feature d: 2025-01-01 < 2025-02-01\nd > 2025-01-01 -> a", "2025-01-01 < 2025-02-01"),
    ],
)
def test_rules_that_only_look_like_dates_name_values(text, values):
    assert exactree.parse_rules(text).describe()["domains"]["d"] == values
