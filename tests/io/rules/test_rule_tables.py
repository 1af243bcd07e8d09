"""The cells of a rule table are read as conditions or refused, and never become labels unseen."""

import csv
import io
from itertools import product

import pytest

import exactree
from tests.io.samples import answer, read_text, refusal

NUMBERS = [-3, 1, 5, 7, 10, 12]
COLOURS = ["red", "green", "blue"]


def text_of(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def column_of(*cells):
    return text_of([["v", "d"], *([cell, f"d{row}"] for row, cell in enumerate(cells))])


def rules(folder, text, **options):
    return read_text(folder, text, read_as="rules", **options)


def passing(system, values):
    return [value for value in values if 1 in answer(system, v=value)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5..10", "5-10", "5 – 10", "5 to 10", "between 5 and 10", "[5..10]"], [5, 7, 10]),
        (["(5, 10]", "]5..10]", "5 < v <= 10", "> 5 and ≤ 10"], [7, 10]),
        (["≥ 10", "10+", "10 or more", "at least 10", "[10, inf)", "not(< 10)"], [10, 12]),
        (["under 5", "(-∞, 5)", "-3 to 1", "-3, 1", "-3; 1", "not([5..12])"], [-3, 1]),
        (["< 1 or > 10", "not 1-10", "{-3, >= 12}"], [-3, 12]),
        (["*", "-", "–", "", "Any", "don't care"], NUMBERS),
    ],
)
def test_tests_of_a_number(tmp_path, cells, expected):
    for cell in cells:
        assert passing(rules(tmp_path, column_of(cell, "> 99")), NUMBERS) == expected, cell


@pytest.mark.parametrize(
    "cell",
    [
        *("red, green", "red; green", "red or green", "red|green", "red\ngreen", "{red, green}"),
        *('"red","green"', "in (red, green)", "either red or green", "not blue", "NOT(blue)"),
        *("!= blue", "<> blue", "≠ blue", "!blue", "all but blue", "neither blue nor black"),
    ],
)
def test_lists_and_negations(tmp_path, cell):
    assert passing(rules(tmp_path, column_of(cell, *COLOURS)), COLOURS) == ["red", "green"]


@pytest.mark.parametrize(
    "cell",
    [
        *("red/green", "red and green", "red-green", "non-red", "not-red", "not black", "n/a"),
        *("not red, green", "any shade", "otherwise", "Red", "> red", "10-20 kg", "Mon-Fri"),
        *("9:00-17:00", "2024-01..2024-02", "5 to <10", "$10-$20", "> 5, < 10", "< 1,5"),
        *("every", "others", "gr*"),
    ],
)
def test_an_unclear_cell_is_refused_with_its_place_unless_it_is_a_label(tmp_path, cell):
    text = column_of("blue", "red", cell, "green")
    error = refusal(tmp_path, text, read_as="rules")
    assert error.line == 4
    assert "column v" in error.cause
    assert cell in rules(tmp_path, text, categorical="v").features[0].values


@pytest.mark.parametrize(
    "cells",
    [
        ("Paris, TX", "Rome"),
        ("Trinidad and Tobago", "R&D", "I/O", "e-mail", "3-door", "not_recom"),
        ("A+", "A", "A-"),
        ("+", "-"),
        ("-1", "0", "1"),
        ("smoker", "non-smoker"),
        ("2024-01-31", "2024-02"),
    ],
)
def test_labels_stay_labels(tmp_path, cells):
    assert set(rules(tmp_path, column_of(*cells)).features[0].values) == set(cells)


def test_x_among_flags_may_mean_any_value(tmp_path):
    assert refusal(tmp_path, column_of("Y", "N", "x"), read_as="rules").line == 4


def test_bins_as_pandas_prints_them(tmp_path):
    system = rules(tmp_path, column_of("[0, 5]", "(5, 9]", "(9.0, inf]", "(-inf, 0)"))
    assert exactree.check(system).passed


def test_outputs_that_are_added_up_may_have_a_decimal_comma(tmp_path):
    system = rules(tmp_path, "C+;v;fee\n1;< 2,5;1,5\n2;>= 1;2,25\n", decimal="comma")
    assert answer(system, v=2) == 3.75


def test_a_decimal_comma_needs_the_option(tmp_path):
    text = "v;d\n< 1,5;a\n1,5-2;b\n"
    assert "--decimal comma" in refusal(tmp_path, text, read_as="rules").cause
    assert passing(rules(tmp_path, text, decimal="comma"), [1.4, 1.5, 5]) == [1.4]


def test_findings_quote_a_value_with_a_comma(tmp_path):
    audit = exactree.check(rules(tmp_path, column_of("Paris, TX", "Rome", "not Rome")))
    assert str(audit.overlaps[0]).endswith("at v = 'Paris, TX'")


def test_a_last_row_may_take_all_that_is_left(tmp_path):
    system = rules(tmp_path, column_of("< 5", "otherwise"))
    assert [answer(system, v=v) for v in (4, 5)] == ["d0", "d1"]


@pytest.mark.parametrize(
    ("policy", "at_10"),
    [("F", 2), ("P", 3), ("C", (2, 3)), ("C+", 5), ("C>", 3), ("C#", 2), ("Hit policy: first", 2)],
)
def test_the_first_column_may_give_the_hit_policy(tmp_path, policy, at_10):
    system = rules(tmp_path, f'{policy},kg,fee\n,[0..99],"3, 2"\n1,<= 10,2\n2,>= 10,3\n')
    assert answer(system, kg=10) == at_10


def test_rule_numbers_may_skip_and_annotations_are_set_aside(tmp_path):
    system = rules(tmp_path, "U,kg,fee,Annotation\n4,<= 10,2,light\n2,>= 10,3,\n")
    assert [overlap.input for overlap in exactree.check(system).overlaps] == [{"kg": 10}]


@pytest.mark.parametrize("numbered", [True, False])
def test_a_row_of_allowed_values_gives_the_domains(tmp_path, numbered):
    rows = [
        ["U", "kg", "zone", "by"],
        ["", "[0..50]", "home, near, far", "bike, van"],
        ["1", "[0..10)", "home, near", "bike"],
        ["2", "[10..50]", "-", "vann"],
    ]
    audit = exactree.check(rules(tmp_path, text_of(row[not numbered :] for row in rows)))
    assert [gap.conditions for gap in audit.gaps] == [("kg < 10", "zone = far")]
    assert audit.disallowed_outputs == ("rule 2, line 4: the output 'vann' is not allowed",)


@pytest.mark.parametrize("number", ["", "2", "#REF!"])
def test_one_bad_rule_number_does_not_make_the_numbers_a_feature(tmp_path, number):
    text = f"U,v,d\n1,a,p\n2,b,q\n{number},c,p\n4,a,q\n"
    assert refusal(tmp_path, text, read_as="rules").line == 4
    assert "U" in rules(tmp_path, text, keep="U").positions


def test_a_hit_policy_marks_a_rule_table_by_itself(tmp_path):
    assert read_text(tmp_path, "F,v,d\n1,a,p\n2,b,q\n").task.name == "first"
    assert isinstance(read_text(tmp_path, "P,v,d\n1,a,p\n5,b,q\n"), exactree.Table)


def test_a_decision_has_one_spelling(tmp_path):
    assert rules(tmp_path, "v,d\na,2\nb,2.0\n").decisions == (2, 2)
    assert refusal(tmp_path, "v,d\na,van\nb,Van\n", read_as="rules").line == 3


@pytest.mark.parametrize("allowed", ['"2, 3"', "[2..3]", ">= 0"])
def test_allowed_values_above_plain_numbers_are_no_units(tmp_path, allowed):
    audit = exactree.check(rules(tmp_path, f"U,v,d\n,,{allowed}\n1,a,2\n2,b,3\n3,c,-1\n"))
    assert len(audit.disallowed_outputs) == 1


FARES = "< 5,*,bike,2\n[5..20),near,van,4\n[5..20),far,van,6\n>= 20,*,truck,9\n"


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("kg,zone,by,fee", {"decision": "by,fee"}),
        ("Inputs,,Outputs,\nkg,zone,by,fee", {}),
        ("kg,zone,Output 1,Output 2", {}),
    ],
)
def test_several_outputs_make_a_tuple(tmp_path, header, options):
    system = rules(tmp_path, f"{header}\n{FARES}", **options).with_task("first")
    assert list(system.positions) == ["kg", "zone"]
    assert answer(system, kg=7, zone="far") == ("van", 6)


def test_a_column_that_may_be_an_output_is_not_taken_for_an_input_in_silence(tmp_path):
    text = f"kg,zone,by,fee\n{FARES}"
    assert '--decision "by,fee"' in refusal(tmp_path, text, read_as="rules").cause
    assert "by" in rules(tmp_path, text, decision="fee").positions
    overlapping = rules(tmp_path, text + "*,*,ship,20\n")
    assert '--decision "by,fee"' in overlapping.describe()["notes"][-1]


def test_a_rule_table(instances):
    system = exactree.read(instances / "formats" / "shipping.csv", read_as="rules")
    assert system.describe()["domains"] == {
        "kg": "number",
        "fragile": ["no", "yes"],
        "zone": ["far", "home", "near"],
    }
    assert answer(system, kg=30, fragile="no", zone="near") == (3,)
    assert answer(system, kg=51, fragile="yes", zone="far") == (4, 5)


def test_the_cells_and_domains_of_a_rule_table(tmp_path):
    text = "rule,a,b,c,d\nR1,x,yes,not(u),1\nR2,any,,v,2\nR3,-,*,-,2\n"
    system = read_text(tmp_path, text, read_as="rules")
    domains = {"a": ["x", "(other)"], "b": ["no", "yes"], "c": ["u", "v", "(other)"]}
    assert system.describe()["domains"] == domains
    assert system.masks == ({0: 0b01, 1: 0b10, 2: 0b110}, {2: 0b010}, {})
    assert system.decisions == (1, 2, 2)
    assert read_text(tmp_path, "a,d\n1,p\n*,q\n", read_as="rules", k=4).features[0].size == 4
    assert refusal(tmp_path, "a,d\n< 5,p\n5-9 kg,q\n", read_as="rules").line == 3
    assert refusal(tmp_path, "a,d\nx,p\ny,\n", read_as="rules").line == 3


def test_the_shuttle_rules_cover_253_of_256_inputs(reference_data):
    system = exactree.read(reference_data / "formats/shuttle-landing-rules.csv", read_as="rules")
    inputs = list(product(*(range(feature.size) for feature in system.features)))
    assert (sum(bool(system.applicable(codes)) for codes in inputs), len(inputs)) == (253, 256)


def test_the_reference_values(reference_data):
    with open(reference_data / "expected.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("formats/")]
    assert rows
    for row in rows:
        command, *words = row["command"].split()
        options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
        result = getattr(exactree, command)(reference_data / row["file"], **options).to_json()
        assert (result["status"], result[row["key"]]) == ("optimal", int(row["expected"])), row


@pytest.mark.parametrize("cell", ["red，green", "red、green", "red；green"])
def test_full_width_marks_separate_a_list(tmp_path, cell):
    system = rules(tmp_path, column_of(cell, "red", "blue"))
    assert passing(system, COLOURS) == ["red", "green"]


@pytest.mark.parametrize("allowed", ['[0..100],"home, far",', '>= 0,"home, far, moon",'])
def test_allowed_values_are_known_without_rule_numbers_or_outputs(tmp_path, allowed):
    text = f"kg,zone,by\n{allowed}\n< 10,home,bike\n>= 10,home,van\n*,far,van\n"
    system = read_text(tmp_path, text, read_as="rules")
    assert (len(system.rules), system.features[0].ranges[0][0]) == (3, 0)


@pytest.mark.parametrize("first", ["[0..5],*,", "< 50,*,", "*,far,", '*,"moon, sun",'])
def test_a_first_rule_with_no_decision_is_not_taken_for_allowed_values(tmp_path, first):
    text = f"kg,zone,by\n{first}\n< 10,home,bike\n>= 10,home,van\n*,far,van\n"
    assert "has no decision" in refusal(tmp_path, text, read_as="rules").cause
