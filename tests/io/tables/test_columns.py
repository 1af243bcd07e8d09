"""What the columns of a table mean."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree_models.errors import InputError
from exactree_models.scales import all_plain
from exactree_models.values import as_number, natural_order
from tests.io.samples import numbers_of, read_text, refusal, rows_of

ABC = "a,b,c\nx,1,p\ny,2,q\nx,2,p\n"


def column(name, values):
    return f"{name},d\n" + "".join(f'"{value}",{"pq"[at % 2]}\n' for at, value in enumerate(values))


def test_cells_are_text(tmp_path):
    table = read_text(tmp_path, column("c", ["1", "01", "NA", "None", "?", ""]))
    assert set(table.features[0].values) == {"1", "01", "NA", "None", "?"}


@pytest.mark.parametrize(
    ("values", "numeric"),
    [
        (range(12), False),
        (range(13), True),
        (["1", "2.5"], True),
        (["1", "2.5", "?", ""], True),
        (["1.0", "2.0"], False),
        (["1", "2.5", "NA", "n/a", "#DIV/0!", "-Inf"], True),
        (["1", "2", "NA"], False),
        (["1", "2", "more"], False),
        (["1,2", "2,3"], False),
        (["10%", "20%"], False),
    ],
)
def test_which_columns_get_thresholds(tmp_path, values, numeric):
    assert numbers_of(read_text(tmp_path, column("c", values))) == ["c"] * numeric


@given(st.lists(st.text("019.e+-_, n", max_size=6), max_size=3))
def test_numbers_read_at_once_are_those_read_one_by_one(values):
    numbers, expected = all_plain(values), list(map(as_number, values))
    assert None in expected if numbers is None else numbers.tolist() == expected


@pytest.mark.parametrize("extra", [[], ["1e2"], ["?", ""]])
def test_many_numbers_are_in_order(tmp_path, extra):
    cells = [*map(str, range(20, -5, -1)), *extra]
    table = read_text(tmp_path, column("c", cells))
    assert [table.row(at)["c"] for at in range(len(cells))] == [cell or "?" for cell in cells]
    assert list(table.columns[0].values) == sorted(table.columns[0].values, key=natural_order)


def test_a_few_words_among_measurements_are_ambiguous(tmp_path):
    text = column("c", [0.5, 1.5, "trace", 2.5])
    error = refusal(tmp_path, text)
    assert (error.line, "--categorical" in error.cause) == (4, True)
    assert len(read_text(tmp_path, text, categorical="c").features[0].values) == 4


def test_a_star_names_every_column_of_numbers(tmp_path):
    text = "id,a,b,c,d\n1,x,1,5,0\n2,y,NA,6,1\n3,1,2,5,0\n"
    assert numbers_of(read_text(tmp_path, text, numeric="*")) == ["b", "c"]
    assert numbers_of(read_text(tmp_path, text, numeric="*", categorical="c")) == ["b"]


def test_long_whole_numbers_stay_apart(tmp_path):
    table = read_text(tmp_path, column("c", [2**60 + n for n in range(20, 0, -1)]))
    assert table.feature_codes(0).tolist() == list(range(19, -1, -1))


@pytest.mark.parametrize("cell", ["red, blue", "blue,red", "{red, blue}"])
def test_a_cell_that_may_list_several_values_is_ambiguous(tmp_path, cell):
    text = column("colour", ["red", cell, "green"])
    error = refusal(tmp_path, text)
    assert (error.line, "--as key" in error.cause, "--as table" in error.cause) == (3, True, True)
    assert read_text(tmp_path, text, read_as="table").row(1) == {"colour": cell}
    assert len(read_text(tmp_path, column("colour", [cell, "green"]))) == 2


def test_a_hit_policy_marks_a_rule_table(tmp_path):
    text = "F,age,price\n1,< 18,low\n2,>= 18,full\n"
    assert read_text(tmp_path, text).reading["hit_policy"] == "FIRST"
    assert len(read_text(tmp_path, text, read_as="table")) == 2
    allowed = read_text(tmp_path, "U,age,price\n,[0..9],\n1,1,low\n2,2,full\n")
    assert any("allowed values" in note for note in allowed.reading["notes"])


def test_options_override_kinds(tmp_path):
    assert numbers_of(read_text(tmp_path, ABC, numeric="b")) == ["b"]
    assert numbers_of(read_text(tmp_path, column("c", [1.5, 2]), categorical="c")) == []
    error = refusal(tmp_path, column("c", [1, 2, "few"]), numeric="c")
    assert (error.line, "'few'" in error.cause) == (4, True)


@pytest.mark.parametrize(
    ("conflicts", "answers"),
    [(None, [("p", "q")]), ("set", [("p", "q")]), ("majority", ["p"]), ("any", ["p", "q"])],
)
def test_equal_rows_with_different_decisions(tmp_path, conflicts, answers):
    table = read_text(tmp_path, "a,d\nx,q\nx,p\n", conflicts=conflicts)
    assert exactree.solve(table, engine="greedy").tree.predict([["x"]])[0] in answers
    assert table.describe()["conflicting_rows"] == 2


def test_conflicts_can_be_an_error(tmp_path):
    with pytest.raises(InputError, match="decision"):
        exactree.solve(read_text(tmp_path, "a,d\nx,q\nx,p\n", conflicts="error"))


def test_weights_may_be_fractions(tmp_path):
    table = read_text(tmp_path, "a,w,d\nx,3/2,p\ny,0.5,q\nz,1,q\n", weights="w")
    assert table.weights.tolist() == [3, 1, 2]
    assert refusal(tmp_path, "a,w,d\nx,3/2,p\ny,1/0,q\n", weights="w").line == 3


def test_weights(tmp_path):
    table = read_text(tmp_path, "a,d,w\nx,p,0.25\ny,q,0.75\n", weights="w")
    assert (rows_of(table)[0], table.weights.tolist()) == (["a", "d"], [1, 3])
    assert refusal(tmp_path, "a,w,d\nx,1,p\ny,-1,q\n", weights="w").line == 3
    assert refusal(tmp_path, "a,w,d\nx,1,p\ny,,q\n", weights="w").line == 3


@pytest.mark.parametrize("mark", "*-")
def test_a_cell_that_may_mean_any_value_is_ambiguous(tmp_path, mark):
    text = f"a,d\nx,p\n{mark},q\n"
    error = refusal(tmp_path, text)
    assert error.line == 3
    assert "--as rules" in error.cause
    assert "--as table" in error.cause
    assert read_text(tmp_path, text, read_as="table").row(1) == {"a": mark}
    assert read_text(tmp_path, text, read_as="rules").masks[1] == {}


@pytest.mark.parametrize("twin", ["SUN", "sun.", "ｓｕｎ"])
def test_two_spellings_of_a_word_are_ambiguous(tmp_path, twin):
    assert refusal(tmp_path, column("sky", ["sun", twin])).line == 3
    text = column("sky", ["sun", "rain", twin, "sun", "sun", "sun"])
    assert refusal(tmp_path, text).line == 4
    assert len(read_text(tmp_path, text, categorical="sky").features[0].values) == 3


def test_a_truth_value_is_one_in_any_letter_case(tmp_path):
    assert len(read_text(tmp_path, column("c", ["TRUE", "true", "x"])).features[0].values) == 2


def test_letter_case_tells_short_codes_apart(tmp_path):
    assert len(read_text(tmp_path, column("gene", ["AA", "Aa", "aa"])).features[0].values) == 3


@pytest.mark.parametrize(
    "cells",
    [
        ["1234,5", "-2,25"],
        ["1.234,5", "−2,25"],
        ["1\u00a0234,5", "2,25-"],
        ["1,234.5", "(2.25)"],
        ["1'234.5", "-2.25"],
        ["$1,234.50", "-$2.25"],
        ["1234,5 €", "-2,25 €"],
        ["１２３４.５", "-2.25"],
    ],
)
def test_numbers_as_spreadsheets_display_them(tmp_path, cells):
    table = read_text(tmp_path, "x;d\n{};p\n{};q\n".format(*cells))
    assert [float(table.row(row)["x"]) for row in range(2)] == [1234.5, -2.25]
    assert "is read as" in table.reading["notes"][0]


def test_a_number_that_reads_two_ways(tmp_path):
    text = "x;d\n1,234;p\n999;q\n"
    assert "--decimal" in refusal(tmp_path, text).cause
    assert read_text(tmp_path, text, decimal="comma").row(0) == {"x": "1.234"}
    assert read_text(tmp_path, text, decimal="point", numeric="x").row(0) == {"x": "1234"}
    settled = read_text(tmp_path, "x;y;d\n1.234;0,5;p\n999;2;q\n")
    assert settled.row(0) == {"x": "1234", "y": "0.5"}
