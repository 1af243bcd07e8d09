import json
from datetime import date

import pytest

from exactree import load_tree
from exactree_models.values import OTHER, answer_text, printable, symbol
from tests.browser import open_tab
from tests.io.trees.cases import READINGS, TEXTS, cases, one_question
from tests.io.trees.samples import answer_of, parity, stump

# Answers the page's questions as a person would, from the words that a row has for each feature.
FILL_IN = """(row) => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  byId("again").click();
  while (byId("card").className === "question") {
    const [words, isTyped] = new Map(row).get(byId("heading").textContent);
    const [input] = all("input");
    const offers = (word) => (button) => all("bdi", button).some((b) => b.textContent === word);
    if (input && isTyped) {
      input.value = words;
      all("form button")[0].click();
      if (input.isConnected) return "no branch";
    } else {
      const button = all(".choice").find(offers(words))
        ?? all(".choice").find(offers("none of these"));
      if (!button) return "no branch";
      button.click();
    }
  }
  const members = all("#heading span").map((span) => span.textContent);
  if (!members.length) return "no branch";
  return members.length > 1 ? `{${members.join(", ")}}` : members[0];
}"""
LOANS = load_tree(
    {
        "roots": [0],
        "nodes": [
            {
                "id": 0,
                "ask": "job",
                "edges": [
                    {"values": ["clerk"], "to": 1},
                    {"values": ["none"], "to": 2},
                    {"values": ["smith"], "to": 1},
                ],
            },
            {
                "id": 1,
                "ask": "income",
                "edges": [
                    {"op": "<=", "threshold": 900, "to": 2},
                    {"op": ">", "threshold": 900, "to": 3},
                ],
            },
            {"id": 2, "answer": "decline"},
            {"id": 3, "answer": "approve"},
        ],
    }
)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with open_tab(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def show(tab, tmp_path):
    def show(tree):
        tree.save(tmp_path / "page.html")
        tab.load(tmp_path / "page.html")

    yield show
    assert not tab.complaints


def texts(tab, selector):
    return tab.value(f"[...document.querySelectorAll('{selector}')].map((e) => e.textContent)")


def words_for(feature, cell):
    """What a person picks or types for a cell, and whether it is typed."""
    if (value := feature.read(cell)) == "?":
        return "missing", False
    if feature.reads_numerals:
        return symbol(value), True
    is_named = feature.levels or (value in feature.values and value != OTHER)
    return printable(symbol(value)) if is_named else "any other value", False


def assert_answers_as_predict(tab, tree, rows):
    features = tree.feature_named
    filled = [[(printable(k), words_for(features[k], v)) for k, v in row.items()] for row in rows]
    expected = [printable(answer_text(answer_of(tree, row))) for row in rows]
    assert tab.value(f"{json.dumps(filled)}.map({FILL_IN})") == expected


@pytest.mark.parametrize("name", [*(f"random {seed}" for seed in range(8)), "deep", "leaf"])
def test_the_page_answers_as_predict_does(tab, show, name):
    tree, rows = cases()[name]
    show(tree)
    assert_answers_as_predict(tab, tree, rows[::3])


def test_the_page_asks_for_what_a_hypothesis_guesses(tab, show):
    tree, rows = cases()["hypothesis"]
    show(tree)
    assert_answers_as_predict(tab, tree, [row for row in rows if row["member"] in ("yes", "no")])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("big", READINGS["big"][1]),
        ("ranges", READINGS["ranges"][1]),
        ("dates", [date(2024, 2, 29), date(2024, 3, 1), date(2020, 1, 1), None]),
    ],
)
def test_the_page_reads_what_is_typed_as_predict_does(tab, show, name, cells):
    show(tree := one_question(READINGS[name][0]))
    assert_answers_as_predict(tab, tree, [{"x": cell} for cell in cells])


def test_an_integer_refuses_a_fraction(tab, show):
    show(one_question(READINGS["integers"][0]))
    tab.press("17.5", "Enter")
    assert texts(tab, "[role=alert]") == ["That is not a whole number."]


def test_a_tree_with_many_shared_paths_makes_a_small_page(tab, show, tmp_path):
    show(tree := parity(101))
    assert (tmp_path / "page.html").stat().st_size < 100_000
    assert_answers_as_predict(tab, tree, [dict.fromkeys(tree.feature_named, "1")])


def test_users_text_stays_text_and_fits_a_phone(tab, show):
    text = " ".join([*TEXTS, "w" * 200])
    tab.emulate(320, "dark")
    show(stump(text, text, text))
    for selector in ("#heading, .choice:first-child", "#heading"):
        assert set(texts(tab, selector)) == {printable(text)}
        assert tab.value("document.documentElement.scrollWidth <= innerWidth")
        assert tab.value("document.scripts.length + document.querySelectorAll('b').length") == 1
        assert tab.value("performance.getEntriesByType('resource').length") == 0
        tab.press("Tab", "Enter")
    show(one_question(READINGS["numbers"][0]))
    assert tab.value("byId('card').scrollWidth <= byId('card').clientWidth")


def test_the_keyboard_alone_reaches_a_result_goes_back_and_starts_again(tab, show):
    show(LOANS)
    assert texts(tab, "#stage, #heading, .choice") == [
        "Question 1",
        "job",
        "clerk or smith",
        "none",
    ]
    tab.press("ArrowDown", "ArrowDown", "ArrowUp", "Enter")
    assert texts(tab, "#heading, #steps bdi") == ["income", "clerk or smith"]
    tab.press("Enter")
    assert texts(tab, "[role=alert]") == ["That is not a number."]
    tab.press("1000", "Enter")
    assert tab.value("document.activeElement.textContent") == "approve"
    assert texts(tab, "#steps span") == ["job in {clerk, smith}", "income > 900"]
    tab.press("Tab", "Enter")
    assert tab.value("document.activeElement.value") == "1000"
    tab.press("Enter", "Tab", "Tab", "Enter")
    assert texts(tab, "#heading, #steps li") == ["job"]
    tab.press("Tab", "Tab", "Enter")
    assert texts(tab, "#heading, #steps span") == ["decline", "job = none"]


def test_a_result_shows_its_rows_and_the_names_of_its_classes(tab, show):
    leaf = {"id": 0, "answer": 1, "counts": [[0, 1], [1, 3]]}
    show(load_tree({"roots": [0], "nodes": [leaf]}).with_class_names("well,ill"))
    shown = texts(tab, "#heading, #body p, #body li")
    assert shown == ["ill", "Based on 4 rows:", "75% ill", "25% well"]


def test_every_control_has_a_name_for_screen_readers(tab, show):
    show(LOANS)
    tab.press("Tab", "Enter")
    nodes = tab.send("Accessibility.getFullAXTree")["nodes"]
    controls = [n for n in nodes if n["role"]["value"] in ("button", "spinbutton")]
    names = {node["name"]["value"] for node in controls}
    assert names == {"income", "Next", "Back", "Start again", "Change job"}
