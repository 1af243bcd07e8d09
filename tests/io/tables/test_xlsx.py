import datetime
import io
import re
import zipfile

import pytest

from exactree import InputError
from tests.io.samples import DECLARED, DECLARED_ROWS, read_text, refusal, rows_of


@pytest.mark.parametrize("name", ["orange.csv", "prefixes.csv"])
def test_an_orange_header_in_a_workbook(tmp_path, name):
    data = workbook(data=[line.split(",") for line in DECLARED[name].splitlines()])
    assert rows_of(read_text(tmp_path, data, "a.xlsx")) == DECLARED_ROWS


def test_a_line_break_in_a_workbook_cell(tmp_path):
    data = workbook(data=[["a", "d"], ["up_x000D_\ndown", "p"]])
    assert read_text(tmp_path, data, "a.xlsx").row(0) == {"a": "up\ndown"}


def test_formulas_whose_saved_values_are_placeholders(tmp_path):
    def saved(*values):
        source = zipfile.ZipFile(io.BytesIO(workbook(data=[["a", "d"], [1, "=A2"], [2, "=A3"]])))
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name in source.namelist():
                content = source.read(name)
                for value in values:
                    content = re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, content, count=1)
                archive.writestr(name, content)
        return data.getvalue()

    assert "B2 has a formula" in refusal(tmp_path, saved(0, 0), "a.xlsx").cause
    assert read_text(tmp_path, saved(0, 2), "a.xlsx").decision.values == ("0", "2")


def workbook(change=None, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if change:
        change(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_cells_of_a_workbook(tmp_path):
    rows = [
        ["Report"],
        [],
        [None, "n", "day", "flag", "d"],
        [None, 1, datetime.date(2024, 1, 31), True, "01"],
        [None, 2.0, None, False],
    ]
    table = read_text(tmp_path, workbook(notes=[["Read me"]], data=rows), "a.xlsx")
    assert rows_of(table)[1:] == [["1", "2024-01-31", "true", "01"], ["2", "?", "false", "?"]]
    assert table.reading["sheet"] == "data"


def test_a_merged_cell_fills_its_rows(tmp_path):
    rows = [["a", "d"], ["x", "p"], [None, "q"], [None, "r"]]
    data = workbook(lambda sheet: sheet.merge_cells("A2:A3"), data=rows)
    assert [row[0] for row in rows_of(read_text(tmp_path, data, "a.xlsx"))] == ["a", "x", "x", "?"]


def test_a_cell_merged_sideways_fills_its_columns_unless_it_is_a_heading(tmp_path):
    def merge(sheet):
        for span in ("A1:C1", "A2:B2", "A4:B5", "A8:C8"):
            sheet.merge_cells(span)

    table = [["a", "b", "d"], ["x", None, "p"], [None, None, "q"], ["x", "y", "p"]]
    data = workbook(merge, data=[["Title"], ["In", None, "Out"], *table, [], ["A footnote"]])
    expected = [["x", "x", "p"], ["x", "x", "q"], ["x", "y", "p"]]
    assert rows_of(read_text(tmp_path, data, "a.xlsx", header=3))[1:] == expected


def test_workbook_faults(tmp_path):
    two = workbook(one=[["a", "d"], ["x", "p"]], two=[["b", "d"], ["y", "q"]])
    assert "one, two" in refusal(tmp_path, two, "a.xlsx").cause
    assert read_text(tmp_path, two, "a.xlsx", sheet="two").names == ("b",)
    assert "damaged" in refusal(tmp_path, two[:-200], "a.xlsx").cause
    formula = workbook(one=[["a", "d"], ["=1+1", "p"]])
    assert "A2 has a formula" in refusal(tmp_path, formula, "a.xlsx").cause
    with zipfile.ZipFile(other := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "a,d")
    assert "no xlsx" in refusal(tmp_path, other.getvalue(), "a.zip").cause


def test_the_sheet_of_samples_can_be_named(tmp_path):
    rows = {"old": [["a", "b"], [0, 0]], "new": [["a", "b"], [1, 0], [1, 0]]}
    (samples := tmp_path / "samples.xlsx").write_bytes(workbook(**rows))
    rules = "a = 1 & b = 0 -> x\n"
    with pytest.raises(InputError, match="give --sheet"):
        read_text(tmp_path, rules, "a.rules", samples=samples)
    system = read_text(tmp_path, rules, "a.rules", samples=samples, sheet="new")
    assert list(system.samples) == [("1", "0")]
