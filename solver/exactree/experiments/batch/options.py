"""The arguments of `solve` that a batch may set: caps, rules for errors, and the splits."""

from collections.abc import Mapping
from dataclasses import fields
from itertools import product
from math import prod
from typing import Any

from exactree.api.goals import goal_of
from exactree.api.splits import splits_named
from exactree.api.tolerance import Tolerance
from exactree_models import limits
from exactree_models.costs import Cost, Splits
from exactree_models.errors import InputError, unknown

MAX_COMBINATIONS = 10_000
_CAPS = ("max_depth", "max_nodes", "max_leaves")
_TOLERANCE = tuple(field.name for field in fields(Tolerance))
_WHOLE = (*_CAPS, "min_leaf")
OPTIONS = (*_CAPS, *_TOLERANCE, "splits")


def option_sets(given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each combination, checked. An option with a list of values takes each of them in turn."""
    for name in given.keys() - OPTIONS:
        raise unknown("option", name, OPTIONS)
    lists = [value if isinstance(value, list | tuple) else [value] for value in given.values()]
    if not all(lists):
        raise InputError("an option has an empty list of values")
    limits.require_at_most(prod(map(len, lists)), MAX_COMBINATIONS, "combinations of options")
    return [_checked(dict(zip(given, values, strict=True))) for values in product(*lists)]


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    """With one spelling for a suite and the command line, or their jobs would not be the same."""
    goal_of(Cost.DEPTH, **{name: given[name] for name in _CAPS if name in given})
    Tolerance(**{name: given[name] for name in _TOLERANCE if name in given}).leaf_rules()
    if isinstance(weights := given.get("class_weights"), Mapping):
        given["class_weights"] = ",".join(f"{name}={weight}" for name, weight in weights.items())
    if "splits" in given:
        given["splits"] = splits_named(given["splits"])
    return {
        name: int(value) if name in _WHOLE else str(value)
        for name, value in given.items()
        if value is not None and (name, value) not in (("min_leaf", 1), ("splits", Splits.MULTIWAY))
    }
