import datetime
import io
import re
import zipfile

import pytest

from tests.io.samples import read_text, refusal, rows_of

DECLARED = {
    "orange.csv": "d,note,a,n\nd,s,d,c\nc,m,,\np,u,dry ice,1\nq,v,NA,2\nq,w,x\n",
    "saved.csv": "d,a,n\np q,dry\\ ice x,continuous\nclass,,\np,dry ice,1\nq,,2\nq,x,\n",
    "no-class.csv": "a,n,d\ndry\\ ice x,continuous,p q\n,,\ndry ice,1,p\n?,2,q\nx,~,q\n",
    "prefixes.csv": "cD#d,i#note,a,C#n\np,u,dry ice,1\nq,v,nan,2\nq,w,x,.\n",
    "rses.tab": (
        'TABLE "my data"\nATTRIBUTES 3\n "a" symbolic\n n numeric 0\n d symbolic\n'
        'OBJECTS 3\n"dry ice" 1 p\nMISSING,2,q\n\nx NULL q\n'
    ),
    "rseslib.dat": (
        '\\beginheader\n# note\nmissing_value -\nd decision, nominal {"p" "q"}\nnote skip\n'
        "a nom\nn conditional, numeric\n\\endheader\np,u,dry ice,1.\nq,v,-,2.\n# gap\nq w x -\n"
    ),
}
DECLARED_ROWS = [["a", "n", "d"], ["dry ice", "1", "p"], ["?", "2", "q"], ["x", "?", "q"]]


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
