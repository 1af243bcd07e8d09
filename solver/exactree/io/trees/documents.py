"""A tree as JSON. docs/reference/saved-trees.md describes the format."""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from exactree.io.trees.json_fields import is_float
from exactree_models import limits
from exactree_models.domains import Date, Integer, scale_kind
from exactree_models.features import Compare, Feature, OneOf, Test
from exactree_models.preparations import Preparations
from exactree_models.rules import allowed_ranges
from exactree_models.tree import Ask, Leaf, Node, Tree
from exactree_models.values import MISSING, answer_to_json, written


def tree_to_json(tree: Tree) -> dict[str, Any]:
    """The `roots` and `nodes` of a tree, as results carry it."""
    ids = tree.ids
    nodes = [{"id": ids[index], **_node_to_json(tree.stored[index], ids)} for index in ids]
    fields: dict[str, Any] = {"roots": [ids[root] for root in tree.roots], "nodes": nodes}
    if tree.required:
        fields["required"] = [feature.name for feature in tree.required]
    if unprinted := {f.name: f.unprinted for f in tree.features if f.unprinted}:
        fields["unprinted"] = unprinted
    if units := {f.name: f.unit for f in tree.features if f.unit}:
        fields["units"] = units
    if ranges := allowed_ranges(tree.features):
        fields["ranges"] = ranges
    if orders := {f.name: list(f.levels) for f in tree.features if f.levels}:
        fields["ordinal"] = orders
    fields |= Preparations.of(tree.features).to_json()
    if dates := [f.name for f in tree.features if isinstance(f, Date)]:
        fields["dates"] = dates
    if tree.class_names:
        fields["class_names"] = dict(tree.class_names)
    if tree.answer_order:
        fields["answer_order"] = list(tree.answer_order)
    if tree.fallback:
        fields["fallback"] = [tree_to_json(member) for member in tree.fallback.trees]
        if tree.fallback.classes:
            fields["classes"] = answer_to_json(tree.fallback.classes)
    # A bare tree has to say so, too, or an older reader would answer without what it cannot see.
    return {"version": 2, **fields} if _needs_version_2(tree) else fields


def tree_document(tree: Tree) -> dict[str, Any]:
    """What a tree's file holds: the features too, and the lowest version that can hold it."""
    features = [feature_to_json(feature) for feature in tree.features]
    return {"version": 1, "features": features, **tree_to_json(tree)}


def _needs_version_2(tree: Tree) -> bool:
    tests = (test for node in tree.stored if isinstance(node, Ask) for test, _ in node.edges)
    return (
        tree.has_otherwise
        or tree.fallback is not None
        or any(f.unprinted or f.unit or f.ranges or f.levels for f in tree.features)
        or any(isinstance(f, Integer) for f in tree.features)
        or bool(tree.class_names or tree.answer_order or Preparations.of(tree.features))
        or any(isinstance(node, Leaf) and node.counts for node in tree.stored)
        or any(isinstance(test, Compare) and not is_float(test.threshold) for test in tests)
    )


def _node_to_json(node: Node, ids: Mapping[int, int]) -> dict[str, object]:
    if isinstance(node, Leaf):
        counts = {"counts": answer_to_json(node.counts)} if node.counts else {}
        weights = {"weights": list(node.weights)} if node.weights else {}
        return {"answer": answer_to_json(node.answer), **counts, **weights}
    if isinstance(node, Ask):
        edges = [{**test_to_json(test), "to": ids[to]} for test, to in node.edges]
        otherwise = {} if node.otherwise is None else {"otherwise": ids[node.otherwise]}
        return {"ask": node.feature, "edges": edges, **otherwise}
    edges = [] if node.confirmed is None else [{"confirmed": True, "to": ids[node.confirmed]}]
    edges += [
        {"feature": f, "values": [value], "to": ids[to]} for f, value, to in node.counterexamples
    ]
    return {"hypothesis": dict(node.guess), "edges": edges}


def test_to_json(test: Test) -> dict[str, object]:
    if isinstance(test, OneOf):
        return {"values": list(test.values)}
    return {"op": test.op, "threshold": written(test.threshold)}


def feature_to_json(feature: Feature) -> dict[str, object]:
    fields: dict[str, object] = {"name": feature.name}
    if feature.is_number:
        kind = "ordinal" if feature.levels else scale_kind(feature)
        fields |= {"kind": kind, "missing": MISSING in feature.values}
    else:
        fields |= {"kind": "categorical", "values": list(feature.values)}
    return fields if feature.price == 1 else {**fields, "cost": str(feature.price)}


def document_text(tree: Tree) -> str:
    """One feature or node on each line, so that people can read, edit and compare the file."""
    document = tree_document(tree)
    limits.require_at_most(len(document["nodes"]), limits.MAX_STORED_NODES, "stored nodes")
    fields = [
        f'  "{key}": [\n    ' + ",\n    ".join(map(_one_line, value)) + "\n  ]"
        if key in ("features", "nodes", "fallback")
        else f'  "{key}": {_one_line(value)}'
        for key, value in document.items()
    ]
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _one_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    # Reading composes accents, so a name that is spelled otherwise needs escapes to stay itself.
    return (
        text if text.isprintable() and unicodedata.is_normalized("NFC", text) else json.dumps(value)
    )
