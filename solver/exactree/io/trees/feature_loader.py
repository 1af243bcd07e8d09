"""A tree's features, from what its JSON declares or from what its edges imply."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from exactree.io.trees.json_fields import as_date, as_finite, field, optional, symbols, values_in
from exactree_models import limits
from exactree_models.domains import DATE, NUMBER, NUMBER_KINDS, Date, Integer
from exactree_models.errors import InputError, unknown
from exactree_models.features import Cut, Feature, OneOf
from exactree_models.ordinals import ordinal
from exactree_models.tree import Hypothesis, Node
from exactree_models.values import MISSING, Number, exact, natural_order


def features_from_json(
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
    name = field(entry, "name", str, "a feature")
    price = exact(entry.get("cost", 1), f"the cost of {name}")
    if entry.get("kind") == "ordinal" and name not in ordinals:
        raise InputError(f'{name} is an ordered category, and "ordinal" does not list its values')
    if entry.get("kind") not in (*NUMBER_KINDS, "ordinal"):
        return Feature(name, values_in(entry, f"feature {name}"), None, price)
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


def ordinals_in(document: Any, declared: Sequence[Any] | None) -> dict[str, Feature]:
    """The features whose thresholds are written as text: dates and ordered categories."""
    dates = [*symbols(optional(document, "dates", list) or (), '"dates"')]
    entries = (entry for entry in declared or () if isinstance(entry, dict))
    dates += [field(e, "name", str, "a feature") for e in entries if e.get("kind") == DATE]
    orders, where = optional(document, "ordinal", dict) or {}, '"ordinal"'
    return {name: Date(name, (), ()) for name in dates} | {
        name: ordinal(name, symbols(field(orders, name, list, where), where)) for name in orders
    }


def range_from_json(ends: object, feature: Feature) -> tuple[Number, Number]:
    name, read = feature.name, as_date if isinstance(feature, Date) else as_finite
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"each range of {name} must be a pair [least, greatest]")
    least, greatest = (
        unbounded if end is None else read(end, f"the end of a range of {name}")
        for end, unbounded in zip(ends, (-inf, inf), strict=True)
    )
    return least, greatest


def result_features(problem: object) -> dict[str, object]:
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
