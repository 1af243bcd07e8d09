"""What a proof about trees has to show, in whole numbers. Nothing here looks at its steps."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.checker.problem_rows import ProblemRows
from exactree.runtime.bitsets import add, as_words, words_for
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, kernel
from exactree_models.bound_proofs import BoundClaim, Measure
from exactree_models.costs import Cost

# Every cap and cost is below this, so no sum of two overflows.
HUGE = 2**62


class Rows(NamedTuple):
    #: [row]: a bit for each answer that is right for it, and then for each branch that it takes.
    facts: Words
    #: The bits that stand for answers.
    answers: Words
    #: [row]: its answer, or -1 if several are right.
    forced: Integers
    weights: Integers


class Questions(NamedTuple):
    #: [question]: the fact of its first branch. The others follow, up to the next question's.
    starts: Integers
    prices: Integers
    #: [question]: its bit among the numbers that are paid for, if a path may ask its number again.
    bits: Integers
    #: Over all questions: the least that one can be charged, the most branches, and all the bits.
    least_price: int
    widest: int
    all_bits: int


class Measures(NamedTuple):
    """[measure]: how a tree is charged."""

    #: Whether the branches' costs add up. If not, the largest counts.
    adds: Integers
    leaf: Integers
    node: Integers
    #: For asking, and per unit of price. If the branches add up, this is per unit of weight.
    rate: Integers
    priced: Integers


class Statement(NamedTuple):
    """Every tree that is right on all the rows exceeds one of the `caps`."""

    rows: Rows
    questions: Questions
    measures: Measures
    caps: Integers


def statement_of(
    rows: ProblemRows, claim: BoundClaim, measures: Sequence[Measure], budget: Budget
) -> Statement | None:
    """A statement that implies the claim, or None if these measures can give none."""
    charges = [_charges(rows, measure) for measure in measures]
    if not charges or not all(charges) or not set().union(*measures) <= set(claim.caps):
        return None
    caps = [
        sum(factor * _most_units(rows, claim, cost) for cost, factor in measure.items())
        for measure in measures
    ]
    facts, questions = _facts(rows, [cost for measure in measures for cost in measure], budget)
    counts = np.diff(rows.answer_starts)
    forced = np.where(counts == 1, rows.answers[rows.answer_starts[:-1]], -1)
    answers = as_words((1 << int(questions.starts[0])) - 1, words_for(questions.starts[0]))
    return Statement(
        Rows(facts, answers, forced, rows.weights),
        questions,
        Measures(*np.array(charges, np.int64).T.copy()),
        # No step reaches HUGE, and a higher cap only asks for more.
        np.array([min(max(cap, -HUGE), HUGE) for cap in caps]),
    )


def _most_units(rows: ProblemRows, claim: BoundClaim, cost: Cost) -> int:
    """Every tree's cost is a whole number of units. This is the most that the claim allows."""
    units = claim.caps[cost] / (rows.price_unit if cost.is_priced else Fraction(1))
    units *= int(rows.weights.sum()) if cost.is_average else 1
    return ceil(units) - 1 if cost is claim.strict else floor(units)


def _charges(rows: ProblemRows, measure: Measure) -> list[int] | None:
    """A column of `Measures`. None for a measure that has no meaning, or that could overflow."""
    weight = int(rows.weights.sum())
    if len({cost.is_worst_case for cost in measure}) != 1 or min(measure.values()) < 0:
        return None
    if any(cost.counts_errors or (cost.is_average and not weight) for cost in measure):
        return None
    factor = dict.fromkeys(Cost, 0) | dict(measure)
    leaf, node = factor[Cost.LEAVES] + factor[Cost.NODES], factor[Cost.NODES]
    rate = factor[Cost.DEPTH] + factor[Cost.AVERAGE_DEPTH]
    priced = factor[Cost.COST] + factor[Cost.AVERAGE_COST]
    adds = not any(cost.is_worst_case for cost in measure)
    dearest = (rate + priced * max([1, *rows.prices])) * (weight if adds else 1)
    fits = (leaf + node) * len(rows.weights) + dearest < HUGE
    return [adds, leaf, node, rate, priced] if fits else None


def _facts(rows: ProblemRows, costs: Sequence[Cost], budget: Budget) -> tuple[Words, Questions]:
    """Each branch is a range of one column's codes."""
    is_priced, first = [cost.is_priced for cost in costs], int(rows.answers.max()) + 1
    bytes_per_fact = 200 + len(rows.weights) // 8
    ranges: list[tuple[int, int, int]] = []
    questions: list[tuple[int, int, int]] = []
    for column, (size, cuts, missing) in enumerate(rows.shapes):
        price = rows.prices[column] if any(is_priced) else 0
        # Once a number is paid for, its other thresholds are free: it might as well be read whole.
        if cuts is None or all(is_priced):
            questions.append((len(ranges), price, 0))
            ranges += [(column, code, code) for code in range(size)]
            continue
        budget.hold((len(ranges) + 3 * cuts) * bytes_per_fact)
        for cut in range(cuts):
            questions.append((len(ranges), price, 1 << column % 63 if price and cuts > 1 else 0))
            ranges += [(column, 0, cut), (column, cut + 1, size - 1 - missing)]
            ranges += [(column, size - 1, size - 1)] * missing
    budget.hold((first + len(ranges)) * bytes_per_fact)
    facts = np.zeros((len(rows.weights), words_for(first + len(ranges))), np.int64)
    branches = np.array(ranges, np.int64).reshape(-1, 3)
    _fill_facts(rows.answer_starts, rows.answers, rows.codes, branches, first, facts)
    starts, prices, bits = np.array([*questions, (len(ranges), 0, 0)], np.int64).T.copy()
    return facts, Questions(
        starts=first + starts,
        prices=prices,
        bits=bits,
        least_price=min((0 if bit else price for _, price, bit in questions), default=0),
        widest=int(np.diff(starts).max(initial=2)),
        all_bits=int(np.bitwise_or.reduce(bits)),
    )


@kernel()
def _fill_facts(
    starts: Integers,
    answers: Integers,
    codes: NDArray[np.int32],
    branches: Integers,
    first: int,
    facts: Words,
) -> None:
    for row in range(len(facts)):
        for answer in answers[starts[row] : starts[row + 1]]:
            add(facts[row], answer)
        for at in range(len(branches)):
            code, fact = codes[row, branches[at, 0]], first + at
            takes = (branches[at, 1] <= code) & (code <= branches[at, 2])
            facts[row, fact >> 6] |= takes << (fact & 63)
