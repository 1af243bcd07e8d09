"""Problems with other inputs: restricted by equations α, or extended by "any other value"."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models.columns import Column
from exactree_models.conditions import Rule, Term
from exactree_models.domains import allowed_codes
from exactree_models.errors import InputError, unknown
from exactree_models.features import Feature, Value
from exactree_models.forests import LeavesOf, MeanVote
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table, with_note
from exactree_models.tasks import First
from exactree_models.values import OTHER, symbol

#: The rows to keep, or `slice(None)` for all of them.
Selection: TypeAlias = NDArray[np.bool_] | slice


def extended(system: RuleSystem) -> RuleSystem:
    """A number takes every number already, and a given feature keeps its one value."""
    if isinstance(system.task, MeanVote):
        raise InputError("a forest has no vote on other values, so it cannot be extended")
    reading: Mapping[str, Any] = system.reading
    features = list(system.features)
    for at, feature in enumerate(features):
        if not (
            feature.is_number or OTHER in feature.values or feature.name in reading.get("given", ())
        ):
            features[at] = replace(feature, values=(*feature.values, OTHER))
    return _rebuilt(system, system.rules, features, system.samples)


def restricted_system(system: RuleSystem, equations: Mapping[str, object]) -> RuleSystem:
    """A given feature keeps its place with one value, and every rule its position."""
    if not (given := _given(system.features, equations)):
        return system
    features, codes = list(system.features), dict[str, int]()
    for at, value in given.items():
        name = features[at].name
        codes[name] = features[at].code(value)
        features[at] = Feature(name, (symbol(value),), price=features[at].price)

    def decided(term: Term) -> Term:
        if term.feature not in codes:
            return term
        at = system.positions[term.feature]
        holds = allowed_codes(system.features[at], term) >> codes[term.feature] & 1
        return Term(term.feature, features[at].values, negated=not holds)

    rules = [Rule(list(map(decided, r.terms)), r.decision, r.name, r.line) for r in system.rules]
    samples = system.samples and {
        row: weight
        for row, weight in system.samples.items()
        if all(row[at] == value for at, value in given.items())
    }
    if samples is not None and not any(samples.values()):
        raise InputError(f"no sample row with a weight has {_text(system.features, given)}")
    restricted = _rebuilt(system, rules, features, samples).prepared(system.preparations)
    restricted.reading = _noted(system, given)
    # A user's function still gets a number as a number.
    restricted.arguments = tuple(
        (given[at],) if at in given and system.features[at].reads_numerals else own
        for at, own in enumerate(restricted.arguments)
    )
    return restricted


def restricted_table(table: Table, equations: Mapping[str, object]) -> Table:
    """The subtable. Each column is asked as before, whatever values it has left."""
    if not (given := _given(table.features, equations)):
        return table
    kept = np.ones(len(table), np.bool_)
    for at, value in given.items():
        feature, (_, values, codes) = table.features[at], table.columns[at]
        kept &= np.array([feature.read(own) == value for own in values])[codes]
    if not kept.any():
        raise InputError(f"no row has {_text(table.features, given)}")
    if not table.weights[kept].any():
        raise InputError(f"no row with a weight has {_text(table.features, given)}")
    subtable = part_of(table, kept, table.names)
    subtable.reading = _noted(table, given)
    return subtable


def part_of(
    table: Table, rows: Selection, names: Collection[str], decision: Column | None = None
) -> Table:
    """Some rows and columns, perhaps with other decisions. Rows that all weigh 0 count alike."""
    kept = set(names)
    features, weights = [f for f in table.features if f.name in kept], table.weights[rows]
    part = Table(
        [_rows_of(column, rows) for column in table.columns if column.name in kept],
        decision or _rows_of(table.decision, rows),
        numeric=[feature.name for feature in features if feature.reads_numerals],
        categorical=[feature.name for feature in features if not feature.is_number],
        ordinal={feature.name: feature.levels for feature in features if feature.levels},
        conflicts=table.conflicts,
        weights=weights if weights.any() else None,
    )
    part.weight_unit *= table.weight_unit
    part.orders, part.class_order = table.orders, table.class_order
    part.prices = {name: price for name, price in table.prices.items() if name in kept}
    return part.prepared(table.preparations.among(kept))


def _rows_of(column: Column, kept: Selection) -> Column:
    if isinstance(kept, slice):
        return column
    used, codes = np.unique(column.codes[kept], return_inverse=True)
    values = tuple([column.values[code] for code in used.tolist()])
    return Column(column.name, values, codes.astype(column.codes.dtype))


def _given(features: Sequence[Feature], equations: Mapping[str, object]) -> dict[int, Value]:
    """The equations' values, by their features' positions."""
    if not hasattr(equations, "items"):
        raise InputError(f"equations map each feature's name to its value, not {equations!r:.60}")
    positions = {feature.name: at for at, feature in enumerate(features)}
    given = {}
    for name, written in equations.items():
        if (at := positions.get(str(name))) is None:
            raise unknown("feature", name, positions)
        value = features[at].admit(written)
        features[at].code(value)  # Refuses a value that the feature cannot have.
        given[at] = symbol(written) if value == OTHER else value
    return given


def _text(features: Sequence[Feature], given: Mapping[int, Value]) -> str:
    return ", ".join(f"{features[at].name} = {symbol(value)}" for at, value in given.items())


def _noted(problem: Problem, given: Mapping[int, Value]) -> dict[str, object]:
    reading: dict[str, Any] = with_note(problem.reading, f"given {_text(problem.features, given)}")
    by_name = {problem.features[at].name: symbol(value) for at, value in given.items()}
    return reading | {"given": reading.get("given", {}) | by_name}


def _rebuilt(
    system: RuleSystem,
    rules: Iterable[Rule],
    features: Sequence[Feature],
    samples: Mapping[tuple[Value, ...], int] | None,
) -> RuleSystem:
    other = RuleSystem(
        rules,
        features,
        default=system.default,
        # A fitted tree is a tree for the inputs that it came with.
        task=First.name if isinstance(system.task, LeavesOf) else system.task,
        subsets=[map(str, system.named(subset)) for subset in system.subsets],
        disallowed_outputs=system.disallowed_outputs,
        default_fills_gaps=system.default_fills_gaps,
        reading=system.reading,
    )
    other.arguments = tuple(
        (system if new == old else other).arguments[at]
        for at, (new, old) in enumerate(zip(other.features, system.features, strict=True))
    )
    if samples is None:
        return other
    rows = [dict(zip(system.positions, row, strict=True)) for row in samples]
    return other.weighted(rows, [weight * system.weight_unit for weight in samples.values()])
