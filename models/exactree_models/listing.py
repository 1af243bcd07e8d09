"""A problem with its distinct inputs listed: what the table engines work on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models import limits
from exactree_models.amounts import in_common_unit
from exactree_models.costs import Cost
from exactree_models.errors import InputError
from exactree_models.features import Feature, Question, Test, questions_of
from exactree_models.many_valued import union
from exactree_models.packed import branch_counts, question_counts
from exactree_models.table import Conflicts, Table
from exactree_models.tree import Fork, Leaf, Tree, grown
from exactree_models.values import Answer, AnswerNumbers, Exact, answer_key, answer_text

Rows: TypeAlias = NDArray[np.intp]
#: Codes take 16 bits, or 32 in a table that has a number with more values than those hold.
Codes: TypeAlias = NDArray[np.unsignedinteger]
# The (question's index, branch) pairs that lead from the root to a node.
Path: TypeAlias = tuple[tuple[int, int], ...]
# Two sums of costs must still add up within 64 bits.
MOST_ERROR_UNITS = 2**60


class ClassCounts(NamedTuple):
    """A table's rows, counted by the listed row that they equal and by their own decision.

    The arrays have an entry for each such pair that occurs, ordered by listed row and then by
    class. So a listed row has several entries only where equal rows have different decisions.
    """

    #: The table's decisions.
    classes: Sequence[Answer]
    listed_row: Rows
    #: An index into `classes`.
    decision: NDArray[np.intp]
    #: How many of the table's rows the entry stands for, and their weight together.
    rows: NDArray[np.intp]
    weight: NDArray[np.int64]


class Origin(NamedTuple):
    """The table behind a listing."""

    table: Table
    #: For each listed row, the first of the table's rows that equal it.
    first_rows: Rows


@dataclass(frozen=True, eq=False)
class Listing:
    """Each distinct input as a row of codes, with its answers and its weight."""

    features: tuple[Feature, ...]
    #: rows × features. No two rows are equal.
    codes: Codes
    #: For each row, an index into `choices`.
    labels: NDArray[np.int32]
    #: For each label, the answers that will do: nearly always just one. No two are the same.
    choices: tuple[tuple[Answer, ...], ...]
    #: Whole numbers, or None where the inputs have no natural weights.
    weights: NDArray[np.int64] | None
    #: None for the inputs of a rule system, where a row's label is all there is to its class.
    origin: Origin | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return questions_of(self.features)

    @cached_property
    def question_starts(self) -> list[int]:
        """Each feature's first index in `questions`, which is slow to build; then the count."""
        return list(accumulate(question_counts(self.features).tolist(), initial=0))

    @cached_property
    def features_asked(self) -> NDArray[np.intp]:
        """For each question, the index of its feature."""
        return np.arange(len(self.features)).repeat(question_counts(self.features))

    @cached_property
    def arities(self) -> NDArray[np.int64]:
        """For each question, how many branches it has."""
        return branch_counts(self.features)[self.features_asked]

    @cached_property
    def class_counts(self) -> ClassCounts:
        """The decisions as the table has them, before `labels` settled its conflicts."""
        assert self.origin, "only a table has rows to count"
        table, first_rows = self.origin
        groups = table.groups
        listed_as = np.full(len(groups.first_rows), -1)
        listed_as[groups.of_row[first_rows]] = np.arange(len(self))
        listed_rows = listed_as[groups.of_row]
        kept, classes = listed_rows >= 0, table.decision.values
        pairs = listed_rows[kept] * len(classes) + table.decision.codes[kept]
        distinct, entries, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        weights = np.zeros(len(distinct), np.int64)
        np.add.at(weights, entries, table.weights[kept])
        listed_row, decision = np.divmod(distinct, len(classes))
        return ClassCounts(classes, listed_row, decision, counts, weights)

    def error_units(self, cost: Cost, leaf_price: Exact) -> tuple[int, int, Fraction]:
        """In a cost of errors: what a weight of 1 and a leaf add, and the unit of both."""
        assert self.origin, "only a table has errors"
        table, price = self.origin.table, leaf_price * (cost is Cost.PENALIZED_ERRORS)
        (error, leaf), unit = in_common_unit([table.weight_unit, Fraction(price)])
        most = error * int(table.weights.sum()) + leaf * len(self)
        advice = "round the leaf price or the weights"
        limits.require_at_most(most, MOST_ERROR_UNITS, "units of cost", advice)
        return error, leaf, unit

    @property
    def has_free_choices(self) -> bool:
        return any(len(answers) > 1 for answers in self.choices)

    def tests(self, question: int) -> tuple[Test, ...]:
        feature, cut = self.questions[question]
        return self.features[feature].tests(cut)

    def replies(self, question: int, rows: Rows | slice = slice(None)) -> Codes:
        """For each row, its branch of a question: an index into `tests(question)`."""
        asked = self.questions[question]
        return self.replies_of(asked, self.codes[rows, asked.feature])

    def replies_of(self, question: Question, codes: Codes) -> Codes:
        if question.cut is None:
            return codes
        missing = codes >= self.features[question.feature].intervals
        return (codes > question.cut).astype(np.uint16) + missing

    def common_answers(self, rows: Rows) -> tuple[Answer, ...]:
        """The answers that will do for all these rows. They can share a leaf if there is one."""
        first, *others = (self.choices[label] for label in set(self.labels[rows].tolist()))
        for other in others:
            keys = set(map(answer_key, other))
            if not (first := tuple(answer for answer in first if answer_key(answer) in keys)):
                break
        return first

    def subset(self, rows: Rows) -> "Listing":
        """These rows, in this order. None may occur twice."""
        codes, labels = self.codes[rows], self.labels[rows]
        weights = None if self.weights is None else self.weights[rows]
        origin = self.origin and Origin(self.origin.table, self.origin.first_rows[rows])
        return Listing(self.features, codes, labels, self.choices, weights, origin)

    def grow(self, choose: Callable[[Rows, Path], int]) -> Tree:
        """The tree that asks `choose(rows, path)` wherever the rows share no answer.

        A question that all the rows answer alike joins the path but makes no node.
        """

        def expand(visit: tuple[Rows, Path]) -> Leaf | Fork[tuple[Rows, Path]]:
            rows, path = visit
            if answers := self.common_answers(rows):
                return Leaf(answers[0])
            question = choose(rows, path)
            replies, tests = self.replies(question, rows), self.tests(question)
            branches = [
                (tests[branch], (rows[replies == branch], (*path, (question, branch))))
                for branch in np.unique(replies).tolist()
            ]
            return Fork(self.features[self.questions[question].feature].name, branches)

        root: tuple[Rows, Path] = np.arange(len(self)), ()
        return grown(self.features, root, expand)


def list_table(table: Table) -> Listing:
    """A table's distinct rows, sorted so that neighbours are alike, with its conflicts settled."""
    for feature in table.features:
        what, advice = f"values in {feature.name}", "group them, or leave the column out"
        limits.require_at_most(len(feature.values), limits.MAX_VALUES, what, advice)
    is_wide = any(feature.size > limits.MAX_VALUES for feature in table.features)
    first, group, _ = table.groups
    columns = [table.feature_codes(index) for index in range(len(table.columns))]
    stacked: Codes = np.array(columns, np.uint32) if is_wide else np.array(columns, np.uint16)
    codes = stacked.reshape(-1, len(table)).T[first]
    weights = np.zeros(len(first), np.int64)
    np.add.at(weights, group, table.weights)
    own = table.choices
    # Labels must differ in their answers, and 2 and {2}, or {1, 2} and {2, 1}, do not.
    choices = AnswerNumbers[tuple[Answer, ...]]()
    labels = np.array(list(map(choices.of, own)), np.int32)[table.decision.codes[first]]
    for at, tally in _conflicts(table).items():
        if table.conflicts is Conflicts.ANY:
            answers = union([own[code] for code in tally])
        else:
            answers = settle(table, tally, rows=lambda at=at: np.flatnonzero(group == at))
        labels[at] = choices.of(answers)
    origin = Origin(table, first)
    return Listing(table.features, codes, labels, tuple(choices.answers), weights, origin)


def _conflicts(table: Table) -> dict[int, dict[int, int]]:
    """For each group of equal rows with several decisions, the weight of each decision."""
    rows = np.flatnonzero(table.groups.conflicting)
    columns = (table.groups.of_row, table.decision.codes, table.weights)
    tallies: dict[int, dict[int, int]] = {}
    for at, decision, weight in zip(*(column[rows].tolist() for column in columns), strict=True):
        tally = tallies.setdefault(at, {})
        tally[decision] = tally.get(decision, 0) + weight
    return tallies


def settle(
    table: Table, tally: dict[int, int], rows: Callable[..., Iterable[int]]
) -> tuple[Answer, ...]:
    """The one answer of equal `rows`, from the weight of each decision among them."""
    decisions = tuple(table.decision.values[code] for code in sorted(tally))
    if table.conflicts is Conflicts.ERROR:
        numbers = ", ".join([str(row + 1) for row in rows()][:6])
        raise InputError(
            f"rows {numbers} are equal but have the decisions {answer_text(decisions)}"
        )
    if table.conflicts is Conflicts.MAJORITY:
        return (table.decision.values[max(sorted(tally), key=tally.__getitem__)],)
    return (decisions,)
