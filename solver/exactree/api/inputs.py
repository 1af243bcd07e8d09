"""A rule system as a table, so that a tree's errors on it have a meaning."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactree_models.columns import Column
from exactree_models.domains import Date
from exactree_models.errors import InputError
from exactree_models.expansion import expand
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.values import Answer, written


def table_of_inputs(system: RuleSystem) -> Table:
    """A row for each distinct sample, or else for each input. Its decision is the task's answer."""
    features, weights = system.features, None
    if dates := [feature.name for feature in features if isinstance(feature, Date)]:
        raise InputError(f"{dates[0]} is a date, and trees with errors have no questions on dates")
    if system.samples:
        cells = (list(map(written, column)) for column in zip(*system.samples, strict=True))
        columns = [Column.of(f.name, values) for f, values in zip(features, cells, strict=True)]
        coded = ([f.code(x) for f, x in zip(features, row, strict=True)] for row in system.samples)
        decisions = _decisions([system.answers(tuple(codes)) for codes in coded])
        weights = [weight * system.weight_unit for weight in system.samples.values()]
    elif system.is_uniform:
        listing = expand(system)
        columns = [
            _spread(Column.of(feature.name, (*feature.levels, *feature.values)), codes)
            for feature, codes in zip(features, listing.codes.T, strict=True)
        ]
        decisions = _spread(_decisions(listing.choices), listing.labels)
    else:
        raise InputError(
            'rules over numbers or "any other value" have no rows to count;'
            " give sample rows with --samples FILE, or with weighted(rows) in Python"
        )
    table = Table(
        columns,
        decisions,
        numeric=[feature.name for feature in features if feature.reads_numerals],
        categorical=[feature.name for feature in features if not feature.is_number],
        ordinal={feature.name: feature.levels for feature in features if feature.levels},
        weights=weights,
        reading={"notes": [f"the rows are the rules' {'samples' if weights else 'inputs'}"]},
    )
    prices = {feature.name: feature.price for feature in features}
    return table.priced(prices).prepared(system.preparations)


def _decisions(choices: Sequence[tuple[Answer, ...]]) -> Column:
    if any(len(answers) > 1 for answers in choices):
        raise InputError("errors need one right answer for each input, and this task has several")
    answers = np.fromiter((answers[0] for answers in choices), object)
    return Column.of("answer", answers, as_text=False)


def _spread(column: Column, places: NDArray[np.integer]) -> Column:
    return column._replace(codes=column.codes[places])
