import numpy as np
import pytest

import exactree
from exactree_models.errors import InputError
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


@pytest.mark.parametrize(
    ("first", "names"), [("789", ("f2",)), ("798", ("f1", "f2")), ("579", ("f1", "f2"))]
)
def test_with_no_header_only_a_counter_names_the_rows(tmp_path, first, names):
    assert read_text(tmp_path, "{} x p\n{} y q\n{} x q\n".format(*first), header=0).names == names


def test_a_class_that_is_not_last_gets_a_note(tmp_path):
    text = "Class,a,b\np,x,u\nq,y,u\n"
    assert "--decision Class" in read_text(tmp_path, text).reading["notes"][0]
    assert read_text(tmp_path, text, decision="b").reading["notes"] == []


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
    text = f"{name},sky,play\n" + "".join(f"{value},sun,yes\n" for value in values)
    table = read_text(tmp_path, text)
    assert len(table.describe()["set_aside"]) == 2 - len(table.columns) == set_aside
    assert len(read_text(tmp_path, text, keep=name or "column 1").columns) == 2


def test_a_minus_beside_a_plus_or_as_a_decision_is_a_value(tmp_path):
    assert rows_of(read_text(tmp_path, "a,d\n+,-\n-,*\n"))[1:] == [["+", "-"], ["-", "*"]]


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


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("a,loan,Remarks", "--ignore Remarks"),
        ("a,b,ID", "--ignore ID"),
        ("a,class,b", "--decision class"),
    ],
)
def test_an_unlikely_last_column_gets_a_note(tmp_path, header, advice):
    text = f"{header}\nx,p,u\ny,q,v\nx,q,u\n"
    [note] = read_text(tmp_path, text).describe()["notes"]
    assert advice in note
    assert not read_text(tmp_path, text, decision=header.split(",")[-1]).describe().get("notes")
