import numpy as np
import pytest

import exactree
from tests.io.samples import answer, read_text, refusal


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
