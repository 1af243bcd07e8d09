"""The JSON form of a tree, out and in. docs/trees.md describes it."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from exactree_models import limits
from exactree_models.domains import Integer
from exactree_models.errors import InputError, unknown
from exactree_models.features import COMPARISONS, Compare, Cut, Feature, OneOf, Test
from exactree_models.tree import (
    Ask,
    Counterexample,
    Edge,
    Fallback,
    Hypothesis,
    Leaf,
    Node,
    Required,
    Tree,
)
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    Answer,
    Number,
    answer_to_json,
    exact,
    natural_order,
    symbol,
)

T = TypeVar("T")

VERSIONS = (1, 2)
_ID_TYPES = (int, float, str)
_KIND_NAMES: dict[type, str] = {list: "a list", dict: "an object", str: "text"}


def tree_to_json(tree: Tree) -> dict[str, Any]:
    """The `roots` and `nodes` of a tree, as results carry it."""
    ids = tree.ids
    nodes = [{"id": ids[index], **_node_to_json(tree.stored[index], ids)} for index in ids]
    fields: dict[str, Any] = {"roots": [ids[root] for root in tree.roots], "nodes": nodes}
    if tree.required:
        fields["required"] = [feature.name for feature in tree.required]
    if unprinted := {f.name: f.unprinted for f in tree.features if f.unprinted}:
        fields["unprinted"] = unprinted
    if tree.fallback:
        fields["fallback"] = [tree_to_json(member) for member in tree.fallback.trees]
        if tree.fallback.classes:
            fields["classes"] = answer_to_json(tree.fallback.classes)
    # A bare tree has to say so, too, or an older reader would answer without what it cannot see.
    return {"version": 2, **fields} if _needs_version_2(tree) else fields


def tree_document(tree: Tree) -> dict[str, Any]:
    """What a tree's file holds: the features too, and the lowest version that can hold it."""
    features = [_feature_to_json(feature) for feature in tree.features]
    return {"version": 1, "features": features, **tree_to_json(tree)}


def _needs_version_2(tree: Tree) -> bool:
    tests = (test for node in tree.stored if isinstance(node, Ask) for test, _ in node.edges)
    return (
        tree.has_otherwise
        or tree.fallback is not None
        or any(feature.unprinted or isinstance(feature, Integer) for feature in tree.features)
        or any(isinstance(node, Leaf) and node.counts for node in tree.stored)
        or any(isinstance(test, Compare) and not _is_float(test.threshold) for test in tests)
    )


def _node_to_json(node: Node, ids: Mapping[int, int]) -> dict[str, object]:
    if isinstance(node, Leaf):
        counts = {"counts": answer_to_json(node.counts)} if node.counts else {}
        return {"answer": answer_to_json(node.answer), **counts}
    if isinstance(node, Ask):
        edges = [{**_test_to_json(test), "to": ids[to]} for test, to in node.edges]
        otherwise = {} if node.otherwise is None else {"otherwise": ids[node.otherwise]}
        return {"ask": node.feature, "edges": edges, **otherwise}
    edges = [] if node.confirmed is None else [{"confirmed": True, "to": ids[node.confirmed]}]
    edges += [
        {"feature": f, "values": [value], "to": ids[to]} for f, value, to in node.counterexamples
    ]
    return {"hypothesis": dict(node.guess), "edges": edges}


def _test_to_json(test: Test) -> dict[str, object]:
    if isinstance(test, OneOf):
        return {"values": list(test.values)}
    return {"op": test.op, "threshold": test.threshold}


def _feature_to_json(feature: Feature) -> dict[str, object]:
    fields: dict[str, object] = {"name": feature.name}
    if feature.is_number:
        kind = "integer" if isinstance(feature, Integer) else "number"
        fields |= {"kind": kind, "missing": MISSING in feature.values}
    else:
        fields |= {"kind": "categorical", "values": list(feature.values)}
    return fields if feature.price == 1 else {**fields, "cost": str(feature.price)}


def tree_from_json(document: object) -> Tree:
    """The tree in a tree's file, in a bare `tree` object, or in a whole result."""
    if not isinstance(document, dict):
        raise InputError('a tree is a JSON object with "roots" and "nodes"')
    if "tree" in document and "roots" not in document:
        if not isinstance(document["tree"], dict):
            raise InputError("this result holds no tree")
        document = {**_result_features(document.get("problem")), **document["tree"]}
    if (version := document.get("version", VERSIONS[-1])) not in VERSIONS:
        raise InputError(f"the format's version is {_shown(version)}, and exactree reads 1 and 2")
    if version == 1:
        document = _from_version_1(document)
    declared = _field(document, "features", list, "the tree") if "features" in document else None
    required = _field(document, "required", list, "the tree") if "required" in document else []
    names = _symbols(required, '"required"')
    tree = _tree(document, declared, names)
    fallback = _fallback(document, tree, names) if "fallback" in document else None
    for name in names if fallback is None else ():
        if not tree.feature_named[name].is_number:
            raise InputError(f'"required" names only numbers, and {name} is categorical')
    features = {f.name: Required.of(f, fallback) if f.name in names else f for f in tree.features}
    unprinted = _field(document, "unprinted", dict, "the tree") if "unprinted" in document else {}
    for name in features.keys() & unprinted.keys():
        characters = _field(unprinted, name, str, '"unprinted"')
        features[name] = replace(features[name], unprinted=characters)
    return Tree(tuple(features.values()), tree.stored, tree.roots)


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave no meaning to the keys that version 2 adds, so they may be a user's notes."""
    nodes = [
        {key: value for key, value in entry.items() if key not in ("otherwise", "counts")}
        if isinstance(entry, dict)
        else entry
        for entry in _field(document, "nodes", list, "the tree")
    ]
    kept = {key: value for key, value in document.items() if key not in ("fallback", "unprinted")}
    return kept | {"nodes": nodes}


def _fallback(document: dict[str, Any], tree: Tree, required: tuple[str, ...]) -> Fallback:
    declared = [_feature_to_json(feature) for feature in tree.features]
    trees = tuple(_tree(e, declared, ()) for e in _field(document, "fallback", list, "the tree"))
    if not trees or not required or tree.has_otherwise:
        raise InputError('"fallback" needs a tree and "required", and no "otherwise" outside it')
    classes = _answer(document.get("classes", []), '"classes"')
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
    return tuple(len(o) if isinstance(o, tuple) and all(map(_is_float, o)) else 0 for o in outputs)


def _tree(document: object, declared: Sequence[object] | None, required: tuple[str, ...]) -> Tree:
    written = _field(document, "nodes", list, "the tree")
    limits.require_at_most(len(written), limits.MAX_STORED_NODES, "stored nodes")
    by_id: dict[object, dict[str, Any]] = {}
    for entry in written:
        if by_id.setdefault(name := _id(entry, "id", "a node"), entry) is not entry:
            raise InputError(f"two nodes have the id {_shown(name)}")
    roots = _field(document, "roots", list, "the tree")
    if not roots:
        raise InputError('"roots" is empty')
    for root in roots:
        if type(root) not in _ID_TYPES or root not in by_id:
            raise InputError(f"the root {_shown(root)} is no node's id")
    index_of = {name: index for index, name in enumerate(_children_first(by_id, roots))}
    stored = tuple(_node(by_id[name], index_of, f"node {_shown(name)}") for name in index_of)
    features = _features(stored, declared, required)
    return Tree(features, stored, tuple(index_of[root] for root in roots))


def _result_features(problem: object) -> dict[str, object]:
    """A result states its features apart from its tree, as the problem's domains."""
    if not isinstance(problem, dict) or not isinstance(problem.get("domains"), dict):
        return {}
    features = [
        {
            "name": name,
            "kind": "integer" if "integer" in domain else "number",
            "missing": "missing" in domain,
        }
        if isinstance(domain, str)
        else {"name": name, "values": domain}
        for name, domain in problem["domains"].items()
    ]
    costs = problem.get("costs")
    prices = costs if isinstance(costs, dict) else {}
    return {"features": [{**f, "cost": prices.get(f["name"], 1)} for f in features]}


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return _KIND_NAMES[type(value)]
    return json.dumps(value, ensure_ascii=False, default=str)[:60]


def _present(entry: object, key: str, where: str) -> Any:
    if not isinstance(entry, dict):
        raise InputError(f"{where} must be an object, not {_shown(entry)}")
    if key not in entry:
        raise InputError(f'{where} has no "{key}"')
    return entry[key]


def _field(entry: object, key: str, kind: type[T], where: str) -> T:
    if not isinstance(value := _present(entry, key, where), kind):
        raise InputError(f'"{key}" of {where} must be {_KIND_NAMES[kind]}, not {_shown(value)}')
    return value


def _id(entry: object, key: str, where: str) -> object:
    if type(name := _present(entry, key, where)) not in _ID_TYPES:
        raise InputError(f'"{key}" of {where} must be a number or text, not {_shown(name)}')
    return name


def _symbols(values: Iterable[object], where: str) -> tuple[str, ...]:
    if any(isinstance(value, list | dict) for value in values):
        raise InputError(f"each value of {where} must be text or a number")
    return tuple(map(symbol, values))


def _children_first(by_id: Mapping[object, dict[str, Any]], roots: list[object]) -> list[object]:
    """The ids that the roots reach, each after its children."""
    children: dict[object, list[object]] = {}
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) in children:
            continue
        entry, where = by_id[name], f"node {_shown(name)}"
        if sum(key in entry for key in ("ask", "hypothesis", "answer")) != 1:
            raise InputError(f'{where} needs exactly one of "ask", "hypothesis" and "answer"')
        if ("answer" in entry) == bool(entry.get("edges")):
            raise InputError(f'{where} needs either an "answer" or "edges"')
        edges = [] if "answer" in entry else _field(entry, "edges", list, where)
        children[name] = [_id(edge, "to", f"an edge of {where}") for edge in edges]
        if "ask" in entry and "otherwise" in entry:
            children[name].append(_id(entry, "otherwise", where))
        for child in children[name]:
            if child not in by_id:
                raise InputError(f"{where} has an edge to {_shown(child)}, which is no node's id")
        waiting += children[name]
    try:
        return list(TopologicalSorter(children).static_order())
    except CycleError as error:
        raise InputError(f"node {_shown(error.args[1][0])} is on a cycle of edges") from None


def _node(entry: dict[str, Any], index_of: Mapping[object, int], where: str) -> Node:
    if "answer" in entry:
        return Leaf(_answer(entry["answer"], where), _counts(entry.get("counts", []), where))
    at_edge = f"an edge of {where}"
    if "ask" in entry:
        edges = (Edge(_test(edge, at_edge), index_of[edge["to"]]) for edge in entry["edges"])
        otherwise = index_of[entry["otherwise"]] if "otherwise" in entry else None
        return Ask(_field(entry, "ask", str, where), tuple(edges), otherwise)
    guess = _field(entry, "hypothesis", dict, where)
    confirmed = [index_of[edge["to"]] for edge in entry["edges"] if edge.get("confirmed")]
    if len(confirmed) > 1:
        raise InputError(f'{where} has two "confirmed" edges')
    refuted = tuple(
        Counterexample(_field(edge, "feature", str, at_edge), value, index_of[edge["to"]])
        for edge in entry["edges"]
        if not edge.get("confirmed")
        for value in _values(edge, at_edge)
    )
    pairs = tuple(zip(guess, _symbols(guess.values(), where), strict=True))
    return Hypothesis(pairs, confirmed[0] if confirmed else None, refuted)


def _answer(value: Any, where: str, nesting: int = 0) -> Answer:
    limits.require_at_most(nesting, limits.MAX_NESTING, f"levels of nesting in {where}")
    if isinstance(value, list):
        return tuple(_answer(member, where, nesting + 1) for member in value)
    if isinstance(value, dict) or (isinstance(value, float) and not _is_float(value)):
        raise InputError(f"the answer of {where} must be text, a finite number, null or a list")
    answer: Answer = value
    return answer


def _counts(value: object, where: str) -> tuple[tuple[Answer, int], ...]:
    pairs: list[Any] = value if isinstance(value, list) else [None]
    for pair in pairs:
        if not isinstance(pair, list) or len(pair) != 2 or type(pair[1]) is not int or pair[1] < 0:
            raise InputError(f'"counts" of {where} must be a list of pairs [class, rows]')
    return tuple((_answer(answer, where), rows) for answer, rows in pairs)


def _is_float(value: Any) -> bool:
    return (
        type(value) in (int, float) and abs(value) <= sys.float_info.max and float(value) == value
    )


def _values(entry: object, where: str) -> tuple[str, ...]:
    if not (values := _symbols(_field(entry, "values", list, where), where)):
        raise InputError(f'"values" of {where} is empty')
    return tuple(dict.fromkeys(values))


def _test(edge: dict[str, Any], where: str) -> Test:
    if ("values" in edge) == ("op" in edge):
        raise InputError(f'{where} needs either "values", or "op" and "threshold"')
    if "values" in edge:
        return OneOf(_values(edge, where))
    if _field(edge, "op", str, where) not in COMPARISONS:
        raise InputError(f'"op" of {where} must be <, <=, > or >=, not {_shown(edge["op"])}')
    return Compare(edge["op"], _threshold(_present(edge, "threshold", where), where))


def _threshold(value: Any, where: str) -> Number:
    if type(value) is int and abs(value) >= FLOAT_WHOLE_LIMIT:
        return value
    if not _is_float(value):
        raise InputError(f'"threshold" of {where} must be a finite number, not {_shown(value)}')
    return float(value)


def _features(
    stored: Iterable[Node], declared: Sequence[object] | None, required: tuple[str, ...]
) -> tuple[Feature, ...]:
    """The declared features, or else those that the edges imply. Numbers get the edges' cuts."""
    cuts: dict[str, set[Cut]] = {}
    named: dict[str, set[str]] = {name: set() for name in required}
    for node in stored:
        for name, value in node.guess if isinstance(node, Hypothesis) else ():
            named.setdefault(name, set()).add(value)
        for conditions, _ in node.branches:
            for name, test in conditions:
                values = named.setdefault(name, set())
                if isinstance(test, OneOf):
                    values.update(test.values)
                else:
                    cuts.setdefault(name, set()).add(test.cut)
    if declared is None:
        declared = [
            {"name": name, "kind": "number", "missing": MISSING in named[name]}
            if name in cuts or (name in required and named[name] <= {MISSING})
            else {"name": name, "values": sorted(named[name], key=natural_order)}
            for name in sorted(named, key=natural_order)
        ]
    limits.require_at_most(len(declared), limits.MAX_FEATURES, "features")
    features: dict[str, Feature] = {}
    for entry in declared:
        feature = _feature(entry, cuts)
        if features.setdefault(feature.name, feature) is not feature:
            raise InputError(f"two features are called {feature.name!r}")
    for name, values in named.items():
        if name not in features:
            raise unknown("feature", name, features)
        if name in cuts and not features[name].is_number:
            raise InputError(f"{name} is categorical, but an edge compares it with a threshold")
        if strange := values.difference(features[name].values):
            kind = "is a number" if features[name].is_number else "has no such value"
            raise InputError(f"the tree tests {name} for {min(strange)!r}, but {name} {kind}")
    return tuple(features.values())


def _feature(entry: Any, cuts: Mapping[str, set[Cut]]) -> Feature:
    name = _field(entry, "name", str, "a feature")
    price = exact(entry.get("cost", 1), f"the cost of {name}")
    if entry.get("kind") not in ("number", "integer"):
        return Feature(name, _values(entry, f"feature {name}"), None, price)
    missing = (MISSING,) if entry.get("missing") else ()
    used = tuple(sorted(cuts.get(name, ())))
    if entry["kind"] == "number":
        return Feature(name, missing, used, price)
    if (integer := Integer(name, missing, used, price=price)).cuts != used:
        raise InputError(f"{name} is an integer, so its edges must be <= or > a whole number")
    return integer
