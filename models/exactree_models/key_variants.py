"""Other problems from a key: with given values, without some features, or as a table."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod

import numpy as np

from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.columns import Column, whole_weights
from exactree_models.domains import Integer
from exactree_models.errors import InputError, unknown
from exactree_models.features import Cut, Feature, Value
from exactree_models.keys import Key
from exactree_models.table import Table, with_note
from exactree_models.values import symbol


def key_without(key: Key, names: Iterable[str]) -> Key:
    dropped = {_position(key, name) for name in names}
    kept = [at for at in range(len(key.features)) if at not in dropped]
    return _changed(key, [key.features[at] for at in kept], [key.cells[at] for at in kept])


def restricted_key(key: Key, equations: Mapping[str, object]) -> Key:
    """A given feature keeps its place with one value."""
    features, cells = list(key.features), list(key.cells)
    # A single number outweighs any density, so a chance comes with its count of densities.
    chances = {row: (0, Fraction(weight)) for row, weight in enumerate(key.weights.tolist())}
    given = {}
    for name, written in equations.items():
        feature = features[at := _position(key, name)]
        value, code = feature.read(written), feature.code(written)
        ruler = key.rulers[at]
        for row, (densities, chance) in list(chances.items()):
            if not (cell := cells[at][row]) >> code & 1:
                del chances[row]
                continue
            is_range = feature.reads_numerals and ruler.length(cell) > 0
            total = ruler.odds(cell) * (ruler.unit if is_range else 1)
            chances[row] = (
                densities + (is_range and not isinstance(feature, Integer)),
                chance / total,
            )
        features[at], cell = _fixed(feature, value)
        cells[at], given[feature.name] = (cell,) * len(key), symbol(value)
    if not given:
        return key
    text = ", ".join(f"{name} = {value}" for name, value in given.items())
    if not chances:
        raise InputError(f"no candidate allows {text}")
    restricted = _changed(key, features, [tuple([own[row] for row in chances]) for own in cells])
    restricted.decisions = tuple([key.decisions[row] for row in chances])
    restricted.ranks = tuple([key.ranks[row] for row in chances])
    fewest = min((densities for densities, chance in chances.values() if chance), default=None)
    priors = [chance * (densities == fewest) for densities, chance in chances.values()]
    restricted.weights, unit = whole_weights(priors if any(priors) else None, len(chances))
    restricted.weight_unit = unit * key.weight_unit
    restricted.reading = with_note(key.reading, f"given {text}") | {"given": given}
    return restricted


def _fixed(feature: Feature, value: Value) -> tuple[Feature, int]:
    """The feature that has only this value, and the cell that allows it."""
    if isinstance(value, str):
        return replace(feature, values=(value,)), 1
    if feature.levels:
        return feature, 1 << feature.code(value)
    return replace(feature, cuts=(Cut(value, inclusive=False), Cut(value))), 0b010


def _position(key: Key, name: object) -> int:
    if (at := key.positions.get(str(name))) is None:
        raise unknown("feature", name, key.positions)
    return at


def _changed(key: Key, features: Sequence[Feature], cells: Sequence[tuple[int, ...]]) -> Key:
    changed = copy.copy(key)
    changed.features, changed.cells = tuple(features), tuple(cells)
    changed.positions = {feature.name: at for at, feature in enumerate(features)}
    for cached in ("overlaps", "confusable", "rulers", "totals", "denominator"):
        vars(changed).pop(cached, None)
    return changed


def expanded_key(key: Key) -> Table:
    advice = "this command or option needs every input of the key listed"
    counts = [prod(own[row].bit_count() for own in key.cells) for row in range(len(key))]
    for name in key.ranged:
        raise InputError(f"{name} has a range of numbers, and {advice}")
    limits.require_at_most(sum(counts), limits.MAX_KEY_EXPANSION, "combinations", advice)
    limits.require_at_most(sum(counts) * len(key.features), limits.MAX_CELLS, "cells", advice)
    columns, slower = [], [1] * len(key)
    for feature, column in zip(key.features, key.cells, strict=True):
        parts = []
        for row, cell in enumerate(column):
            faster = counts[row] // slower[row] // cell.bit_count()
            parts.append(np.tile(np.repeat(members(cell), faster), slower[row]))
            slower[row] *= cell.bit_count()
        used, codes = np.unique(np.concatenate(parts), return_inverse=True)
        named = Column.of(feature.name, [symbol(feature.example(code)) for code in used.tolist()])
        columns.append(named._replace(codes=named.codes[codes]))
    rows = np.repeat(np.arange(len(key)), counts)
    name = str(key.reading.get("decision", "decision"))
    decisions = Column.of(name, np.fromiter(key.decisions, object), as_text=False)
    priors = zip(key.weights.tolist(), counts, strict=True)
    chances = np.array([weight * key.weight_unit / count for weight, count in priors], object)
    table = Table(
        columns,
        decisions._replace(codes=decisions.codes[rows]),
        numeric=[feature.name for feature in key.features if feature.reads_numerals],
        categorical=[feature.name for feature in key.features if not feature.is_number],
        ordinal={feature.name: feature.levels for feature in key.features if feature.levels},
        weights=chances[rows],
        reading=with_note(key.reading, "the rows are the combinations that the candidates allow"),
    )
    prices = {feature.name: feature.price for feature in key.features}
    return table.priced(prices).prepared(key.preparations)
