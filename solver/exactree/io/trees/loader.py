"""A tree from its JSON, which may be hand-written. Each fault gets a message with its place."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from exactree.io.files import Location
from exactree.io.preparations import read_preparations
from exactree.io.text import located, read_text
from exactree.io.trees.documents import feature_to_json
from exactree.io.trees.feature_loader import (
    features_from_json,
    ordinals_in,
    range_from_json,
    result_features,
)
from exactree.io.trees.json_fields import (
    ID_TYPES,
    answer_from_json,
    field,
    is_float,
    node_id,
    optional,
    present,
    shown,
    symbols,
)
from exactree.io.trees.node_loader import children_first, node_from_json
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.preparations import Preparations
from exactree_models.tree import Fallback, Leaf, Required, Tree
from exactree_models.values import Answer

VERSIONS = (1, 2)


def read_tree(source: Location | Mapping[str, object]) -> Tree:
    """The tree in a JSON file, or in the same JSON as a dict."""
    if not isinstance(source, Mapping):
        with located(source):
            return tree_from_json(_parsed(read_text(source)))
    try:
        text = json.dumps(_tree_part(dict(source)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a tree's dict must hold only what JSON can: {error}") from None
    return tree_from_json(_parsed(text))


def _tree_part(document: dict[str, Any]) -> dict[str, Any]:
    """The rest of a result may hold a count with more digits than Python prints."""
    if "roots" in document:
        return document
    return {key: document[key] for key in ("tree", "problem") if key in document}


def _parsed(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole_number)
    except json.JSONDecodeError as error:
        raise InputError(
            f"a tree is JSON, and this is not: {error.msg}", line=error.lineno
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None


def _whole_number(digits: str) -> float:
    """A result's node count can have more digits than Python turns into an integer."""
    return int(digits) if len(digits) <= sys.int_info.default_max_str_digits else float(digits)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"an object has the key {key!r} twice")
        fields[key] = value
    return fields


def tree_from_json(document: object) -> Tree:
    """The tree in a tree's file, in a bare `tree` object, or in a whole result."""
    if not isinstance(document, dict):
        raise InputError('a tree is a JSON object with "roots" and "nodes"')
    if "tree" in document and "roots" not in document:
        if not isinstance(document["tree"], dict):
            raise InputError("this result holds no tree")
        document = {**result_features(document.get("problem")), **document["tree"]}
    if (version := document.get("version", VERSIONS[-1])) not in VERSIONS:
        raise InputError(f"the format's version is {shown(version)}, and exactree reads 1 and 2")
    if version == 1:
        document = _from_version_1(document)
    declared = optional(document, "features", list)
    required = symbols(optional(document, "required", list) or (), '"required"')
    tree = _tree(document, declared, required)
    features = dict(tree.feature_named)
    fallback = _fallback(document, tree, required) if "fallback" in document else None
    for name in dict.fromkeys(required):
        if fallback is None and not features[name].is_number:
            raise InputError(f'"required" names only numbers, and {name} is categorical')
        features[name] = Required.of(features[name], fallback)
    unprinted = optional(document, "unprinted", dict) or {}
    for name in features.keys() & unprinted.keys():
        characters = field(unprinted, name, str, '"unprinted"')
        features[name] = replace(features[name], unprinted=characters)
    units = optional(document, "units", dict) or {}
    for name in features.keys() & units.keys():
        features[name] = replace(features[name], unit=field(units, name, str, '"units"'))
    ranges = optional(document, "ranges", dict) or {}
    for name in features.keys() & ranges.keys():
        allowed = field(ranges, name, list, '"ranges"')
        spans = tuple(range_from_json(ends, features[name]) for ends in allowed)
        features[name] = replace(features[name], ranges=spans)
    names = optional(document, "class_names", dict) or {}
    class_names = tuple((key, field(names, key, str, '"class_names"')) for key in names)
    prepared = _preparations(document, tree.features).applied(features.values())
    order = symbols(optional(document, "answer_order", list) or (), '"answer_order"')
    return Tree(prepared, tree.stored, tree.roots, class_names, order)


def _preparations(document: dict[str, Any], features: Sequence[Feature]) -> Preparations:
    setups = {
        name: (present(terms, "cost", name), field(terms, "features", list, name))
        for name, terms in (optional(document, "setup", dict) or {}).items()
    }
    before = optional(document, "before", list) or []
    if "features" not in document:  # A bare tree has only the features that it asks.
        asked = [feature.name for feature in features]
        before = [pair for pair in before if not (pair and type(pair) is list) or pair[-1] in asked]
        setups = {
            name: (price, kept)
            for name, (price, members) in setups.items()
            if (kept := [each for each in members if each in asked])
        }
    return read_preparations(features, before, setups)


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave no meaning to the keys that version 2 adds, so they may be a user's notes."""
    nodes = [
        {key: value for key, value in entry.items() if key not in ("otherwise", "counts")}
        if isinstance(entry, dict)
        else entry
        for entry in field(document, "nodes", list, "the tree")
    ]
    added = {"fallback", "unprinted", "ranges", "ordinal", "dates", "class_names"}
    added |= {"before", "setup", "answer_order", "units"}
    return {key: value for key, value in document.items() if key not in added} | {"nodes": nodes}


def _fallback(document: dict[str, Any], tree: Tree, required: tuple[str, ...]) -> Fallback:
    declared = [feature_to_json(feature) for feature in tree.features]
    trees = tuple(_tree(e, declared, ()) for e in field(document, "fallback", list, "the tree"))
    if not trees or not required or tree.has_otherwise:
        raise InputError('"fallback" needs a tree and "required", and no "otherwise" outside it')
    classes = answer_from_json(document.get("classes", []), '"classes"')
    if not isinstance(classes, tuple) or not all(c and isinstance(c, tuple) for c in classes):
        raise InputError('"classes" must have a list of classes for each output')
    if len(trees) > 1:
        votes = (n.answer for member in trees for n in member.stored if isinstance(n, Leaf))
        shapes = set(map(_shape_of_votes, votes))
        widths = (max(map(len, classes)),) * len(classes) if classes else (1,) * len(min(shapes))
        if not widths or shapes != {widths}:
            raise InputError('each answer in "fallback" must be votes by output and by class')
    return Fallback(trees, classes)


def _shape_of_votes(votes: Answer) -> tuple[int, ...]:
    """How many numbers each output has."""
    outputs = votes if isinstance(votes, tuple) else ()
    return tuple(len(o) if isinstance(o, tuple) and all(map(is_float, o)) else 0 for o in outputs)


def _tree(document: object, declared: Sequence[object] | None, required: tuple[str, ...]) -> Tree:
    written = field(document, "nodes", list, "the tree")
    limits.require_at_most(len(written), limits.MAX_STORED_NODES, "stored nodes")
    by_id: dict[object, dict[str, Any]] = {}
    for entry in written:
        if by_id.setdefault(name := node_id(entry, "id", "a node"), entry) is not entry:
            raise InputError(f"two nodes have the id {shown(name)}")
    roots = field(document, "roots", list, "the tree")
    if not roots:
        raise InputError('"roots" is empty')
    for root in roots:
        if type(root) not in ID_TYPES or root not in by_id:
            raise InputError(f"the root {shown(root)} is no node's id")
    index_of = {name: index for index, name in enumerate(children_first(by_id, roots))}
    ordinals = ordinals_in(document, declared)
    stored = tuple(
        node_from_json(by_id[n], index_of, ordinals, f"node {shown(n)}") for n in index_of
    )
    features = features_from_json(stored, declared, required, ordinals)
    return Tree(features, stored, tuple(index_of[root] for root in roots))
