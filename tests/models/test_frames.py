"""Every form of a table in memory gives the same columns."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exactree
from exactree import InputError, Table
from exactree_models.frames import frame_of

DATA = {
    "id2": [2**60 + 1, None, 2**60],
    "ok": [True, False, None],
    "word": ["NA", None, "01"],
    "size": [1.5, 2.0, None],
}
FORMS = {
    "mapping": lambda: DATA,
    "records": lambda: [dict(zip(DATA, row, strict=True)) for row in FORMS["rows"]()],
    "rows": lambda: zip(*DATA.values(), strict=True),
    "objects": lambda: np.array(list(DATA.values()), object).T,
    "pandas": lambda: pd.DataFrame({name: pd.array(cells) for name, cells in DATA.items()}),
    "pandas with text on arrow": lambda: FORMS["pandas"]().astype({"word": "string[pyarrow]"}),
    "pandas on arrow": lambda: pa.table(DATA).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda: pl.DataFrame(DATA),
    "lazy polars": lambda: pl.LazyFrame(DATA),
    "arrow": lambda: pa.table(DATA),
    "arrow batch": lambda: pa.record_batch(DATA),
}


@pytest.mark.parametrize("form", FORMS)
def test_no_value_changes_on_the_way(form):
    table = Table(FORMS[form](), "abc")
    assert [list(table.row(at).values()) for at in range(3)] == [
        [str(2**60 + 1), "true", "NA", "1.5"],
        ["?", "false", "?", "2"],
        [str(2**60), "?", "01", "?"],
    ]
    assert exactree.read(FORMS[form]()).row(0) == dict(list(table.row(0).items())[:3])


def test_a_row_keeps_its_types_and_an_empty_row_its_place():
    frame = frame_of([["x", 1.5], [None, None]])
    assert [cells.tolist() for cells in frame.columns] == [["x", None], [1.5, None]]


def test_a_category_of_numbers_gets_no_thresholds():
    table = Table(
        pd.DataFrame({"dose": pd.Categorical([0.5, None, 1.5])}), pl.Series("y", [1, 2, 3])
    )
    assert (table.features[0].values, table.decision.name) == (("0.5", "1.5", "?"), "y")


@pytest.mark.parametrize(
    "cells", [[2**60 + 1, None, 2**60], ["b", None, "a"], [True, False, True], [None] * 3]
)
def test_categories_keep_their_values(cells):
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=object).astype("category")})
    coded, plain = Table(frame, "abc"), Table({"x": cells}, "abc")
    assert list(map(coded.row, range(3))) == list(map(plain.row, range(3)))


def test_nanoseconds_stay_apart():
    assert len(Table({"at": np.array([1, 2], "datetime64[ns]")}, "ab").columns[0].values) == 2


def test_a_long_series_of_objects_keeps_true_apart_from_one():
    frame = pd.DataFrame({"a": ["x"] * 200 + [1, True], "b": 0})
    assert Table(frame, [0] * 202).columns[0].values == ("1", "true", "x")


def test_columns_labelled_by_numbers_can_be_named_by_them():
    table = Table(pd.DataFrame([[1, 2], [2, 3]]), "ab", numeric=[0]).priced({1: 5})
    assert [(f.is_number, f.price) for f in table.features] == [(True, 1), (False, 5)]


def test_dates_and_masked_cells_are_not_numbers():
    days = np.array(["2020-01-01", "NaT"], "datetime64[ns]")
    table = Table({"day": days, "n": np.ma.array([1, 2], mask=[True, False])}, "ab")
    assert table.row(0) == {"day": "2020-01-01 00:00:00", "n": "?"}
    assert table.row(1) == {"day": "?", "n": "2"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns are called 'a'"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": 1}, "column a must be a sequence"),
        ([[1, 2], [3]], "row 2 has 1 values"),
        ([{1, 2}], "row 1 is not a sequence"),
        (7.5, "not a float"),
    ],
)
def test_what_is_no_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        frame_of(source)
