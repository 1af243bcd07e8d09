from fractions import Fraction

import pytest
from click.testing import CliRunner

import exactree
from exactree import InputError
from exactree.cli.main import cli
from tests.io.samples import read_text


def read(tmp_path, text, **options):
    (path := tmp_path / "key.csv").write_text(text)
    return exactree.read(path, read_as="key", **options)


def column(*cells):
    return "x,name\n" + "".join(f'"{cell}",c{at}\n' for at, cell in enumerate(cells))


def fitting(key, value):
    return key.restricted({"x": value}).decisions


@pytest.mark.parametrize("cell", ["white, pink", "white,pink", "{white, pink}", "white or pink"])
def test_a_list_allows_each_of_its_values_though_none_stands_alone(tmp_path, cell):
    key = read(tmp_path, column(cell, "red"))
    assert key.features[0].values == ("pink", "red", "white")
    assert (fitting(key, "pink"), fitting(key, "red")) == (("c0",), ("c1",))


@pytest.mark.parametrize(
    "cell",
    [
        *("2.5-4.5", "2.5..4.5", "2.5 – 4.5", "[2.5..4.5]", "2.5 to 4.5", "2,5-4,5"),
        *("2.5–4.5 cm", "2.5 cm to 4.5 cm", "(2.5–)3–4(–4.5) cm", "(2.5)3-4.5"),
    ],
)
def test_a_range_has_both_ends(tmp_path, cell):
    key = read(tmp_path, column(cell, "2-5"))
    assert [len(fitting(key, x)) for x in (2.4, 2.5, 4.5, 4.6)] == [1, 2, 2, 1]


def test_a_saved_tree_asks_for_a_number_in_its_unit(tmp_path):
    key = read(tmp_path, column("1-2 cm", "4-5 cm"))
    exactree.solve(key).tree.save(saved := tmp_path / "tree.json")
    asked = CliRunner().invoke(cli, ["ask", str(saved)], input="4\n")
    assert "x (a number in cm): " in asked.stderr
    exactree.load_tree(saved).save(page := tmp_path / "page.html")
    assert "x (cm)" in page.read_text()


@pytest.mark.parametrize("cell", ["?", "", "Unknown", "NA"])
def test_an_unknown_number_spans_the_column(tmp_path, cell):
    key = read(tmp_path, column("1-2", "4-5", cell))
    assert (fitting(key, 3), fitting(key, 5)) == (("c2",), ("c1", "c2"))
    with pytest.raises(InputError, match=r"no candidate allows x = 5\.5"):
        fitting(key, 5.5)


def test_a_declared_kind_comes_first(tmp_path):
    text = column("1,2", "3-5", "unknown")
    assert read(tmp_path, text, categorical="x").features[0].values == ("1", "2", "3-5", "unknown")
    ordered = read(tmp_path, column("low, mid", "high"), ordinal={"x": ["low", "mid", "high"]})
    assert exactree.solve(ordered).nodes == 3


def test_a_prior_is_spread_over_whole_numbers_by_their_count(tmp_path):
    text = "x,y,name\n1-4,a,first\n4-4,b,second\n"
    prices = {"x": 0}
    assert exactree.solve(read(tmp_path, text), "average-cost", costs=prices).value == Fraction(
        1, 2
    )
    whole = read(tmp_path, text, integer="x")
    assert exactree.solve(whole, "average-cost", costs=prices).value == Fraction(5, 8)


def test_dates_make_ranges(tmp_path):
    key = read(tmp_path, column("2020-01-01..2020-01-31", "2020-02-10..2020-03-01"))
    tree = exactree.solve(key, "average-depth").tree
    assert tree.predict([["2020-01-20"], ["2020-02-29"]]) == ["c0", "c1"]


def test_decimal_commas_are_no_lists(tmp_path):
    key = read(tmp_path, "x;name\n1,5-2,5;a\n3,5;b\n", decimal="comma")
    assert (fitting(key, 2), fitting(key, 3.5)) == (("a",), ("b",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column("1-2", "> 5"), "both ends"),
        (column("1-2", "5-3"), "backwards"),
        (column("1-2", "long"), "long"),
        (column("1-2 cm", "5-9 mm"), "one unit"),
        *[
            (column("3", cell), "both ends, or give --categorical")
            for cell in ("ca. 5", "c. 5", "~5", "about 5", "up to 5", "5+", "3 or ca. 5 cm")
        ],
        (column("4", "4,5", "5"), "'4,5' .* one number or two"),
        (column("2", "3,2", "3"), "one number or two"),
        (column("12", "1,2", "1", "2"), "one number or two"),
        (column("EU", "NA"), "unclear"),
        (column("pink", "usually pink"), "several values"),
        (column("pink", "pink (white)"), "several values"),
        (column("blue", "white/pink", "pink/red"), "several values"),
        (column("pink", "Pink"), "two values"),
        (column("pink", "ｐｉｎｋ", "pink"), "one value"),
        (column("pink", "not(pink)"), "allows no value"),
        ("x,name\npink,rose\nred,\n", "no name"),
        ("x,name\npink,rose\nred,Rose\n", "Spell them alike"),
    ],
)
def test_a_fault_is_told_by_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(tmp_path, text)
    assert error.value.line == 3


def test_a_column_of_names_is_no_feature_and_one_of_ranges_is(tmp_path):
    rows = [f"plant {'x' * at},{at}-{at + 1},s{at}\n" for at in range(25)]
    assert list(read(tmp_path, "common,height,species\n" + "".join(rows)).positions) == ["height"]


@pytest.mark.parametrize("header", ["species", "Scientific name", "fault"])
def test_a_header_shows_that_the_names_come_first(tmp_path, header):
    text = f"{header},common name,petal,cm\nRosa,rose,pink,1-2\nRosa,rose,red,2-3\n"
    key = read(tmp_path, text + "Bellis,daisy,white,3-4\n")
    assert (key.decisions, list(key.positions)) == (("Rosa", "Rosa", "Bellis"), ["petal", "cm"])


@pytest.mark.parametrize("last", ["round", "1-2"])
def test_names_under_another_header_are_ambiguous(tmp_path, last):
    text = f"plant,petal,leaf\nrose,pink,{last}\ndaisy,white,{last}\n"
    with pytest.raises(InputError, match=r"plant or the last column.*--decision"):
        read(tmp_path, text)
    assert read(tmp_path, text, decision="plant").decisions == ("rose", "daisy")


def test_a_prior_is_no_question(tmp_path):
    text = "led,prior,fault\non,40,fuse\noff,5,clock\n"
    assert list(read(tmp_path, text).positions) == ["led"]
    assert list(read(tmp_path, text, keep="prior").positions) == ["led", "prior"]


def test_one_epithet_in_two_genera_is_not_one_species(tmp_path):
    with pytest.raises(InputError, match="full names"):
        read(tmp_path, "genus,species,cm\nRosa,canina,1-2\nViola,canina,3-4\n")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("white/pink", "white"), ("pink", "white")),
        (("white, rarely pink", "pink", "n/a", "NA", "variable"), ("pink", "white")),
        (("hairy", "not hairy"), ("hairy", "not hairy")),
        (("I/O error", "ok"), ("I/O error", "ok")),
        (("2/5", "3/5"), ("2/5", "3/5")),
        (("A+", "c5", "ca5"), ("A+", "c5", "ca5")),
        (("2a", "3b"), ("2a", "3b")),
    ],
)
def test_the_column_tells_a_list_from_a_label(tmp_path, cells, values):
    assert read(tmp_path, column(*cells)).features[0].values == values


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (("1,2", "1", "3"), {}),
        (("2,5", "1,3,4"), {}),
        (("2,5", "7"), {"decimal": "point"}),
        (("2,5", "7"), {"integer": "x"}),
    ],
)
def test_two_numbers_around_a_comma_can_be_a_list(tmp_path, cells, options):
    assert fitting(read(tmp_path, column(*cells), **options), 2) == ("c0",)


def test_ordered_values_make_ranges(tmp_path):
    months = {"x": ["Apr", "May", "Jun", "Jul"]}
    key = read(tmp_path, column("Apr-Jun", "Jun to Jul"), ordinal=months)
    assert [fitting(key, month) for month in ("May", "Jun")] == [("c0",), ("c0", "c1")]


@pytest.mark.parametrize("read_as", ["key", "rules"])
def test_a_column_that_the_file_declares_a_category_can_be_ordered(tmp_path, read_as):
    text = "@attribute size {small,large}\n@attribute species {a,b}\n@data\nsmall,a\nlarge,b\n"
    problem = read_text(tmp_path, text, "key.arff", read_as=read_as, ordinal="size=small,large")
    assert problem.features[0].levels == ("small", "large")
