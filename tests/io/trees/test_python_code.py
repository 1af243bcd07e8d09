import builtins
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from exactree.io.trees import languages
from exactree.io.trees import python_code as code
from exactree_models import values
from exactree_models.tree import Fallback, Required
from tests.io.trees.cases import cases
from tests.io.trees.forms import compiled
from tests.io.trees.samples import (
    MIXED,
    answer_of,
    inputs,
    outcome,
    parity,
    staircase,
    stump,
    trees,
)


@pytest.mark.parametrize("most_unfolded", [0, languages.MOST_UNFOLDED_NODES])
@given(tree=trees(answers=("yes", "'\n", 2, None, (), (1,), (1, ("a", 2)))))
def test_python_gives_the_trees_answers(most_unfolded, tree):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(languages, "MOST_UNFOLDED_NODES", most_unfolded)
        predict = compiled(tree)
    for row in inputs(tree):
        assert outcome(predict, row) == outcome(predict, [*row.values()]) == answer_of(tree, row)


@pytest.mark.parametrize("value", [1, 1.0, " 1", np.int8(1), np.float32(1), True, None, "", np.nan])
def test_python_reads_values_as_the_tree_does(value):
    for tree in (parity(1), stump("b0", "true", "T"), stump("b0", "?", "missing")):
        assert outcome(compiled(tree), {"b0": value}) == answer_of(tree, {"b0": value})


@pytest.mark.parametrize("name", cases())
def test_python_answers_as_predict_does(name):
    tree, rows = cases()[name]
    predict = compiled(tree)
    assert [outcome(predict, row) for row in rows] == [answer_of(tree, row) for row in rows]


def test_python_walks_5000_questions():
    assert compiled(staircase(5000))({"x": 4998.5}) == 4999
    assert compiled(parity(1501))([1] * 1501) == 1


def test_python_stands_alone(tmp_path):
    MIXED.save(tmp_path / "mine.py")
    script = "import mine; print(mine.predict({'colour': 'green', 'member': 'yes'}))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    assert printed == "(1, 2)\n"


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
    forest = Fallback((MIXED, MIXED))
    features = tuple(Required.of(feature, forest) for feature in MIXED.features)
    source = code.python_source(replace(MIXED, features=features))
    exec(source, namespace := {})
    assert code._names_used(source) - namespace.keys() - set(dir(builtins)) == set()
