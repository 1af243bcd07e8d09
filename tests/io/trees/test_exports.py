import builtins
import io
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given

from exactree.api.tree import load_tree
from exactree.io.rules.rule_files import parse_rules
from exactree.io.trees import pictures
from exactree.io.trees import python_code as code
from exactree.io.trees.pictures import dot_text
from exactree.io.trees.rule_list import rule_list
from exactree.io.trees.text import tree_text
from exactree_models import values
from exactree_models.errors import LimitError
from exactree_models.features import Cut, Feature
from exactree_models.tree import Fallback, Required, TreeBuilder
from tests.io.trees.forms import compiled
from tests.io.trees.samples import (
    AWKWARD,
    THRESHOLDS,
    answer_of,
    inputs,
    outcome,
    parity,
    staircase,
    stump,
    trees,
)

MIXED = load_tree(Path(__file__).with_name("version-1.json"))


def svg_texts(drawing):
    return [text.text.strip() for text in ElementTree.fromstring(drawing).findall(".//{*}text")]


def test_text():
    assert str(MIXED).splitlines() == [
        "colour = red",
        "├─ age < 17.5 → child",
        "├─ age >= 17.5 → {1, 2}",
        "└─ age is missing → none",
        "colour = green: guess colour = green, member = no",
        "├─ confirmed → child",
        "└─ member = yes → {1, 2}",
        "colour = (other) → none",
    ]
    assert tree_text(MIXED, 1) == "colour = red\n… and 7 more lines"
    assert tree_text(MIXED, 8) == str(MIXED)
    assert str(parity(0)) == "always → 0"


def test_text_spells_out_control_characters():
    assert str(stump("a\nb", "v", "\x1b[2J")).splitlines()[0] == r"a\nb = v → \x1b[2J"


@pytest.mark.parametrize("render", [tree_text, dot_text, code.python_source])
@pytest.mark.parametrize("family", [staircase, parity])
def test_output_is_linear_in_the_stored_size(render, family):
    assert len(render(family(5000))) < 12 * len(render(family(500)))


def test_every_part_that_text_refers_to_is_written_once():
    text = str(parity(30))
    written = re.findall(r"^part (\d+)$", text, re.MULTILINE)
    assert sorted(written) == sorted(set(re.findall(r"see part (\d+)", text))) != []


@pytest.mark.parametrize("most_unfolded", [0, code.MOST_UNFOLDED_NODES])
@given(tree=trees(answers=("yes", "'\n", 2, None, (), (1,), (1, ("a", 2)))))
def test_python_gives_the_trees_answers(most_unfolded, tree):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(code, "MOST_UNFOLDED_NODES", most_unfolded)
        predict = compiled(tree)
    for row in inputs(tree):
        assert outcome(predict, row) == outcome(predict, [*row.values()]) == answer_of(tree, row)


@pytest.mark.parametrize("value", [1, 1.0, " 1", np.int8(1), np.float32(1), True, None, "", np.nan])
def test_python_reads_values_as_the_tree_does(value):
    for tree in (parity(1), stump("b0", "true", "T"), stump("b0", "?", "missing")):
        assert outcome(compiled(tree), {"b0": value}) == answer_of(tree, {"b0": value})


def test_python_walks_5000_questions():
    assert compiled(staircase(5000))({"x": 4998.5}) == 4999
    assert compiled(parity(1501))([1] * 1501) == 1


def test_python_stands_alone(tmp_path):
    MIXED.save(tmp_path / "mine.py")
    script = "import mine; print(mine.predict({'colour': 'green', 'member': 'yes'}))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    assert printed == "(1, 2)\n"


@given(trees(answers=("yes", "<i>", "=2+2", '"1" -> #')) | trees(answers=(1, 2, -3)))
def test_rules_read_back_to_the_same_answers(tree):
    system = parse_rules(rule_list(tree))
    for row in inputs(tree):
        expected = answer_of(tree, row)
        assert system.answer(system.codes(row)) == (None if expected == "no branch" else expected)


def test_rules_keep_only_the_tightest_bounds_of_a_path():
    assert "\nx > 297 & x <= 298 -> 298\n" in rule_list(staircase(300))


def test_rules_leave_out_the_paths_with_no_answer():
    system = parse_rules(rule_list(MIXED))
    row = {"colour": "blue", "age": 1, "member": "no", "unasked": 0}
    assert system.answer(system.codes(row)) is None


def test_too_many_rules_are_refused_at_once():
    with pytest.raises(LimitError, match="rules"):
        rule_list(parity(200))


@pytest.mark.parametrize("suffix", ["json", "txt", "dot", "svg", "rules", "py"])
def test_thresholds_survive_exactly(tmp_path, suffix):
    feature = Feature("x", (), tuple(map(Cut, THRESHOLDS)))
    builder = TreeBuilder([feature])
    rest = builder.leaf("top")
    for cut in reversed(range(len(THRESHOLDS))):
        rest = builder.ask("x", zip(feature.tests(cut), [builder.leaf(cut), rest], strict=True))
    MIXED.of(builder.tree(rest)).save(path := tmp_path / f"tree.{suffix}")
    text = " ".join(svg_texts(path.read_text())) if suffix == "svg" else path.read_text()
    written = re.findall(r'(?:<=|"threshold":) ([-+.e\d]+)', text)
    assert set(map(float, written)) == set(THRESHOLDS)


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text_in_pictures(text):
    shown = svg_texts(pictures.svg(stump(text, text, text)))
    assert sorted(shown) == sorted([text, text, f"= {text}", "= plain", "ordinary"])


def test_a_large_picture_shows_every_node():
    shown = svg_texts(pictures.svg(parity(6)))
    assert [shown.count(text) for text in ("b5", "0", "1", "= 1")] == [32, 32, 32, 63]


def test_png_is_a_picture_of_bounded_size(monkeypatch):
    from PIL import Image

    assert len(Image.open(io.BytesIO(pictures.png(MIXED))).getcolors(2**24)) > 10
    monkeypatch.setattr(pictures, "MOST_PNG_SIDE", 300)
    assert 250 < max(Image.open(io.BytesIO(pictures.png(parity(5)))).size) < 330


def test_a_picture_too_large_to_read_is_refused(tmp_path):
    with pytest.raises(LimitError, match=r"\.txt or \.dot"):
        staircase(5000).save(tmp_path / "tree.svg")
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_a_picture_only_of_a_small_tree():
    assert "child" in svg_texts(MIXED._repr_svg_())
    assert staircase(500)._repr_svg_() is None


def assert_the_rest_is_counted(tree):
    lines = tree_text(tree).split("\n")
    assert tree_text(tree, len(lines)).split("\n") == lines
    assert tree_text(tree, 0).startswith(f"… and {len(lines):,} more line")


@given(trees())
def test_short_text_counts_the_lines_that_it_leaves_out(tree):
    assert_the_rest_is_counted(tree)


def test_short_text_counts_the_lines_of_parts():
    assert_the_rest_is_counted(parity(30))
    assert_the_rest_is_counted(staircase(100))


def test_python_is_exported_from_a_zipped_library(tmp_path):
    models = Path(values.__file__).parent
    with zipfile.ZipFile(tmp_path / "models.zip", "w") as archive:
        for file in models.rglob("*.py"):
            archive.write(file, file.relative_to(models.parent))
    script = f"""
import sys
sys.path.insert(0, "models.zip")
import exactree, exactree_models
assert "models.zip" in exactree_models.__file__
exactree.save_tree({str(Path(__file__).with_name("version-1.json"))!r}, "mine.py")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "mine.py").read_text() == code.python_source(MIXED)


def test_exported_python_defines_every_name_that_it_uses():
    """Much of it is copied from the library, so a change there may bring in a new name."""
    forest = Fallback((parity(1), parity(1)))
    features = tuple(Required.of(feature, forest) for feature in MIXED.features)
    source = code.python_source(replace(MIXED, features=features))
    exec(source, namespace := {})
    assert code._names_used(source) - namespace.keys() - set(dir(builtins)) == set()
