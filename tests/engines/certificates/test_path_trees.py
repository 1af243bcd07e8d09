from exactree.engines.certificates.path_trees import tree_of
from exactree.runtime.deadline import Deadline
from exactree_models.certificates import Certificate
from exactree_models.features import Condition, Feature, OneOf


def test_each_root_asks_the_commonest_question_of_the_paths_left():
    paths = ["ab", "ac", "ad", "ae", "bc", "bd", "df", "ef", "fg"]
    certificates = [
        Certificate(tuple(Condition(name, OneOf(("1",))) for name in path), path) for path in paths
    ]
    tree = tree_of([Feature(name, ("0", "1")) for name in "abcdefg"], certificates, Deadline())
    assert [tree.stored[root].feature for root in tree.roots] == ["a", "f", "b"]
    assert (tree.depth, tree.leaves) == (2, len(paths))
