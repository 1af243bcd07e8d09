"""A tree from its JSON, which may be hand-written. Each fault gets a message with its place."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from math import inf
from typing import Any, TypeVar

from exactree.io.files import Location
from exactree.io.preparations import read_preparations
from exactree.io.text import located, read_text
from exactree.io.trees.documents import feature_to_json, is_float
from exactree_models import limits
from exactree_models.dates import Day, as_day
from exactree_models.domains import DATE, NUMBER, NUMBER_KINDS, Date, Integer
from exactree_models.errors import InputError, unknown
from exactree_models.features import COMPARISONS, Compare, Cut, Feature, OneOf, Test
from exactree_models.ordinals import level_comparison, ordinal
from exactree_models.preparations import Preparations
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
    exact,
    natural_order,
    symbol,
)

T = TypeVar("T")

VERSIONS = (1, 2)
_ID_TYPES = (int, float, str)
_KIND_NAMES: dict[type, str] = {list: "a list", dict: "an object", str: "text"}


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
        document = {**_result_features(document.get("problem")), **document["tree"]}
    if (version := document.get("version", VERSIONS[-1])) not in VERSIONS:
        raise InputError(f"the format's version is {_shown(version)}, and exactree reads 1 and 2")
    if version == 1:
        document = _from_version_1(document)
    declared = _optional(document, "features", list)
    required = _symbols(_optional(document, "required", list) or (), '"required"')
    tree = _tree(document, declared, required)
    features = dict(tree.feature_named)
    fallback = _fallback(document, tree, required) if "fallback" in document else None
    for name in dict.fromkeys(required):
        if fallback is None and not features[name].is_number:
            raise InputError(f'"required" names only numbers, and {name} is categorical')
        features[name] = Required.of(features[name], fallback)
    unprinted = _optional(document, "unprinted", dict) or {}
    for name in features.keys() & unprinted.keys():
        characters = _field(unprinted, name, str, '"unprinted"')
        features[name] = replace(features[name], unprinted=characters)
    ranges = _optional(document, "ranges", dict) or {}
    for name in features.keys() & ranges.keys():
        allowed = _field(ranges, name, list, '"ranges"')
        spans = tuple(_range(ends, features[name]) for ends in allowed)
        features[name] = replace(features[name], ranges=spans)
    names = _optional(document, "class_names", dict) or {}
    shown = tuple((key, _field(names, key, str, '"class_names"')) for key in names)
    prepared = _preparations(document, tree.features).applied(features.values())
    return Tree(prepared, tree.stored, tree.roots, shown)


def _preparations(document: dict[str, Any], features: Sequence[Feature]) -> Preparations:
    setups = {
        name: (_present(terms, "cost", name), _field(terms, "features", list, name))
        for name, terms in (_optional(document, "setup", dict) or {}).items()
    }
    return read_preparations(features, _optional(document, "before", list), setups)


def _range(ends: object, feature: Feature) -> tuple[Number, Number]:
    name, read = feature.name, _day if isinstance(feature, Date) else _number
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"each range of {name} must be a pair [least, greatest]")
    least, greatest = (
        unbounded if end is None else read(end, f"the end of a range of {name}")
        for end, unbounded in zip(ends, (-inf, inf), strict=True)
    )
    return least, greatest


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave no meaning to the keys that version 2 adds, so they may be a user's notes."""
    nodes = [
        {key: value for key, value in entry.items() if key not in ("otherwise", "counts")}
        if isinstance(entry, dict)
        else entry
        for entry in _field(document, "nodes", list, "the tree")
    ]
    added = {"fallback", "unprinted", "ranges", "ordinal", "dates", "class_names"}
    added |= {"before", "setup"}
    return {key: value for key, value in document.items() if key not in added} | {"nodes": nodes}


def _fallback(document: dict[str, Any], tree: Tree, required: tuple[str, ...]) -> Fallback:
    declared = [feature_to_json(feature) for feature in tree.features]
    trees = tuple(_tree(e, declared, ()) for e in _field(document, "fallback", list, "the tree"))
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
    ordinals = _ordinals(document, declared)
    stored = tuple(_node(by_id[n], index_of, ordinals, f"node {_shown(n)}") for n in index_of)
    features = _features(stored, declared, required, ordinals)
    return Tree(features, stored, tuple(index_of[root] for root in roots))


def _ordinals(document: Any, declared: Sequence[Any] | None) -> dict[str, Feature]:
    """The features whose thresholds are written as text: dates and ordered categories."""
    dates = [*_symbols(_optional(document, "dates", list) or (), '"dates"')]
    entries = (entry for entry in declared or () if isinstance(entry, dict))
    dates += [_field(e, "name", str, "a feature") for e in entries if e.get("kind") == DATE]
    orders, where = _optional(document, "ordinal", dict) or {}, '"ordinal"'
    return {name: Date(name, (), ()) for name in dates} | {
        name: ordinal(name, _symbols(_field(orders, name, list, where), where)) for name in orders
    }


def _result_features(problem: object) -> dict[str, object]:
    """A result states its features apart from its tree, as the problem's domains."""
    if not isinstance(problem, dict) or not isinstance(problem.get("domains"), dict):
        return {}
    features = [
        {
            "name": name,
            "kind": kind if (kind := domain.partition(" ")[0]) in NUMBER_KINDS else NUMBER,
            "missing": domain.endswith(" or missing"),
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


def _optional(document: dict[str, Any], key: str, kind: type[T]) -> T | None:
    return _field(document, key, kind, "the tree") if key in document else None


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


def _node(
    entry: dict[str, Any],
    index_of: Mapping[object, int],
    ordinals: Mapping[str, Feature],
    where: str,
) -> Node:
    if "answer" in entry:
        counts = _counts(entry.get("counts", []), where)
        weights = _weights(entry.get("weights", []), len(counts), where) if counts else ()
        return Leaf(answer_from_json(entry["answer"], where), counts, weights)
    at_edge = f"an edge of {where}"
    if "ask" in entry:
        ordered = ordinals.get(name := _field(entry, "ask", str, where))
        edges = (
            Edge(_test(edge, ordered, at_edge), index_of[edge["to"]]) for edge in entry["edges"]
        )
        otherwise = index_of[entry["otherwise"]] if "otherwise" in entry else None
        return Ask(name, tuple(edges), otherwise)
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


def answer_from_json(value: Any, where: str, nesting: int = 0) -> Answer:
    limits.require_at_most(nesting, limits.MAX_NESTING, f"levels of nesting in {where}")
    if isinstance(value, list):
        return tuple(answer_from_json(member, where, nesting + 1) for member in value)
    if isinstance(value, dict) or (isinstance(value, float) and not is_float(value)):
        raise InputError(f"the answer of {where} must be text, a finite number, null or a list")
    answer: Answer = value
    return answer


def _counts(value: object, where: str) -> tuple[tuple[Answer, int], ...]:
    pairs: list[Any] = value if isinstance(value, list) else [None]
    for pair in pairs:
        if not isinstance(pair, list) or len(pair) != 2 or type(pair[1]) is not int or pair[1] < 0:
            raise InputError(f'"counts" of {where} must be a list of pairs [class, rows]')
    return tuple((answer_from_json(answer, where), rows) for answer, rows in pairs)


def _weights(value: Any, classes: int, where: str) -> tuple[float, ...]:
    is_list = isinstance(value, list) and len(value) in (0, classes)
    if not is_list or not all(is_float(weight) and weight >= 0 for weight in value):
        raise InputError(f'"weights" of {where} must have a number for each class in "counts"')
    return tuple(map(float, value))


def _values(entry: object, where: str) -> tuple[str, ...]:
    if not (values := _symbols(_field(entry, "values", list, where), where)):
        raise InputError(f'"values" of {where} is empty')
    return tuple(dict.fromkeys(values))


def _test(edge: dict[str, Any], ordered: Feature | None, where: str) -> Test:
    if ("values" in edge) == ("op" in edge):
        raise InputError(f'{where} needs either "values", or "op" and "threshold"')
    if "values" in edge:
        return OneOf(_values(edge, where))
    if _field(edge, "op", str, where) not in COMPARISONS:
        raise InputError(f'"op" of {where} must be <, <=, > or >=, not {_shown(edge["op"])}')
    if ordered:
        if edge["op"] not in ("<=", ">"):
            kind = "an ordered category" if ordered.levels else "a date"
            raise InputError(f"{ordered.name} is {kind}, so its edges must be <= or >")
        (level,) = _symbols([_present(edge, "threshold", where)], where)
        return level_comparison(ordered, edge["op"], level)
    return Compare(
        edge["op"], _number(_present(edge, "threshold", where), f'"threshold" of {where}')
    )


def _day(value: object, what: str) -> Day:
    if not isinstance(value, str) or (day := as_day(value)) is None:
        raise InputError(f"{what} must be a date such as 2025-01-31, not {_shown(value)}")
    return day


def _number(value: Any, what: str) -> Number:
    if type(value) is int and abs(value) >= FLOAT_WHOLE_LIMIT:
        return value
    if not is_float(value):
        raise InputError(f"{what} must be a finite number, not {_shown(value)}")
    return float(value)


def _features(
    stored: Iterable[Node],
    declared: Sequence[object] | None,
    required: tuple[str, ...],
    ordinals: Mapping[str, Feature],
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
            if name in cuts or name in ordinals or (name in required and named[name] <= {MISSING})
            else {"name": name, "values": sorted(named[name], key=natural_order)}
            for name in sorted(named, key=natural_order)
        ]
    limits.require_at_most(len(declared), limits.MAX_FEATURES, "features")
    features: dict[str, Feature] = {}
    for entry in declared:
        feature = _feature(entry, cuts, ordinals)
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


def _feature(entry: Any, cuts: Mapping[str, set[Cut]], ordinals: Mapping[str, Feature]) -> Feature:
    name = _field(entry, "name", str, "a feature")
    price = exact(entry.get("cost", 1), f"the cost of {name}")
    if entry.get("kind") == "ordinal" and name not in ordinals:
        raise InputError(f'{name} is an ordered category, and "ordinal" does not list its values')
    if entry.get("kind") not in (*NUMBER_KINDS, "ordinal"):
        return Feature(name, _values(entry, f"feature {name}"), None, price)
    missing = (MISSING,) if entry.get("missing") else ()
    used = tuple(sorted(cuts.get(name, ())))
    if name in ordinals:
        ordered = replace(ordinals[name], values=missing, cuts=used, price=price)
        if ordered.cuts != used:
            raise InputError(f"{name} is compared with the last date there is")
        return ordered
    if entry["kind"] == NUMBER:
        return Feature(name, missing, used, price)
    if (integer := Integer(name, missing, used, price=price)).cuts != used:
        raise InputError(f"{name} is an integer, so its edges must be <= or > a whole number")
    return integer
