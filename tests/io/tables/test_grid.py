import random

import numpy as np
import pytest

import exactree
from exactree.io.tables import grid
from exactree_models import limits
from exactree_models.errors import InputError, LimitError
from exactree_models.labelled_rows import LabelledRows
from exactree_models.sequences import LazySequence, NumberTexts

ODD_CELLS = [
    [],
    ["", "?", "NA", " "],
    ["0.00", "-0.00", "0", "1.50", "1.5", " 1.5", "15e-1"],
    ["7", "007"],
    ["inf", "-inf"],
    [str(2**53), str(2**53 + 1), "1e300"],
    ["0.1", "0.10000000000000000001"],
    ["0." + "1" * 40],
    ["unknown"],
    ["1e0001"],
    ["é", "2020-01-01"],
]


def outcome(path, options):
    try:
        table = exactree.read(path, **options)
    except InputError as error:
        return str(error)
    rows = LabelledRows.of(table)
    classes = len(set(zip(*(column.codes for column in table.columns), strict=True)))
    reading = {key: value for key, value in table.describe().items() if key != "notes"}
    return rows.features, rows.codes.tolist(), rows.classes, rows.labels.tolist(), classes, reading


@pytest.mark.parametrize("options", [{}, {"categorical": ["x"]}, {"decision": "x"}])
@pytest.mark.parametrize("odd", ODD_CELLS)
def test_numbers_in_arrays_read_as_numbers_in_texts(tmp_path, monkeypatch, odd, options):
    draw = random.Random(0)
    cells = [f"{draw.uniform(-2, 2):.2f}" for _ in range(80)] + odd * 2
    lines = [f"{x}, {draw.randrange(30)},{draw.randrange(3)},{draw.choice('ab')}" for x in cells]
    header = "x,450.25,few,class"
    (path := tmp_path / "table.csv").write_text("\n".join([header, *lines, header, *lines[:9]]))
    expected = outcome(path, options)
    monkeypatch.setattr(grid, "MOST_NUMBERS_AS_TEXT", 2)
    monkeypatch.setattr(grid, "_BATCH_CELLS", 4)
    assert outcome(path, options) == expected


def test_predictions_repeat_each_number_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MOST_NUMBERS_AS_TEXT", 0)
    cells = [f"{number}.50" for number in range(20)] + ["1.5", "+1.5"]
    (path := tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{x},a\n" for x in cells))
    tree = exactree.solve({"x": [0.5, 2.5], "size": ["small", "large"]}).tree
    predictions = exactree.predict(tree, path)
    assert [row[0] for row in predictions.rows()] == ["x", *cells]
    assert predictions.answers == ("small",) * 2 + ("large",) * 18 + ("small",) * 2


@pytest.mark.parametrize("source", ["array", "columns", "file"])
def test_a_tree_is_found_and_saved_with_few_of_the_texts_and_cuts(tmp_path, monkeypatch, source):
    numbers = np.random.default_rng(0).normal(size=(3000, 2))
    labels = (numbers[:, 0] > 0).astype(int)
    numbers[::7, 1] = np.nan
    path = tmp_path / "table.csv"
    np.savetxt(path, np.c_[numbers, labels], "%s", ",", header="x,y,class", comments="")
    monkeypatch.setattr(grid, "MOST_NUMBERS_AS_TEXT", 100)
    made = []
    for kind in LazySequence.__subclasses__():
        monkeypatch.setattr(kind, "_item", lambda *a, make=kind._item: made.append(1) or make(*a))
    table = {
        "array": lambda: exactree.Table(numbers, labels),
        "columns": lambda: exactree.read({"x": numbers[:, 0], "y": numbers[:, 1], "c": labels}),
        "file": lambda: exactree.read(path),
    }[source]()
    assert all(isinstance(column.values, NumberTexts) for column in table.columns)
    result = exactree.solve(table, "errors", max_depth=1)
    result.tree.save(tmp_path / "tree.json")
    assert result.to_json()["value"] == 0
    assert "<=" in str(result.tree)
    assert len(made) < 1500


def test_the_limit_on_values_is_for_categories_and_not_for_numbers(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 100)
    columns = {"x": np.arange(200) / 2, "class": np.arange(200) // 100}
    table = exactree.read(columns)
    assert exactree.solve(table, "errors", max_depth=1, engine="greedy").value == 0
    assert exactree.solve(table).value == 1
    with pytest.raises(LimitError, match="200 different values in column x"):
        exactree.solve(exactree.read(columns, categorical="x", keep="x"))
