import re

import pytest

import exactree
from exactree_models.features import Cut, Feature
from exactree_models.tree import TreeBuilder
from tests.io.trees.samples import MIXED, THRESHOLDS, svg_texts


@pytest.mark.parametrize("suffix", ["json", "txt", "dot", "svg", "rules", "py", "js"])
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


def test_a_tree_may_be_pasted_with_its_code_fence(instances, tmp_path):
    saved = instances / "trees" / "loans.json"
    (pasted := tmp_path / "tree.json").write_text(f"```json\n{saved.read_text()}```\n")
    assert exactree.load_tree(pasted) == exactree.load_tree(saved)
