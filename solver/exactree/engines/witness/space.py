"""A listing as bitsets: which rows take each branch, and how each row replies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.plans import numbered_answers
from exactree.runtime.bitsets import pack, words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.pointers import Matrix, Vector
from exactree_models.listing import Codes, Listing

# A segment's columns: rows of one word that have one weight and belong to one group.
WORD, MASK, WEIGHT, CLOSES = range(4)
# What a segment closes: nothing, a label's rows, or the rows that are alone with their label.
NOTHING, ONE_LABEL, LONERS = range(3)
CELLS_AT_ONCE, QUESTIONS_AT_ONCE = 2**22, 2**14
# What telling equal questions apart takes for each, in Python's own objects.
BYTES_PER_QUESTION = 200
FEWEST_THRESHOLDS, MOST_BYTES = 256, 2**22


class RowSpace(NamedTuple):
    """Rows are sorted by label, and questions by falling number of branches.

    The literal for a question's branch is `literal_starts[branch] + question`, so that a loop over
    the questions runs along memory.
    """

    #: [literal, word]: the rows that take a branch. The last entry has all rows.
    members: Matrix
    #: [word, literal - questions]: the same for every branch but the first.
    members_by_word: Matrix
    #: [row, plane * mask words + word]: bit `plane` of a row's branch, for each question.
    replies: Matrix
    planes: int
    literal_starts: Vector
    arity: Vector
    segments: Matrix
    labels: Vector
    #: The answers that will do for a label, and the (first, past last) rows that reject an answer.
    choice_starts: Vector
    choices: Vector
    rejection_starts: Vector
    rejections: Matrix
    #: [count]: count * ln(count), scaled to a whole number.
    entropies: Vector
    #: Whether rows with different labels always conflict.
    strict: int


class Origins(NamedTuple):
    """The listing's index for each row and question of a space, and each question's feature."""

    rows: NDArray[np.intp]
    questions: NDArray[np.intp]
    features: NDArray[np.intp]


def threshold_count(listing: Listing) -> int:
    """The thresholds of the numbers that have several."""
    return sum(feature.intervals - 1 for feature in listing.features if feature.intervals > 2)


def is_large(listing: Listing) -> bool:
    """Whether it has many thresholds, and too many rows for each to get bitsets."""
    return threshold_count(listing) >= FEWEST_THRESHOLDS and bytes_needed(listing) > MOST_BYTES


def bytes_needed(listing: Listing) -> int:
    arities = listing.arities[_candidates(listing)]
    planes = int(arities.max(initial=2) - 1).bit_length()
    bitsets = 3 * int(arities.sum()) + planes * len(arities)
    return bitsets * 8 * words_for(len(listing)) + BYTES_PER_QUESTION * len(arities)


def build_space(
    listing: Listing, prices: Sequence[object], weights: NDArray[np.int64], deadline: Deadline
) -> tuple[RowSpace, Origins]:
    """Of questions that split the rows alike and have equal `prices`, only the first is kept."""
    is_loner = np.bincount(listing.labels)[listing.labels] == 1
    groups = np.where(is_loner, len(listing.choices), listing.labels)
    rows = np.lexsort((weights, groups))
    columns = np.ascontiguousarray(listing.codes[rows].T)
    questions = _distinct_questions(listing, columns, prices, deadline)
    features, arity = listing.features_asked[questions], listing.arities[questions]
    widths = [np.count_nonzero(arity > branch) for branch in range(arity.max(initial=2))]
    literal_starts = np.cumsum([0, *widths])
    planes = (len(widths) - 1).bit_length()
    members = np.empty((literal_starts[-1] + 1, words_for(len(rows))), np.int64)
    members[-1] = pack(np.ones(len(rows), np.bool_))
    replies = np.zeros((len(rows), planes, words_for(len(questions))), np.int64)
    for start, block in _reply_blocks(listing, columns, questions, deadline):
        for branch, width in enumerate(widths):
            if width > start:
                taken = pack(block[: width - start] == branch)
                members[literal_starts[branch] + start :][: len(taken)] = taken
        for plane in range(planes):
            bits = pack(np.ascontiguousarray((block & 1 << plane).astype(np.bool_).T))
            replies[:, plane, start // 64 :][:, : bits.shape[1]] = bits
    labels = listing.labels[rows].astype(np.int64)
    _, choice_starts, choices = numbered_answers(listing)
    counts = np.arange(len(rows) + 1)
    space = RowSpace(
        members,
        np.ascontiguousarray(members[len(questions) : -1].T),
        replies.reshape(len(rows), -1),
        planes,
        literal_starts,
        arity,
        _segments(groups[rows], weights[rows], len(listing.choices)),
        labels,
        choice_starts,
        choices,
        *_rejections(labels, choice_starts.tolist(), choices.tolist()),
        (1024 * counts * np.log(np.maximum(counts, 1))).astype(np.int64),
        int(not listing.has_free_choices),
    )
    return space, Origins(rows, questions, features)


def _candidates(listing: Listing) -> NDArray[np.intp]:
    """The questions, but for thresholds that have no row between them and the one before."""
    starts = listing.question_starts
    is_candidate = np.ones(starts[-1], np.bool_)
    for at, feature in enumerate(listing.features):
        if feature.intervals > 2:
            counts = np.bincount(listing.codes[:, at], minlength=feature.size)
            is_candidate[starts[at] + 1 : starts[at + 1]] = counts[1 : feature.intervals - 1]
    return np.flatnonzero(is_candidate)


def _reply_blocks(
    listing: Listing, columns: Codes, questions: NDArray[np.intp], deadline: Deadline
) -> Iterator[tuple[int, Codes]]:
    """(first position, [question, row] replies) for a multiple of 64 questions at a time."""
    step = 64 * max(1, min(CELLS_AT_ONCE // len(listing), QUESTIONS_AT_ONCE) // 64)
    starts = np.array(listing.question_starts)
    intervals = np.array([feature.intervals for feature in listing.features], columns.dtype)
    for start in range(0, len(questions), step):
        deadline.check()
        asked = questions[start : start + step]
        features = listing.features_asked[asked]
        block = columns[features]
        if len(numbers := np.flatnonzero(intervals[features])):
            codes, cuts = block[numbers], (asked - starts[features])[numbers].astype(block.dtype)
            is_missing = codes >= intervals[features[numbers], None]
            block[numbers] = np.add(codes > cuts[:, None], is_missing, dtype=np.uint8)
        yield start, block


def _distinct_questions(
    listing: Listing, columns: Codes, prices: Sequence[object], deadline: Deadline
) -> NDArray[np.intp]:
    kept: dict[object, int] = {}
    candidates = _candidates(listing)
    for start, block in _reply_blocks(listing, columns, candidates, deadline):
        unlike_first = np.packbits(block != block[:, :1], axis=1)
        splitting = np.flatnonzero(unlike_first.any(axis=1))
        asked = candidates[start + splitting]
        facts = np.array([splitting, asked, listing.features_asked[asked], listing.arities[asked]])
        for at, question, feature, arity in facts.T.tolist():
            split = unlike_first[at].tobytes() if arity == 2 else question
            kept.setdefault((split, prices[feature]), question)
    questions = np.array(list(kept.values()), np.intp)
    return questions[np.argsort(-listing.arities[questions], kind="stable")]


def _ends_run(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Where a run of equal values ends."""
    return np.concatenate([values[:-1] != values[1:], [True]])


def _segments(groups: NDArray[np.integer], weights: NDArray[np.int64], loners: int) -> Matrix:
    last_of_group = _ends_run(groups)
    is_last = last_of_group | _ends_run(weights)
    is_last[63::64] = True
    last = np.flatnonzero(is_last)
    first = np.append(0, last[:-1] + 1)
    masks = (-1 << first % 64) & ~(-2 << last % 64)
    closes = last_of_group[last] * np.where(groups[last] == loners, LONERS, ONE_LABEL)
    return np.column_stack([last // 64, masks, weights[last], closes])


def _rejections(labels: Vector, starts: list[int], choices: list[int]) -> tuple[Vector, Matrix]:
    """For each answer, the gaps between the runs of rows that accept it."""
    accepting: list[list[int]] = [[0] for _ in range(max(choices) + 1)]
    ends = (np.flatnonzero(_ends_run(labels)) + 1).tolist()
    for first, end in zip([0, *ends], ends, strict=False):
        for answer in choices[starts[labels[first]] : starts[labels[first] + 1]]:
            accepting[answer] += [first, end]
    gaps = [
        [
            gap
            for gap in zip(edges[::2], [*edges[1::2], len(labels)], strict=True)
            if gap[0] < gap[1]
        ]
        for edges in accepting
    ]
    flat = np.array([gap for answer in gaps for gap in answer], np.int64).reshape(-1, 2)
    return np.cumsum([0, *map(len, gaps)]), flat
