"""Ordered categories. Each is a number whose values are its `Level`s, so engines see thresholds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.features import Compare, Cut, Feature, Operator
from exactree_models.scales import Scale
from exactree_models.values import MISSING, OTHER, Level, identity, symbol


def ordinal(name: str, order: Iterable[object], *, has_missing: bool = False) -> Feature:
    """The feature that has these values, from the lowest up, with a cut between each two."""
    if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable):
        raise InputError(f"the order of {name} must be a list of its values, from the lowest up")
    levels = tuple(map(symbol, order))
    limits.require_at_most(len(levels), limits.MAX_VALUES, f"values of {name}")
    seen = set()
    for level in levels:
        if level in (MISSING, OTHER):
            raise InputError(
                f"the order of {name} has an empty value, or {level}, which has no rank"
            )
        if identity(level) in seen:
            raise InputError(f"the order of {name} has {level!r} twice")
        seen.add(identity(level))
    if len(levels) < 2:
        raise InputError(f"the order of {name} needs at least two values")
    return with_every_cut(Feature(name, (MISSING,) * has_missing, (), levels=levels))


def with_every_cut(feature: Feature) -> Feature:
    return replace(feature, cuts=cuts_above(feature, range(len(feature.levels) - 1)))


def cuts_above(feature: Feature, ranks: Iterable[int]) -> tuple[Cut, ...]:
    return tuple(Cut(feature.level(rank)) for rank in ranks)


def level_comparison(feature: Feature, op: str, given: object) -> Compare:
    if not isinstance(level := feature.read(given), Level):
        raise InputError(f"{feature.name} cannot be compared with a missing value")
    return Compare(cast("Operator", op), level)


def scale_of_levels(feature: Feature, values: Sequence[str]) -> Scale:
    """A column's scale. Its numbers are the ranks that occur."""
    is_present = np.array([value != MISSING for value in values])
    ranks = [feature.ranks[value] for value in values if value != MISSING]
    numbers, places = np.unique(np.array(ranks, np.float64), return_inverse=True)
    codes = np.full(len(values), len(numbers) + 1)
    codes[is_present] = places
    return Scale(numbers, codes, has_missing=not is_present.all())
