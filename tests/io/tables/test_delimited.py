"""CSV as people save it, and as exactree writes it."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.io.tables import delimited
from exactree_models.errors import InputError
from tests.io.samples import read_text, refusal, rows_of

CLEAN = """\
sky,size,city,play
sun,1.5,Zürich,yes
rain,2,"Porto, São João",no
sun,3.5,Köln,no
fog,2,Zürich,yes
"""
ROWS = [
    ["sky", "size", "city", "play"],
    ["sun", "1.5", "Zürich", "yes"],
    ["rain", "2", "Porto, São João", "no"],
    ["sun", "3.5", "Köln", "no"],
    ["fog", "2", "Zürich", "yes"],
]
HEADER, _, BODY = CLEAN.partition("\n")


def joined(separator, cell="{}", line="{}\n"):
    return "".join(line.format(separator.join(map(cell.format, row))) for row in ROWS)


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "declared separator": "sep=;\n" + joined(";"),
    "quoted": joined(",", '"{}"'),
    "padded": joined(",", ' "{}" '),
    "empty columns": joined(";", line=";{};;\n"),
    "separator after the header": f"{HEADER},\n{BODY}",
    "separator after the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n  \n"),
    "title": "Weather\n" + CLEAN,
    "padded title": "Weather,,,\n,,,\n" + CLEAN,
    "title as wide as the table": "Weather, north, south, 2024\n\n" + CLEAN,
    "comments": "# made by a script, today\n# more\n" + CLEAN,
    "export details": "Exported,today\nBy,me\n\n" + CLEAN,
    "group names": "Inputs,,Place,\n" + CLEAN,
    "units": f"{HEADER}\n,cm,,\n{BODY}",
    "totals": CLEAN + "Total,9,,\n",
    "footnotes": CLEAN + ",,,\nSource: the author,,,\nAll rights reserved,,,\n",
    "header again": CLEAN.replace("sun,3.5", HEADER + "\nsun,3.5"),
    "fence": f"```csv\n{CLEAN}```\n",
    "markdown": joined(" | ", line="| {} |\n").replace("\n", "\n|---|---|---|---|\n", 1),
    "NUL padding": CLEAN.replace("Köln", "Köln\0") + "\n" * 100,
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(tmp_path, saved):
    assert rows_of(read_text(tmp_path, SAVED[saved])) == ROWS


@pytest.mark.parametrize("name", ["a.CSV", "a.tsv", "a.tab", "a.txt", "a.data", "a", "a.tsv.gz"])
def test_any_name(tmp_path, name):
    assert rows_of(read_text(tmp_path, joined("\t"), name)) == ROWS


def test_an_accent_far_into_the_file(tmp_path):
    table = read_text(tmp_path, "a,d\n" + "x,p\n" * 60_000 + "Zürich,q\n")
    assert table.columns[0].values == ("Zürich", "x")


@pytest.mark.parametrize("separator", ";\t|")
@pytest.mark.parametrize("title", ["", "My report\n\n"])
def test_a_comma_in_every_row_is_not_the_separator(tmp_path, separator, title):
    rows = [["size, cm", "d"], ["1,5", "p"], ["2,5", "q"]]
    table = read_text(tmp_path, title + "\n".join(map(separator.join, rows)))
    assert rows_of(table) == [rows[0], ["1.5", "p"], ["2.5", "q"]]


def test_spaces_as_separators(tmp_path):
    assert rows_of(read_text(tmp_path, "a  b d\n0  1 p\n")) == [["a", "b", "d"], ["0", "1", "p"]]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a,b,d\nx,y,p\nx,q\n", 3, "too few"),
        ("a,b,d\nx,y,p\nx,y,z,q\nx,z,q\n", 3, "too many"),
        ("a,b,d\nx,y,p\nx,,y,\nx,z,q\n", 3, "too many"),
        ("a,b,d\nx,q\nx,y,p\nz,y,p\n", 2, "too few"),
        ("a,d\nx,y,p\nx,z,q\n", 2, "too many"),
        ("a,d\n1,2,3\n4,5,6\n7,8,9\n", 2, "too many"),
        ('a,d\n"two\nlines",p\nx\n', 4, "too few"),
        ('a,d\nx,"p\ny,q\n', 2, "not closed"),
        ('a,d\nx,"p\ny,"q\nz,p\n', 2, "not closed"),
        ("a,a,d\nx,y,p\n", 1, "two columns"),
        ("a,d,\nx,p,\ny,q,note\nx,p,\n", 3, "no header"),
        ("a,d,notes\nx,p,\ny,q,\n", 1, "is empty"),
        ('"a,b,d"\n"x,y,p"\n', 1, "quotes"),
        ("1.5,x,p\n2.5,y,q\n3,x,p\n", 1, "--header 0"),
        ("ant,1,p\nbee,2,q\ncat,1,p\ndog,2,q\n", 1, "--header 0"),
        ("Exported,today,\na,b,d\nx,u,p\ny,v,q\n", 1, "--header 2"),
        ("Report, May\n\na,d\nx,p\ny,q\nx,q\n", 1, "--header 3"),
        ("a,b,c\na,b,c\nb,c,a\nc,a,b\n", 1, "--header 0"),
        ("31,cook,p\n47,smith,q\n52,smith,r\n", 1, "--header 0"),
        ("oak,0,0,tree\nfir,1,0,bush\nelm,1,1,bush\n", 1, "--header 0"),
        ("NA,x,p\n1.5,y,q\n2.5,y,p\n", 1, "--header 0"),
        ("red,small,yes\nblue,big,no\nblue,small,yes\n", 1, "--header 0"),
        ("Sales, May\nsize,d\n1,p\n2,q\n3,p\n", 1, "--header 2"),
        ("Sales, 2024\na,d\nx,p\nx,q\ny,q\n", 1, "--header 2"),
        ("Pets, town\nname,d\nu,p\nv,q\nw,p\nx,q\ny,p\n", 1, "--header 2"),
        ("Sales report, May\n\na,d\nx,p\ny,q\n", 1, "--header 3"),
        ("My data\nid a d\nu x p\nv y q\nw x q\n", 1, "--header 2"),
        ("a b d\nx y p\nx q\nz y p\n", 3, "too few"),
        ("a,d\n", 1, "no rows"),
        (" \n", None, "empty"),
        (",,\n,,\n", None, "empty"),
        (bytes(range(256)), None, "not a text file"),
        (gzip.compress(b"a,d\nx,p\n", mtime=0)[:-6], None, "damaged"),
        (b"\xd0\xcf\x11\xe0", None, "xlsx"),
    ],
)
def test_faults_name_their_line_and_cause(tmp_path, text, line, cause):
    error = refusal(tmp_path, text)
    assert error.line == line
    assert cause in error.cause


@pytest.mark.parametrize(
    "text",
    [
        "age <= 30: no (4.0)\nage > 30\n|   job = a: yes (2.0)\n|   job = b: no (3.0/1.0)\n",
        "|--- x <= 0.5\n|   |--- class: 0\n|--- x >  0.5\n|   |--- class: 1\n",
        "Dear all\nThe meeting is on Monday at nine.\nBring the figures\n",
        "Notes\nIt rained all day long.\nWe stayed in.\nSo did they.\nFirst, tea\nThen, bed\n",
        "a:b:d\nx:y:p\nx:z:q\n",
        "d\np\nq\np\n",
        "import os\n\nfor name in os.listdir():\n    print(name)\n",
    ],
)
@pytest.mark.parametrize("header", [None, 0])
def test_text_that_is_no_table_is_refused(tmp_path, text, header):
    refusal(tmp_path, text, "a.txt", header=header)


R_ROWS = [["sky", "size", "d"], ["light rain", "1.5", "p"], ["sun", "?", "q"], ["sun", "2", "p"]]


@pytest.mark.parametrize("title", ["", "# Saved by R\n"])
@pytest.mark.parametrize("names", [None, ["1", "2", "3"], ["4", "9", "2"], ["Ann B", "Cy", "Di"]])
@pytest.mark.parametrize(
    ("separator", "mark", "corner"),
    [(" ", ".", 0), (" ", ",", 0), ("\t", ".", 0), (",", ".", 0), (",", ".", 1), (";", ",", 1)],
)
def test_tables_as_r_writes_them(tmp_path, title, names, separator, mark, corner):
    rows = [
        ['"sky"', '"size"', '"d"'],
        ['"light rain"', f"1{mark}5", '"p"'],
        ['"sun"', "NA", '"q"'],
        ['"sun"', "2", '"p"'],
    ]
    if names:
        rows[0] = ['""'] * corner + rows[0]
        rows[1:] = [[f'"{name}"', *row] for name, row in zip(names, rows[1:], strict=True)]
    text = title + "".join(separator.join(row) + "\n" for row in rows)
    assert rows_of(read_text(tmp_path, text, "a.txt")) == R_ROWS


@pytest.mark.parametrize(
    "text",
    [
        "a d\n1 x p\n2 y q\n3 x q\n",
        "a,d\n1,x,p\n2,y,q\n3,x,q\n",
        "    a d\nAnn x p\nBo  y q\nCy  x q\n",
        "Data\nid a d\nu x p\nv y q\nw x q\n",
    ],
)
def test_row_names_without_quotes(tmp_path, text):
    assert rows_of(read_text(tmp_path, text)) == [["a", "d"], ["x", "p"], ["y", "q"], ["x", "q"]]


def test_a_narrow_header_can_be_confirmed(tmp_path):
    text = "a d\nAnn x p\nBo y q\n"
    assert "--header 1" in refusal(tmp_path, text).cause
    assert rows_of(read_text(tmp_path, text, header=1)) == [["a", "d"], ["x", "p"], ["y", "q"]]


def test_a_quote_within_a_cell_as_r_writes_it(tmp_path):
    assert read_text(tmp_path, '"a" "d"\n"5\\" nail" "p"\n').row(0) == {"a": '5" nail'}


@pytest.mark.parametrize("word", ["Köln", "São João", "España", "Århus", "£5", "don’t"])
@pytest.mark.parametrize("rows", [2, 2000])
def test_one_accent_in_a_windows_file(tmp_path, word, rows):
    text = "a,d\n" + "x,p\n" * rows + f"{word},q\n"
    assert read_text(tmp_path, text.encode("cp1252")).row(rows) == {"a": word}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gb18030", "天气 晴天 下雨"), ("cp932", "天気 晴れ くもり"), ("cp949", "날씨 맑음 흐림")],
)
def test_east_asian_text_is_read_as_it_was_saved(tmp_path, encoding, words):
    name, first, second = words.split()
    text = f"{name},d\n{first},1\n{second},0\n"
    assert read_text(tmp_path, text.encode(encoding)).row(0) == {name: first}


def test_an_encoding_that_was_guessed_is_stated_and_can_be_named(tmp_path):
    data = "a,d\nŁódź,p\n".encode("cp1250")
    assert "--encoding" in read_text(tmp_path, data).reading["notes"][0]
    assert read_text(tmp_path, data, encoding="cp1250").row(0) == {"a": "Łódź"}


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(InputError) as caught:
            exactree.read(path)
        assert caught.value.file == str(path)


def test_a_title_with_a_comma_above_words(tmp_path):
    table = read_text(tmp_path, "My data, v2\nif,then,d\nx,u,p\ny,v,q\nx,v,q\n", "a.txt")
    assert (table.names, len(table)) == (("if", "then"), 3)


def test_the_header_can_be_placed(tmp_path):
    assert rows_of(read_text(tmp_path, "x,p\nx,p\n", header=0))[:2] == [["f1", "f2"], ["x", "p"]]
    assert rows_of(read_text(tmp_path, ",x,p,\n", header=0)) == [["f1", "f2"], ["x", "p"]]
    assert len(read_text(tmp_path, "x,y\nx,y\ny,x\n", header=1)) == 2
    assert rows_of(read_text(tmp_path, "u,v\na,d\nx,p\n", header=2)) == [["a", "d"], ["x", "p"]]


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n0,0,2\n1,1,0\n",
        "a,,d\nx,u,p\ny,u,q\nx,v,q\n",
        "a,d\n\nx,p\ny,q\nz,r\n",
        "damage,cost,d\nnone,1,0\nsome,2,1\ntotal,9,1\n",
        "a,b,d\nNA,NA,p\n1,2,q\n3,4,q\n",
        "u,b,y\na,b,y\nb,a,n\nb,b,n\n",
        "name,400,410,420,d\nx,1.5,2,3,p\nx,2.5,1,2,p\ny,1,2,4,q\ny,1,2,5,q\n",
        "a,d\nNA,None\n1,0\n01,1\n",
        "a,b,d\nx,u,p\ny,v,q\n\nx,,\n",
    ],
)
def test_no_row_of_data_is_taken_for_a_title_a_unit_or_a_total(tmp_path, text):
    assert len(read_text(tmp_path, text)) == len(text.split()) - 1


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", "'=1"])
def test_a_formula_is_written_as_text(cell):
    assert delimited.csv_text([[cell]]).lstrip('"').startswith("'" + cell)


def test_numbers_and_other_separators_in_written_cells():
    assert delimited.csv_text([[-1.5, "+3", None, "-"]]) == "-1.5,+3,,-\n"
    assert delimited.csv_text([["a;=1+1"]]) == '"a;=1+1"\n'


CELLS = st.text("x1=+@'\",;|\t\n é-", min_size=1, max_size=5).filter(
    lambda cell: cell == cell.strip() and "---" not in cell
)


@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=5),
    name=st.sampled_from(["a.csv", "a.tsv", "a.csv.gz"]),
)
def test_written_rows_read_back(tmp_path, rows, name):
    names = ["=1+1", '<b>"x"</b>']
    table = exactree.Table([row[:2] for row in rows], [row[2] for row in rows], names)
    delimited.save_rows(tmp_path / name, delimited.table_rows(table))
    again = exactree.read(tmp_path / name, read_as="table", categorical=names)
    assert rows_of(again) == rows_of(table)


@pytest.mark.parametrize(
    "text",
    [
        "The train left early.\nNobody saw it go.\nWe walked home instead.\n",
        "Der Zug fuhr ab.\nNiemand hat ihn gesehen.\nWir gingen nach Hause.\n",
        "it was late in\nthe year and we\nhad no wood for\nour one small stove\n",
        "If it rains, we stay in.\nIf not, we go out.\nEither way, bring a coat.\n",
        "This is a note\nwith some more words\nand four more words\n",
        "Well, fine.\nThen, goodbye.\nSo, farewell.\n",
    ],
)
@pytest.mark.parametrize("header", [None, 0, 1])
def test_prose_that_splits_evenly_is_refused(tmp_path, text, header):
    assert "sentences" in refusal(tmp_path, text, "a.txt", header=header).cause
    assert len(read_text(tmp_path, text, "a.txt", header=1, read_as="table")) > 1


@pytest.mark.parametrize(
    "text",
    [
        "fault,advice\nit is too hot,Open the door.\nit is dark,Turn on the light.\n",
        "the fault,the advice\nit is hot,Wait.\nit is dark,Wait.\nit is wet,Wait.\n",
        "home town,full name\nNew York,Ann Lee\nSan Jose,Bo Ek\n",
    ],
)
def test_a_table_may_hold_sentences(tmp_path, text):
    assert len(read_text(tmp_path, text)) == text.count("\n") - 1


@pytest.mark.parametrize("title", ["Weather, May", "Weather,2024", "Weather; May", "Weather notes"])
@pytest.mark.parametrize("body", ["sky,play\nsun,yes\nrain,no\n", "size,play\n1,yes\n2,no\n"])
def test_a_title_as_wide_as_a_tiny_table_is_not_its_header(tmp_path, title, body):
    text = f"{title}\n{body.replace(',', title[len('Weather')])}"
    assert "--header 2" in refusal(tmp_path, text).cause
    assert len(read_text(tmp_path, text, header=2)) == 2


def test_single_quotes_as_weka_writes_them(tmp_path):
    text = "'the sky',size,d\n'light rain',1.5,'p, or q'\n'it\\'s \\\"fog\\\"',?,p\nsun,2,'5\\%'\n"
    assert rows_of(read_text(tmp_path, text)) == [
        ["the sky", "size", "d"],
        ["light rain", "1.5", "p, or q"],
        ['it\'s "fog"', "?", "p"],
        ["sun", "2", "5%"],
    ]


def test_an_apostrophe_that_quotes_nothing_stays(tmp_path):
    rows = [["era", "d"], ["'90s", "p"], ["'x'", "o'clock"]]
    assert rows_of(read_text(tmp_path, "\n".join(map(",".join, rows)))) == rows


def test_a_written_cell_keeps_its_single_quotes(tmp_path):
    rows = [["a", "d"], ["'x'", "p"], ["'y", "q'"]]
    assert rows_of(read_text(tmp_path, delimited.csv_text(rows))) == rows


def test_a_cell_that_r_ends_with_an_escaped_quote(tmp_path):
    table = read_text(tmp_path, '"size" "fits"\n"5\\"" "yes"\n"small" "no"\n')
    assert table.columns[0].values == ('5"', "small")


def test_keys_with_values_are_no_table(tmp_path):
    assert "key: value" in refusal(tmp_path, "name: bob\nage: 3\ncity: rome", "a.txt").cause


def test_two_years_name_columns_unless_years_stand_below_them(tmp_path):
    assert read_text(tmp_path, "a,2019,2020,y\nx,1,2,p\nz,2,3,q").names == ("a", "2019", "2020")
    assert "looks like data" in refusal(tmp_path, "a,2019,2020,y\nx,2001,2,p\nz,2002,3,q").cause


def test_the_only_feature_is_kept_though_it_names_the_rows(tmp_path):
    assert read_text(tmp_path, "name,y\nx,p\nz,q").names == ("name",)
