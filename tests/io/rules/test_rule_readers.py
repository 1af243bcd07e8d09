"""Rule tables, PLA files, truth tables and learnt rule lists."""

import csv
from itertools import product

import numpy as np
import pytest

import exactree
from exactree_models.errors import InputError
from tests.io.samples import answer, read_text, refusal


def acceptable(system):
    return [system.answers(codes) for codes in product((0, 1), repeat=len(system.features))]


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


def test_a_pla_keeps_the_order_of_its_labels(tmp_path):
    system = read_text(tmp_path, ".i 2\n.o 1\n.ilb z a\n10 1\n", "a.pla")
    assert [(z, a) for z in (0, 1) for a in (0, 1) if answer(system, z=z, a=a)] == [(1, 0)]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("f", [(1,), (0,), (0,), (0,)]),
        ("fd", [(0, 1), (0,), (0, 1), (0,)]),
        ("fr", [(1,), (0,), (0, 1), (0, 1)]),
        ("fdr", [(0, 1), (0,), (0, 1), (0, 1)]),
        ("r", [(1,), (0,), (1,), (1,)]),
    ],
)
def test_pla_types(tmp_path, kind, expected):
    text = f"# c\n.i 2\n.o 1\n.type {kind}\n0 0|1\n01\n0\n-0 -\n11 ~\n.e\nrest"
    assert acceptable(read_text(tmp_path, text, "a.txt")) == expected


@pytest.mark.parametrize("kind", ["fd", "fdr"])
def test_an_input_that_is_both_1_and_a_dont_care_is_free(tmp_path, kind):
    system = read_text(tmp_path, f".i 1\n.o 1\n.type {kind}\n- 1\n1 -\n", "a.pla")
    assert acceptable(system) == [(1,), (0, 1)]
    assert exactree.check(system).irrelevant_features == ()


def test_pla_labels_over_several_lines_and_a_stale_count(tmp_path):
    system = read_text(tmp_path, ".i 3\n.o 1\n.p 9\n.ilb a\n xa b\nx01 1\n.e\n", "a.pla")
    assert (list(system.positions), system.masks) == (["a", "xa", "b"], ({1: 1, 2: 2},))


def test_a_dont_care_is_a_free_choice(instances):
    path = instances / "formats" / "digits.pla"
    assert exactree.read(path).answers([1, 1, 0, 0]) == ("00", "01", "10", "11")
    assert exactree.read(path, decision="high,prime").answers([0, 0, 1, 0]) == ("01",)
    result = exactree.solve(exactree.read(path, decision="high"), minimize="leaves")
    assert (result.status, result.value) == ("optimal", 5)


def test_a_pla_that_contradicts_itself(tmp_path):
    system = read_text(tmp_path, ".i 2\n.o 1\n.type fr\n1- 1\n-1 0\n", "a.pla")
    with pytest.raises(InputError, match="rules 1 and 2 both apply to x1 = 1, x2 = 1"):
        exactree.solve(system)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (".i 2\n.o 1\n1 1\n00 1\n", 3, "2 marks"),
        (".i 2\n.o 1\n00 1\n111 1\n00 1\n", 4, "4 marks"),
        (".i 2\n.o 1\n1? 1\n", 3, "'?'"),
        (".i 2\n.o 1\n.p 2\n11 1\n", None, "promises"),
        (".i 2\n.o 1\n.ilb a\n", None, ".ilb"),
        (".i two\n", 1, "count"),
        (".mv 3 1 4 4\n", 1, "not supported"),
        (".o 1\n11 1\n", None, ".i"),
    ],
)
def test_pla_faults(tmp_path, text, line, cause):
    error = refusal(tmp_path, text, "a.pla")
    assert (error.line, cause in error.cause) == (line, True)


def test_truth_tables(tmp_path):
    expected = [(0,), (1,), (0, 1), (0,)]
    assert acceptable(read_text(tmp_path, "01-0\n", "a.txt")) == expected
    rows = "a,b,y\n0,0,0\nF,T,1\n1,1,0\n"
    assert acceptable(read_text(tmp_path, rows + "1,0,x\n", read_as="truth-table")) == expected
    assert acceptable(read_text(tmp_path, rows, read_as="truth-table")) == expected
    only_ones = read_text(tmp_path, "a,b,y\n1,-,1\n", read_as="truth-table")
    assert acceptable(only_ones) == [(0,), (0,), (1,), (1,)]
    assert "has 3" in refusal(tmp_path, "010", "a.tt").cause


def test_least_depth_then_fewest_leaves_of_a_truth_table(tmp_path):
    values = "0000010000001101100001110010001100000001000011010111000000010001"
    result = exactree.solve(read_text(tmp_path, values, "a.tt"), minimize="depth,leaves")
    assert (result.status, result.tree.depth, result.tree.leaves) == ("optimal", 6, 24)


def test_jrip(instances, tmp_path):
    text = (instances / "formats" / "jrip.txt").read_text()
    system = read_text(tmp_path, f"=== Run information ===\n{text}\nKappa 0.3\n", "a.txt")
    inputs = [(700, "student"), (700, "baker"), (1500.5, "student")]
    found = [answer(system, income=income, job=job) for income, job in inputs]
    assert found == ["decline", "refer", "approve"]
    assert refusal(tmp_path, text.replace("<= 1500", "< 1500"), "a.txt").line == 5
    assert "does not end" in refusal(tmp_path, text.partition("\n => ")[0], "a.txt").cause


def test_values_in_rule_lists_that_look_like_syntax(tmp_path):
    text = "(age = '(-inf-3]') and (pay = <=50K) => class=>50K (1.0/0.0)\n => class=low (2.0/0.0)"
    assert answer(read_text(tmp_path, text, "a.txt"), age="'(-inf-3]'", pay="<=50K") == ">50K"
    system = read_text(tmp_path, "<Ruleset [[age=30-39^t=-2.5--1.0] V [t=<-7.0]]>", "a.txt")
    assert [t for t in (-7, -2.5, -1, 0) if answer(system, age="30-39", t=t)] == [-7, -1]
    assert answer(read_text(tmp_path, "[[True]]", "a.txt")) is True
    assert "cut short" in refusal(tmp_path, "[[a=x] V [b=", "a.txt").cause


def test_a_wittgenstein_list_predicts_what_its_model_does(tmp_path):
    wittgenstein, pandas = pytest.importorskip("wittgenstein"), pytest.importorskip("pandas")
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(
        {"x": random.integers(-20, 20, 200) / 2, "c": random.choice([*"abc"], 200)}
    )
    model = wittgenstein.IREP(random_state=0)
    label = (frame.x > 6) | ((frame.x < -3) & (frame.c == "a"))
    model.fit(frame.assign(label=label), class_feat="label", pos_class=True)
    system = read_text(tmp_path, str(model.ruleset_), "a.txt")
    assert [answer(system, **row) for row in frame.to_dict("records")] == model.predict(frame)


def test_real_rule_lists(reference_data):
    wine = exactree.read(reference_data / "formats" / "wittgenstein_wine.txt")
    assert [answer(wine, Proline=p, Colorintensity=1) for p in (1283, 1284)] == [False, True]
    assert len(exactree.read(reference_data / "formats" / "wittgenstein_mushroom.txt").rules) == 8


def test_the_reference_values(reference_data):
    with open(reference_data / "expected.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("formats/")]
    assert rows
    for row in rows:
        command, *words = row["command"].split()
        options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
        result = getattr(exactree, command)(reference_data / row["file"], **options).to_json()
        assert (result["status"], result[row["key"]]) == ("optimal", int(row["expected"])), row


def test_wittgenstein_values_match_the_inputs_that_they_were_printed_from(tmp_path):
    text = '[[size=3.0^town=NewYork] V ["town=LAquila"] V [town=Paris^TX]]'
    system = read_text(tmp_path, text, "a.txt")
    towns = ["New York", "L'Aquila", "Paris, TX", "Paris"]
    assert [answer(system, size=3, town=town) for town in towns] == [True, True, True, False]


def test_a_missing_value_fails_a_jrip_condition(tmp_path):
    text = "(n = 1) => c=p (4.0/0.0)\n(x >= 0.5) => c=q (2.0/0.0)\n => c=r (7.0/1.0)\n"
    system = read_text(tmp_path, text, "a.txt")
    rows = [(1.0, None), (4, 1), (None, None), (4, None)]
    assert [answer(system, n=n, x=x) for n, x in rows] == ["p", "q", "r", "r"]
