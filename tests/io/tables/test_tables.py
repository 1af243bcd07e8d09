"""What the columns of a table mean."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.io.problems import as_problem, read_sheet
from exactree.io.tables.numerals import all_plain
from exactree.io.tables.sheet import cells_of
from exactree_models.errors import InputError
from exactree_models.values import as_number, natural_order
from tests.io.samples import numbers_of, read_text, refusal, rows_of

ABC = "a,b,c\nx,1,p\ny,2,q\nx,2,p\n"


def column(name, values):
    return f"{name},d\n" + "".join(f'"{value}",{"pq"[at % 2]}\n' for at, value in enumerate(values))


def test_the_decision_is_the_last_column_that_is_left(tmp_path):
    assert rows_of(read_text(tmp_path, ABC))[0] == ["a", "b", "c"]
    assert rows_of(read_text(tmp_path, ABC, decision="A"))[0] == ["b", "c", "a"]
    ignoring = read_text(tmp_path, ABC, ignore="c")
    assert rows_of(ignoring)[0] == ["a", "b"]
    assert ignoring.describe()["set_aside"] == {"c": "ignored"}
    assert read_text(tmp_path, ABC, ignore="a, b").names == ()


def test_a_name_with_a_comma_can_be_given(tmp_path):
    assert read_text(tmp_path, '"a, b",c,d\nx,y,z\n', ignore=["a, b"]).names == ("c",)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"decision": "cc"}, "did you mean 'c'"),
        ({"decision": "a", "ignore": "a"}, "both the decision and ignored"),
        ({"keep": "a", "ignore": "a"}, "both kept and ignored"),
        ({"numeric": "b", "categorical": "b"}, "both numeric and categorical"),
        ({"ignore": "a,b,c"}, "no column is left"),
        ({"k": 3}, "--k does not apply"),
        ({"sheet": "one"}, "--sheet does not apply"),
        ({"conflicts": "most"}, "there is no way"),
    ],
)
def test_options_that_cannot_hold(tmp_path, options, cause):
    assert cause in refusal(tmp_path, ABC, **options).cause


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


@pytest.mark.parametrize(
    ("first", "names"), [("789", ("f2",)), ("798", ("f1", "f2")), ("579", ("f1", "f2"))]
)
def test_with_no_header_only_a_counter_names_the_rows(tmp_path, first, names):
    assert read_text(tmp_path, "{} x p\n{} y q\n{} x q\n".format(*first), header=0).names == names


@pytest.mark.parametrize("cell", ["red, blue", "blue,red", "{red, blue}"])
def test_a_cell_that_may_list_several_values_is_ambiguous(tmp_path, cell):
    text = column("colour", ["red", cell, "green"])
    error = refusal(tmp_path, text)
    assert (error.line, "--as key" in error.cause, "--as table" in error.cause) == (3, True, True)
    assert read_text(tmp_path, text, read_as="table").row(1) == {"colour": cell}
    assert len(read_text(tmp_path, column("colour", [cell, "green"]))) == 2
    with pytest.raises(InputError, match="--as key is not supported"):
        read_text(tmp_path, text, read_as="key")


def test_a_class_that_is_not_last_gets_a_note(tmp_path):
    text = "Class,a,b\np,x,u\nq,y,u\n"
    assert "--decision Class" in read_text(tmp_path, text).reading["notes"][0]
    assert read_text(tmp_path, text, decision="b").reading["notes"] == []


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
    ("name", "values", "set_aside"),
    [
        *((name, range(5), True) for name in ("", "id", "ID", "Row", "no", "name", "Unnamed: 0")),
        ("id", [*range(9), 0], True),
        ("id", [*range(8), 0, 1], False),
        ("customer_id", range(10), True),
        ("NO", [n + 0.25 for n in range(30)], False),
        ("", [0.5, 1, 2], False),
        ("valid", range(30), False),
        ("animal", [f"a{n}" for n in range(20)], True),
        ("animal", [f"a{n}" for n in range(19)], False),
        ("height", [*range(30), "NA"], False),
    ],
)
def test_columns_that_only_name_the_rows(tmp_path, name, values, set_aside):
    table = read_text(tmp_path, column(name, values))
    assert len(table.describe()["set_aside"]) == 1 - len(table.columns) == set_aside
    assert len(read_text(tmp_path, column(name, values), keep=name or "column 1").columns) == 1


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


def test_a_minus_beside_a_plus_or_as_a_decision_is_a_value(tmp_path):
    assert rows_of(read_text(tmp_path, "a,d\n+,-\n-,*\n"))[1:] == [["+", "-"], ["-", "*"]]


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


def test_arrays_and_rows():
    table = exactree.read(np.array([[0.5, 1, 0], [np.nan, 2, 1]]))
    assert rows_of(table) == [["f1", "f2", "f3"], ["0.5", "1", 0], ["?", "2", 1]]
    expected = [["a", "d"], ["x", "p"], ["?", "q"]]
    assert rows_of(exactree.read({"a": ["x", None], "d": ["p", "q"]})) == expected
    assert rows_of(exactree.read([{"a": " x", "d": "p"}, {"d": "q"}, {}])) == expected
    for bad in ([[1, 2], [1]], [], 7, [[[1], 2]], {"a": [1], "b": [1, 2]}, {"a": 1}, [1, 2]):
        with pytest.raises(InputError):
            exactree.read(bad)


def test_data_frames():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "id": [1, 2, 3],
            "count": pandas.array([1, None, 3], dtype="Int64"),
            "grade": pandas.Categorical([0.5, 1.5, 0.5]),
            "size": [0.5, 1.5, np.nan],
            "flag": [True, False, True],
            "label": [7, 8, 7],
        }
    )
    table = exactree.read(frame)
    assert rows_of(table)[2] == ["?", "1.5", "1.5", "false", 8]
    assert numbers_of(table) == ["size"]
    assert exactree.solve(table, engine="greedy").tree.predict(frame) == [7, 8, 7]


def test_as_problem(instances):
    table = as_problem(instances / "formats" / "loans.csv", costs={"job": 3})
    assert table.features[0].price == 3
    assert as_problem(table) is table
    assert as_problem(instances / "formats" / "jrip.txt", "count").task.name == "count"
    with pytest.raises(InputError, match="this is a table"):
        as_problem(table, "count")


def test_samples_weigh_a_rule_system(tmp_path):
    samples = tmp_path / "samples.csv"
    samples.write_text("Age;a;w;other\n2,5;1;1;x\n7;0;3;y\n")
    rules = "a=1 -> x\nage > 3 -> y\n"
    system = read_text(tmp_path, rules, "a.rules", samples=samples, weights="w")
    assert system.samples == {("1", 2.5): 1, ("0", 7): 3}
    samples.write_text("age,a\n1,1\n2,5\n")
    with pytest.raises(InputError, match=r"samples\.csv, line 3"):
        read_text(tmp_path, rules, "a.rules", samples=samples)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("u,v\n,\n1,2\n\n ,\n3,4\n,\n", ["", "1", "", "3", ""]),
        (",\nu,v\n,\n", [""]),
        ("u,v\n,cm\nx,2\nu,v\ny,3\nTotal,5\n", ["", "x", "u", "y", "Total"]),
        ("u,v,w\nx,y,z\nx,z,z\n,,\nnew,,\n", ["x", "x", "", "new"]),
        ("u\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ('u\n1\n\n""\n2\n', ["1", "", "", "2"]),
    ],
)
def test_a_sheet_keeps_every_row_that_has_cells(tmp_path, text, cells):
    (tmp_path / "rows.csv").write_text(text)
    assert (
        cells_of(read_sheet(tmp_path / "rows.csv", {}, (), keep_empty=True).columns["u"]).tolist()
        == cells
    )


def test_a_sheet_keeps_every_column(instances):
    assert "id" in read_sheet(instances / "formats" / "loans.xlsx", {}, (), keep_empty=True).columns
