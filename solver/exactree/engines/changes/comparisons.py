"""The inputs on which two sources are compared: all combinations of values, or a table's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from exactree.engines.changes.cubes import MOST_MASK_BITS
from exactree.engines.changes.search import Case, ChangeSearch
from exactree.runtime.deadline import Deadline
from exactree_models import limits
from exactree_models.alignment import JointInputs, aligned, joint_feature
from exactree_models.columns import Column, distinct_rows
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.listing import Rows, list_table
from exactree_models.outcomes import ChangedRegion, Outcome, Source, Spelling
from exactree_models.rule_index import Box
from exactree_models.table import Table
from exactree_models.values import OTHER


class Comparison(Protocol):
    #: What the regions' boxes refer to.
    space: JointInputs
    notes: list[str]
    #: Whether `regions` goes on to the last of them.
    lists_all: bool

    def regions(self) -> Iterator[ChangedRegion]:
        """Disjoint boxes that hold just the changed inputs."""

    def count(self) -> int:
        """How many inputs have changed. The space must be finite."""


def comparison_of(
    sources: Sequence[Source], spellings: Sequence[Spelling], deadline: Deadline, most: int
) -> Comparison:
    """It need not give more than `most` regions."""
    tables = [source for source in sources if isinstance(source, Table)]
    if len(tables) == 2:
        return _TwoTables(tables, spellings, most)
    if tables:
        return _OneTable(sources, spellings, deadline, most)
    return _AllInputs(sources, spellings, deadline)


class _AllInputs:
    lists_all = True

    def __init__(
        self, sources: Sequence[Source], spellings: Sequence[Spelling], deadline: Deadline
    ) -> None:
        self.space, self.notes = aligned(sources)
        self._search = ChangeSearch(sources, spellings, self.space, deadline)

    def regions(self) -> Iterator[ChangedRegion]:
        return self._search.regions(self._search.starts(self.space.whole))

    def count(self) -> int:
        return sum(map(self._search.count, self._search.starts(self.space.whole)))


class _Listed:
    """A table's distinct rows."""

    def __init__(self, table: Table, spelling: Spelling) -> None:
        listing = list_table(table)
        assert listing.origin
        first = listing.origin.first_rows
        self.columns = {c.name: c._replace(codes=c.codes[first]) for c in table.columns}
        self.numbers = {feature.name for feature in table.features if feature.reads_numerals}
        self.labels = listing.labels
        self.outcomes = list(map(spelling.outcome, listing.choices))


class _ShownRows:
    """Some rows as boxes. A column's feature has just their values, and OTHER for any more."""

    def __init__(
        self, columns: Sequence[Column], unbounded: set[str], changed: Rows, most: int
    ) -> None:
        rows = changed[:most]
        # A row has a mask for each column, with a bit for each value there.
        while len(rows) * sum(len(np.unique(c.codes[rows])) for c in columns) > MOST_MASK_BITS:
            rows = rows[: len(rows) // 2]
        self.are_all = len(rows) == len(changed)
        self.features: list[Feature] = []
        codes = np.empty((len(rows), len(columns)), np.intp)
        for at, (name, values, all_codes) in enumerate(columns):
            used, codes[:, at] = np.unique(all_codes[rows], return_inverse=True)
            more = [OTHER] * (name in unbounded or len(used) < len(values))
            self.features.append(Feature(name, (*(values[code] for code in used), *more)))
        self.boxes = ({at: 1 << code for at, code in enumerate(row)} for row in codes.tolist())


class _OneTable:
    """Each row is a box, as the other side may have features that the table lacks."""

    def __init__(
        self,
        sources: Sequence[Source],
        spellings: Sequence[Spelling],
        deadline: Deadline,
        most: int,
    ) -> None:
        side, table = next((at, s) for at, s in enumerate(sources) if isinstance(s, Table))
        self._side, self._listed = side, _Listed(table, spellings[side])
        self._joint, self.notes = aligned(sources)
        self._search = ChangeSearch(sources, spellings, self._joint, deadline)
        self._no_answer = spellings[side].outcome([None])
        columns, features = self._listed.columns, self._joint.features
        self._shared = [at for at, feature in enumerate(features) if feature.name in columns]
        self._lacking = [at for at, feature in enumerate(features) if feature.name not in columns]
        # Rows that the other side cannot tell apart are compared once.
        labels = self._listed.labels
        codes, is_refused = dict[int, Rows](), np.zeros(len(labels), np.bool_)
        for at in self._shared:
            own = self._codes(at, columns[features[at].name])
            codes[at] = own.clip(0)
            is_refused |= own < 0
        told_apart = self._search.told_apart(codes, len(labels))
        firsts, self._kind_of = distinct_rows([labels, is_refused, *told_apart], len(labels))
        self._kinds = np.column_stack([c[firsts] for c in (labels, is_refused, *codes.values())])
        differs = [any(self._search.regions(self._starts(kind))) for kind in range(len(firsts))]
        self._changed = np.flatnonzero(np.array(differs)[self._kind_of])
        unbounded = self._listed.numbers | {
            f.name
            for f in features
            if f.name in columns and (f.reads_numerals or f.size > len(columns[f.name].values))
        }
        self._shown = _ShownRows(list(columns.values()), unbounded, self._changed, most)
        self.lists_all = self._shown.are_all
        self.space = self._joint.after(self._shown.features, self._lacking)

    def _codes(self, at: int, column: Column) -> NDArray[np.intp]:
        """-1 is a value that the other side refuses."""
        codes = np.full(len(column.values), -1)
        for index, value in enumerate(column.values):
            with suppress(InputError):
                code = self._joint.features[at].code(value)
                codes[index] = code if self._joint.whole[at] >> code & 1 else -1
        return np.asarray(codes[column.codes], np.intp)

    def _starts(self, kind: int) -> Iterator[Case]:
        label, is_refused, *codes = self._kinds[kind].tolist()
        known = {self._side: self._listed.outcomes[label]}
        if is_refused:
            known[1 - self._side] = self._no_answer
        row = {at: 1 << code for at, code in zip(self._shared, codes, strict=True)}
        return self._search.starts(self._joint.whole | row, known)

    def regions(self) -> Iterator[ChangedRegion]:
        for row, values in zip(self._changed, self._shown.boxes, strict=False):
            for box, old, new in self._search.regions(self._starts(self._kind_of[row])):
                rest = dict(enumerate([box[at] for at in self._lacking], len(values)))
                yield ChangedRegion(values | rest, old, new)

    def count(self) -> int:
        if not self._lacking:
            return len(self._changed)
        total = 0
        for kind, rows in Counter(self._kind_of[self._changed].tolist()).items():
            for case in self._starts(kind):
                row: Box = {at: case.remnant.box[at] for at in self._shared}
                total += rows * self._search.count(case) // self._joint.volume(row)
        return total


class _TwoTables:
    """An input is a row of each, where they agree in the columns that they share."""

    def __init__(self, tables: Sequence[Table], spellings: Sequence[Spelling], most: int) -> None:
        old, new = map(_Listed, tables, spellings)
        shared, unbounded = [], old.numbers | new.numbers
        for name in filter(new.columns.__contains__, old.columns):
            both = old.columns[name], new.columns[name]
            joint = joint_feature([Feature(name, tuple(column.values)) for column in both])
            recoded = (np.array(list(map(joint.code, c.values)))[c.codes] for c in both)
            shared.append(np.concatenate(list(recoded)))
            if joint.size > len(both[0].values):
                unbounded.add(name)
        _, kinds = distinct_rows(shared, len(old.labels) + len(new.labels))
        these, those = _matches(kinds[: len(old.labels)], kinds[len(old.labels) :])
        self.notes = [
            f"rows that only {name} lists, which are no change: {alone:,}"
            for name, table, rows in (("the old", old, these), ("the new", new, those))
            if (alone := len(table.labels) - len(np.unique(rows)))
        ]
        firsts, self._pair_of = distinct_rows([old.labels[these], new.labels[those]], len(these))
        pairs = zip(old.labels[these[firsts]], new.labels[those[firsts]], strict=True)
        self._outcomes = [(old.outcomes[this], new.outcomes[that]) for this, that in pairs]
        differs = np.array([Outcome.differs_from(*pair) for pair in self._outcomes], np.bool_)
        self._changed = np.flatnonzero(differs[self._pair_of])
        columns = [column._replace(codes=column.codes[these]) for column in old.columns.values()]
        added = (column for column in new.columns.values() if column.name not in old.columns)
        columns += [column._replace(codes=column.codes[those]) for column in added]
        self._shown = _ShownRows(columns, unbounded, self._changed, most)
        self.lists_all = self._shown.are_all
        self.space = JointInputs([]).after(self._shown.features, [])

    def regions(self) -> Iterator[ChangedRegion]:
        for row, box in zip(self._changed, self._shown.boxes, strict=False):
            yield ChangedRegion(box, *self._outcomes[self._pair_of[row]])

    def count(self) -> int:
        return len(self._changed)


def _matches(these: Rows, those: Rows) -> tuple[Rows, Rows]:
    """The places of all the pairs that are equal."""
    order = np.argsort(those)
    starts, stops = (np.searchsorted(those[order], these, side) for side in ("left", "right"))
    counts = stops - starts
    advice = "the tables share too few columns"
    limits.require_at_most(int(counts.sum()), limits.MAX_ROWS, "pairs of rows", advice)
    places = np.arange(counts.sum()) + np.repeat(stops - np.cumsum(counts), counts)
    return np.repeat(np.arange(len(these)), counts), order[places]
