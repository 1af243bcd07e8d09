"""One identity for each value and each answer, from cells to trees."""

from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree import InputError, Table
from exactree_models.features import Cut, Feature, OneOf
from exactree_models.listing import list_table
from exactree_models.values import OTHER, as_number, identity, number_text

SPELLINGS = [
    [1000, 1e3, "1e3", "1000.0", " +1000", Decimal("1E+3"), Fraction(1000), np.int16(1000)],
    [0, -0.0, "-0", "0.00", np.float32(0)],
    [1, "1", 1.0, b"1"],
    ["01"],
    [1.5, "1.50", Fraction(3, 2), Decimal("1.500"), "15e-1"],
    [True, "TRUE", "True", np.True_],
    [2**53, float(2**53), "9007199254740992.0"],
    [2**53 + 1, "9007199254740993.0", "9.007199254740993e15", np.int64(2**53 + 1)],
    [2**60, 2.0**60],
    [10**400, Decimal(10**400)],
    [0.1],
    ["0.10000000000000000001"],
    [None, "", "?", np.nan, pd.NA, pd.NaT, np.datetime64("NaT"), Decimal("NaN"), np.ma.masked],
    [date(2020, 1, 2), pd.Timestamp("2020-01-02"), np.datetime64("2020-01-02", "ns")],
    [datetime(2020, 1, 2, 3, 4), np.datetime64("2020-01-02T03:04"), "2020-01-02 03:04:00.000"],
    [datetime(2020, 1, 2, tzinfo=UTC), "2020-01-02T00:00Z"],
    ["NA"],
    ["None"],
]
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.builds(
    int.__add__, st.sampled_from([0, 2**53, -(2**53), 10**23, 10**400]), st.integers(-3, 3)
)


def column(cells, **options):
    return Table([[cell] for cell in cells], range(len(cells)), **options)


def test_spellings_share_an_identity_and_values_do_not():
    identities = [set(map(identity, spellings)) for spellings in SPELLINGS]
    assert [len(found) for found in identities] == [1] * len(SPELLINGS)
    assert len(set.union(*identities)) == len(SPELLINGS)


def test_any_spelling_finds_a_features_value():
    feature = Feature("f", ("2.0", "TRUE", "1", "01", OTHER))
    assert [feature.code(given) for given in (2, True, "1.0", "01", "001")] == [0, 1, 2, 3, 4]
    assert feature.mask(OneOf(("2", "true", "7"))) == 0b11


def test_truth_values_answer_only_a_yes_or_no_feature():
    assert Feature("f", ("No", "Yes", "?")).read(True) == "Yes"
    assert Feature("f", ("0", "1")).read("FALSE") == "0"
    assert Feature("f", ("1", OTHER)).read(True) == "1"
    assert Feature("f", ("1", "2", OTHER)).read(True) == OTHER


@given(NUMBERS)
def test_a_number_reads_back_from_its_text(number):
    assert as_number(number_text(number)) == number


@given(st.lists(NUMBERS, min_size=2, max_size=6, unique=True), st.booleans())
def test_thresholds_tell_all_numbers_apart(numbers, has_missing):
    table = column(sorted(numbers) + [None] * has_missing, numeric="f1")
    (feature,) = table.features
    assert [feature.code(number) for number in sorted(numbers)] == list(range(len(numbers)))
    assert all(low < high for low, high in pairwise(feature.cuts))
    assert all(feature.code(feature.example(code)) == code for code in range(feature.size))


def test_an_example_lies_between_large_neighbours():
    feature = Feature("f", (), (Cut(10**30), Cut(10**30 + 2, inclusive=False)))
    assert feature.example(1) == 10**30 + 1


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([True, 1, 2], ("1", "2", "true")),
        ([0, np.False_, False], ("0", "false")),
        (["2", "2.0", 2.0, "x"], ("2", "x")),
        (["TRUE", "TRUE", True, "no"], ("TRUE", "no")),
        (["NA", "None", "01", "1"], ("01", "1", "NA", "None")),
        (["1.1", "1.10", "1.1.2"], ("1.1", "1.10", "1.1.2")),
        (["1.1", "1.10", "2"], ("1.1", "2")),
        (["1", "2", "NA", None, "nan"], ("1", "2", "?")),
        (["NA", "null"], ("NA", "null")),
        (["2020-01-02", datetime(2020, 1, 2)], ("2020-01-02",)),
    ],
)
def test_a_columns_values(cells, values):
    assert column(cells).columns[0].values == values


def test_a_categorical_column_keeps_its_spellings():
    table = column(["250", "250.0"], categorical="f1")
    assert [table.features[0].code(cell) for cell in ("250", "250.0")] == [0, 1]


@pytest.mark.parametrize("word", ["NA", "NaN", "n/a", "NULL", "#N/A", "#DIV/0!"])
def test_a_word_for_no_number_is_missing_among_numbers(word):
    table = Table([[1.5], [2.5], [3.5], [word]], "aabc")
    assert table.describe()["notes"] == [f"{word!r} in column f1 is read as missing"]
    result = exactree.solve(table, "nodes")
    assert (result.value, exactree.ask(result, [word]).answer) == (4, "c")


def test_na_finds_the_missing_branch_of_a_few_numbers_but_not_of_words():
    assert Feature("f", ("0", "1", "?")).read("NA") == "?"
    assert Feature("f", ("EU", "?", OTHER)).read("NA") == OTHER


def test_infinities_lie_beyond_every_threshold():
    cells = [-np.inf, 1.5, 2.5, "Inf", None]
    result = exactree.solve(Table([[cell] for cell in cells], "abbcd"), engine="greedy")
    assert result.problem.features[0].is_number
    asked = [exactree.ask(result, [cell]).answer for cell in (*cells, 2, "-Infinity")]
    assert "".join(asked) == "abbcdba"


def test_messages_quote_a_value_with_a_comma():
    places = ("Paris, TX", "Rome")
    assert str(OneOf(places)) == 'in {"Paris, TX", Rome}'
    with pytest.raises(InputError, match='choose from "Paris, TX", Rome'):
        Feature("city", places).code("Ulm")


def test_true_and_one_are_two_decisions():
    assert list(map(repr, Table([[0], [1], [2]], [True, 1, 1.0]).decision.values)) == [
        "1",
        "True",
    ]
    listing = list_table(Table([[0], [0], [1], [1]], [True, "x", 1, "y"], conflicts="any"))
    assert listing.common_answers(np.arange(2)) == ()
    listing = list_table(Table([[0], [0], [1], [1]], [True, 0, 1, 0]))
    assert len(set(listing.labels)) == 2


@pytest.mark.parametrize("minimize", [["depth", "nodes"], ("Depth", " nodes"), "DEPTH, Nodes"])
def test_costs_have_the_same_names_everywhere(minimize):
    table = Table([[0, 0], [0, 1], [1, 1]], "abc")
    assert exactree.solve(table, minimize).to_json()["nodes"] == 5
    assert exactree.pareto(table, minimize).points[0].values == (2, 5)
    assert exactree.ask(table, [0, 1], strategy="optimal", minimize=minimize).answer == "b"


def test_a_feature_finds_a_value_that_was_printed_without_its_spaces():
    feature = Feature("job", ("selfemployed", OTHER), unprinted=" ")
    assert [feature.code(given) for given in ("self employed", "self-employed")] == [0, 1]
