"""A tree's nodes from their JSON."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from exactree.io.trees.json_fields import (
    answer_from_json,
    as_finite,
    field,
    is_float,
    node_id,
    present,
    shown,
    symbols,
    values_in,
)
from exactree_models.errors import InputError
from exactree_models.features import COMPARISONS, Compare, Feature, OneOf, Test
from exactree_models.ordinals import level_comparison
from exactree_models.tree import Ask, Counterexample, Edge, Hypothesis, Leaf, Node
from exactree_models.values import Answer


def children_first(by_id: Mapping[object, dict[str, Any]], roots: list[object]) -> list[object]:
    """The ids that the roots reach, each after its children."""
    children: dict[object, list[object]] = {}
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) in children:
            continue
        entry, where = by_id[name], f"node {shown(name)}"
        if sum(key in entry for key in ("ask", "hypothesis", "answer")) != 1:
            raise InputError(f'{where} needs exactly one of "ask", "hypothesis" and "answer"')
        if ("answer" in entry) == bool(entry.get("edges")):
            raise InputError(f'{where} needs either an "answer" or "edges"')
        edges = [] if "answer" in entry else field(entry, "edges", list, where)
        children[name] = [node_id(edge, "to", f"an edge of {where}") for edge in edges]
        if "ask" in entry and "otherwise" in entry:
            children[name].append(node_id(entry, "otherwise", where))
        for child in children[name]:
            if child not in by_id:
                raise InputError(f"{where} has an edge to {shown(child)}, which is no node's id")
        waiting += children[name]
    try:
        return list(TopologicalSorter(children).static_order())
    except CycleError as error:
        raise InputError(f"node {shown(error.args[1][0])} is on a cycle of edges") from None


def node_from_json(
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
        ordered = ordinals.get(name := field(entry, "ask", str, where))
        edges = (
            Edge(_test(edge, ordered, at_edge), index_of[edge["to"]]) for edge in entry["edges"]
        )
        otherwise = index_of[entry["otherwise"]] if "otherwise" in entry else None
        return Ask(name, tuple(edges), otherwise)
    guess = field(entry, "hypothesis", dict, where)
    confirmed = [index_of[edge["to"]] for edge in entry["edges"] if edge.get("confirmed")]
    if len(confirmed) > 1:
        raise InputError(f'{where} has two "confirmed" edges')
    refuted = tuple(
        Counterexample(field(edge, "feature", str, at_edge), value, index_of[edge["to"]])
        for edge in entry["edges"]
        if not edge.get("confirmed")
        for value in values_in(edge, at_edge)
    )
    pairs = tuple(zip(guess, symbols(guess.values(), where), strict=True))
    return Hypothesis(pairs, confirmed[0] if confirmed else None, refuted)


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


def _test(edge: dict[str, Any], ordered: Feature | None, where: str) -> Test:
    if ("values" in edge) == ("op" in edge):
        raise InputError(f'{where} needs either "values", or "op" and "threshold"')
    if "values" in edge:
        return OneOf(values_in(edge, where))
    if field(edge, "op", str, where) not in COMPARISONS:
        raise InputError(f'"op" of {where} must be <, <=, > or >=, not {shown(edge["op"])}')
    if ordered:
        if edge["op"] not in ("<=", ">"):
            kind = "an ordered category" if ordered.levels else "a date"
            raise InputError(f"{ordered.name} is {kind}, so its edges must be <= or >")
        (level,) = symbols([present(edge, "threshold", where)], where)
        return level_comparison(ordered, edge["op"], level)
    return Compare(
        edge["op"], as_finite(present(edge, "threshold", where), f'"threshold" of {where}')
    )
