import re
from operator import ge, gt, le, lt
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from exactree.io.trees.couplets import couplets
from exactree_models.values import answer_text, printable
from tests.io.trees.cases import TEXTS, cases
from tests.io.trees.samples import MIXED, answer_of, parity, stump

SIGNS = {"<": lt, "≤": le, ">": gt, "≥": ge}


def rendered(tree):
    page = MarkdownIt().enable(["strikethrough", "table"]).render(couplets(tree))
    return ElementTree.fromstring(f"<body>{page}</body>")


def fits(label, tree, row):
    """Whether a row meets a lead as it is printed."""
    name, _, options = label.partition(" ")
    feature = tree.feature_named[name]
    value = feature.read(row[name])
    for option in options.split(" or "):
        sign, _, operand = option.removeprefix("is ").partition(" ")
        if sign in SIGNS:
            holds = value != "?" and SIGNS[sign](value, feature.read(operand))
        elif sign in ("=", "in", "≠"):
            holds = (value in operand.strip("{}").split(", ")) != (sign == "≠")
        else:
            holds = {"missing": value == "?", "not": value != "?", "anything": False}[sign]
        if holds:
            return True
    return False


def test_couplets():
    assert couplets(parity(2)).splitlines() == [
        *("# Key", "", "Start at 1, and follow the lead that fits.", ""),
        *("1. **b0**", "    - 1a. b0 = 0 → go to 2", "    - 1b. b0 = 1 → go to 3", ""),
        *("2. **b1** (from 1)", "    - 2a. b1 = 0 → **0**", "    - 2b. b1 = 1 → **1**", ""),
        *("3. **b1** (from 1)", "    - 3a. b1 = 0 → **1**", "    - 3b. b1 = 1 → **0**"),
    ]
    assert "always **0**" in couplets(parity(0))
    assert "3. **guess colour = green, member = no** (from 1)" in couplets(MIXED)


@pytest.mark.parametrize("text", TEXTS)
def test_users_text_stays_text(text):
    page, shown = rendered(stump(text, text, text)), printable(text)
    assert {node.tag for node in page.iter()} == {"body", "h1", "p", "ol", "ul", "li", "strong"}
    assert "".join(page.find("ol/li/ul/li").itertext()) == f"1a. {shown} = {shown} → {shown}"


@pytest.mark.parametrize("name", [*(f"random {seed}" for seed in range(12)), "deep"])
def test_a_reader_of_the_key_answers_as_predict_does(name):
    tree, rows = cases()[name]
    page = rendered(tree)
    starts = ["".join(item.itertext()).split(" → ")[1] for item in page.findall("ul/li")]
    leads = [
        [re.fullmatch(r"\w+\. (.*) → (.*)", "".join(li.itertext())).groups() for li in leads]
        for leads in page.findall("ol/li/ul")
    ]

    def follow(outcome, row):
        if not outcome.startswith("go to "):
            yield outcome
            return
        couplet = leads[int(outcome.removeprefix("go to ")) - 1]
        fitting = [to for label, to in couplet if fits(label, tree, row)]
        for to in fitting or [to for label, to in couplet if label.endswith("anything else")]:
            yield from follow(to, row)

    for row in rows:
        found = (answer for start in starts or ["go to 1"] for answer in follow(start, row))
        assert next(found, "no branch") == answer_text(answer_of(tree, row)), row
