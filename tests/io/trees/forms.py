"""Every form in which a tree can answer a row."""

import json
import pickle

from exactree.api.tree import load_tree
from exactree.io.rules.rule_files import parse_rules
from exactree.io.trees.documents import tree_document
from exactree.io.trees.python_code import python_source
from exactree.io.trees.rule_list import rule_list
from exactree_models.descent import apply
from exactree_models.rows import Rows
from tests.io.trees.samples import answer_of, outcome


def compiled(tree):
    namespace = {}
    exec(python_source(tree), namespace)
    return namespace["predict"]


def together(tree, rows):
    reached = apply(tree, Rows.of(rows, list(tree.feature_named)))
    answers = enumerate(reached.answers())
    return ["no branch" if row in reached.reasons else answer for row, answer in answers]


def assert_all_forms_answer(tree, rows, expected, with_rules=True):
    loaded = load_tree(json.loads(json.dumps(tree_document(tree))))
    assert tree_document(loaded) == tree_document(tree)
    for form in (tree, loaded, pickle.loads(pickle.dumps(tree))):
        assert together(form, rows) == expected
    assert [answer_of(tree, row) for row in rows] == expected
    exported = compiled(tree)
    assert [outcome(exported, row) for row in rows] == expected
    if with_rules:
        system = parse_rules(rule_list(tree))
        found = [outcome(lambda row: system.answer(system.codes(row)), row) for row in rows]
        assert ["no branch" if answer is None else answer for answer in found] == expected
