"""Kernels about one node: its rows, its conflicts, and the order in which to try its questions."""

import numpy as np
from numba import int64

from exactree.engines.plans import BRANCH, LABEL, PARENT
from exactree.engines.witness.proof_log import cite_conflict
from exactree.engines.witness.space import CLOSES, LONERS, MASK, WEIGHT, WORD, RowSpace
from exactree.engines.witness.state import (
    COUNT,
    EFFORT,
    HAS_ALL_ROWS,
    IMPOSSIBLE,
    LEAF,
    NONE,
    PLANNED,
    SPENT,
    TOO_DEEP,
    WIDTH,
    At,
    KernelPrices,
)
from exactree.runtime.bitsets import (
    add,
    copy,
    fill,
    first_in_both,
    has,
    lowest_bit,
    popcount,
    remove,
    without_lowest,
)
from exactree.runtime.kernels import helper, is_set
from exactree.runtime.pointers import Vector

# How many conflicting rows are compared to find a close one.
RIVALS = 8


@helper(inline=True)
def agreement(space: RowSpace, first: int, second: int, word: int, words: int) -> int:
    """One word of the mask of the questions that two rows answer alike."""
    one, other, at = space.replies[np.uint64(first)], space.replies[np.uint64(second)], word
    differing = one[np.uint64(at)] ^ other[np.uint64(at)]
    while at + words < len(one):
        at += words
        differing |= one[np.uint64(at)] ^ other[np.uint64(at)]
    return int(~differing)


@helper(inline=True)
def literal_of(space: RowSpace, row: int, question: int, words: int) -> int:
    replies, at = space.replies[np.uint64(row)], question >> 6
    branch = plane = 0
    while at < len(replies):
        branch |= (replies[np.uint64(at)] >> (question & 63) & 1) << plane
        at, plane = at + words, plane + 1
    return int(space.literal_starts[np.uint64(branch)] + question)


@helper(inline=True)
def affordable(prices: KernelPrices, budget: int) -> int:
    """The row of `within` that has the questions whose step is at most the budget."""
    rank = 0
    while rank < len(prices.distinct_steps) and prices.distinct_steps[rank] <= budget:
        rank += 1
    return rank


@helper(inline=True)
def is_halted(at: At) -> bool:
    """Polled for each question too: one node of a wide table can try them for seconds."""
    return bool(is_set(at[0].shared.deadline) | is_set(at[0].shared.halt))


@helper(inline=True)
def must_stop(at: At, level: int) -> bool:
    """Spends a unit of effort."""
    search = at[0]
    search.control[SPENT] += 1
    if level + 2 >= len(search.frames.rows):
        search.control[TOO_DEEP] = 1
        return True
    return bool(search.control[SPENT] > search.control[EFFORT] or is_halted(at))


@helper()
def descend(at: At, level: int, question: int, literal: int) -> bool:
    """Makes the next level a branch of this one. False if no row takes it."""
    frames = at[0].frames
    rows, below, members = frames.rows[level], frames.rows[level + 1], at[0].space.members[literal]
    taken = 0
    for word in range(len(rows)):
        below[word] = rows[word] & members[word]
        taken |= below[word]
    copy(frames.asked[level], frames.asked[level + 1])
    add(frames.asked[level + 1], question)
    frames.literals[level + 1] = literal
    frames.inside_tiers[level + 1] = 0
    return taken != 0


@helper(inline=True)
def clear_witness(at: At, level: int) -> None:
    """The empty set of rows has no anchor, and holds every question."""
    at[0].frames.anchors[level] = NONE
    fill(at[0].frames.held[level], -1)
    if at[0].log.is_on:
        at[0].log.cited[level, COUNT] = at[0].log.cited[level, HAS_ALL_ROWS] = 0


@helper(inline=True)
def add_to_witness(at: At, level: int, anchor: int, held: Vector) -> None:
    """A union holds the questions that both parts hold, and that their anchors answer alike."""
    frames = at[0].frames
    own = frames.held[level]
    if frames.anchors[level] == NONE:
        frames.anchors[level] = anchor
    for word in range(len(own)):
        own[word] &= held[word] & agreement(
            at[0].space, frames.anchors[level], anchor, word, len(own)
        )


@helper()
def conflict(at: At, level: int, literal: int, row: int, rivals: int) -> int:
    """An answer that will do for a node's rows within a literal, of which `row` is one, or NONE.

    After NONE, `clash` is held by `row` and a few rows with which it shares no answer. Each is the
    one of `rivals` candidates that agrees with `row` on most of `care`.
    """
    space, rows = at[0].space, at[0].frames.rows[level]
    clash, care = at[0].tally.clash, at[0].tally.care
    members, words, label = space.members[literal], len(clash), space.labels[row]
    fill(clash, -1)
    for choice in range(space.choice_starts[label], space.choice_starts[label + 1]):
        answer, closest, most, left = space.choices[choice], NONE, -1, rivals
        for gap in range(space.rejection_starts[answer], space.rejection_starts[answer + 1]):
            start, end = space.rejections[gap, 0], space.rejections[gap, 1]
            place, mask = start >> 6, -1 << (start & 63)
            while 64 * place < end and left > 0:
                found = rows[np.uint64(place)] & members[np.uint64(place)] & mask
                if end - 64 * place < 64:
                    found &= ~(-1 << (end & 63))
                while found and left > 0:
                    other, alike, word = 64 * place + lowest_bit(found), 0, 0
                    while word < words:
                        alike += popcount(
                            agreement(space, row, other, word, words) & care[np.uint64(word)]
                        )
                        word += 1
                    if alike > most:
                        closest, most = other, alike
                    found, left = without_lowest(found), left - 1
                place, mask = place + 1, -1
        if closest == NONE:
            return int(answer)
        if at[0].log.is_on:
            at[0].log.rivals[choice - space.choice_starts[label]] = closest
        for word in range(words):
            clash[word] &= agreement(space, row, closest, word, words)
    return NONE


@helper(inline=True)
def common_answer(at: At, level: int) -> int:
    rows = at[0].frames.rows[level]
    return conflict(at, level, len(at[0].space.members) - 1, first_in_both(rows, rows), int64(1))


@helper()
def one_question(at: At, level: int, budget: int) -> int:
    """LEAF, a question within the budget that leaves only leaves, or NONE with a witness.

    A conflict within one branch of a candidate strikes every question that leaves it whole.
    """
    space, frames, clash, care = at[0].space, at[0].frames, at[0].tally.clash, at[0].tally.care
    rows, candidates, held = frames.rows[level], frames.open[level], frames.held[level]
    wanted = frames.open[max(0, level - 1)]
    anchor = frames.anchors[max(0, level - 1)]
    if anchor == NONE or not has(rows, anchor):
        anchor = first_in_both(rows, rows)
    copy(wanted, care)
    clear_witness(at, level)
    rivals = int64(RIVALS)
    if conflict(at, level, len(space.members) - 1, anchor, rivals) != NONE:
        frames.anchors[level] = anchor
        return LEAF
    copy(at[0].prices.within[affordable(at[0].prices, budget)], candidates)
    row = anchor
    while True:
        add_to_witness(at, level, row, clash)
        cite_conflict(at, level, row)
        for word in range(len(care)):
            # A question that the conflicting rows answer alike sends them all to one leaf.
            candidates[word] &= ~clash[word]
            care[word] = wanted[word] & held[word] | candidates[word]
        question = first_in_both(candidates, candidates)
        if question == NONE:
            return NONE
        row, own = anchor, literal_of(space, anchor, question, len(care))
        if conflict(at, level, own, row, rivals) == NONE:
            continue
        for branch in range(space.arity[question]):
            literal = space.literal_starts[branch] + question
            row = NONE if literal == own else first_in_both(rows, space.members[literal])
            if row != NONE and conflict(at, level, literal, row, rivals) == NONE:
                break
        else:
            return question


@helper(inline=True)
def _complete(space: RowSpace, counts: Vector, total: int) -> None:
    """Fills in each first branch, which has what the others leave of the total."""
    for question in range(len(space.arity)):
        counts[question] = total
    for branch in range(1, len(space.literal_starts) - 1):
        others = counts[space.literal_starts[branch] : space.literal_starts[branch + 1]]
        for question in range(len(others)):
            counts[question] -= others[question]
    counts[len(counts) - 1] = total


@helper()
def count_rows(at: At, level: int, by_entropy: bool) -> None:
    """Fills the tally for every literal, and in its last place for the node itself."""
    space, rows, tally = at[0].space, at[0].frames.rows[level], at[0].tally
    counts, sizes, terms = tally.counts, tally.sizes, tally.terms
    labels, weights = tally.labels, tally.weights
    for literal in range(len(counts)):
        counts[literal] = sizes[literal] = terms[literal] = labels[literal] = weights[literal] = 0
    later_counts, later_weights = counts[len(space.arity) :], weights[len(space.arity) :]
    count = weight = 0
    for segment in range(len(space.segments)):
        word = space.segments[segment, WORD]
        present, members = rows[word] & space.segments[segment, MASK], space.members_by_word[word]
        if present:
            count += popcount(present)
            for literal in range(len(members)):
                later_counts[literal] += popcount(present & members[literal])
            # Each row's first unit of weight comes with its count.
            extra = space.segments[segment, WEIGHT] - 1
            if extra:
                weight += extra * popcount(present)
                for literal in range(len(members)):
                    later_weights[literal] += extra * popcount(present & members[literal])
        if count and space.segments[segment, CLOSES]:
            _complete(space, counts, count)
            loners = space.segments[segment, CLOSES] == LONERS
            if by_entropy and not loners:
                for literal in range(len(counts)):
                    terms[literal] += space.entropies[np.uint64(counts[literal])]
            for literal in range(len(counts)):
                here = counts[literal]
                sizes[literal] += here
                terms[literal] += 0 if by_entropy else here if loners else here * here
                labels[literal] += here if loners else min(here, 1)
                counts[literal] = 0
            count = 0
    if at[0].prices.weighted:
        _complete(space, weights, weight)
        for literal in range(len(counts)):
            weights[literal] += sizes[literal]


@helper()
def rank_questions(at: At, level: int, worst_case: bool) -> None:
    """Scores the questions, and closes those that do not split the node.

    A branch is as hard as it has pairs of rows with different labels: to a high power where only
    the worst branch counts, and to a low one where costs add up. That makes for short proofs.
    A narrowed search for small trees goes by entropy instead, which finds better ones.
    """
    by_entropy = at[0].control[WIDTH] > 0 and not worst_case
    count_rows(at, level, by_entropy)
    space, frames = at[0].space, at[0].frames
    sizes, terms = at[0].tally.sizes, at[0].tally.terms
    hardness, scores, candidates = frames.hardness[level], frames.scores[level], frames.open[level]
    for literal in range(len(sizes)):
        size = np.float32(sizes[literal])
        pairs = np.float32(sizes[literal] * sizes[literal] - terms[literal])
        weighed = pairs * np.sqrt(pairs) if worst_case else pairs / np.sqrt(size + np.float32(1))
        hardness[literal] = weighed + size * np.float32(0.001)
    if by_entropy:
        for literal in range(len(sizes)):
            entropy = space.entropies[np.uint64(sizes[literal])] - terms[literal]
            hardness[literal] = entropy + min(sizes[literal], 1)
    copy(hardness, scores)
    for branch in range(1, len(space.literal_starts) - 1):
        others = hardness[space.literal_starts[branch] : space.literal_starts[branch + 1]]
        for question in range(len(others)):
            scores[question] += others[question]
    row, size = first_in_both(frames.rows[level], frames.rows[level]), sizes[len(sizes) - 1]
    for word in range(len(candidates)):
        left = candidates[word]
        while left:
            # A question that sends every row one way can be left out of any tree, at no cost.
            if sizes[literal_of(space, row, 64 * word + lowest_bit(left), len(candidates))] == size:
                candidates[word] ^= left & -left
            left = without_lowest(left)


@helper(inline=True)
def questions_to_try(at: At, level: int) -> int:
    """More than there are, unless the search is narrowed. Then a smaller node may try more."""
    width = at[0].control[WIDTH]
    return 1 + int(width / np.sqrt(at[0].frames.sizes[level])) if width else IMPOSSIBLE


@helper(inline=True)
def _busy_mark(at: At, level: int, question: int) -> int:
    return int(
        at[0].frames.hashes[level]
        ^ np.int64(np.uint64(0x2545F4914F6CDD1D) * np.uint64(question + 1))
    )


@helper()
def take_question(at: At, level: int, share: bool) -> int:
    """Closes and returns the best open question that splits the witness so far, or NONE.

    With `share`, one that another thread is trying waits until the others are done.
    """
    frames, busy = at[0].frames, at[0].shared.busy
    candidates, held, scores = frames.open[level], frames.held[level], frames.scores[level]
    share &= at[0].shared.threads > 1
    best, least = NONE, np.float32(np.inf)
    for word in range(len(candidates)):
        # A question that the witness holds leaves all of it to one branch, and so gains nothing.
        left = candidates[word] if frames.anchors[level] == NONE else candidates[word] & ~held[word]
        while left:
            question = 64 * word + lowest_bit(left)
            score = scores[np.uint64(question)]
            if share and score < least:
                mark = _busy_mark(at, level, question)
                if busy[mark >> 20 & (len(busy) - 1)] == mark:
                    score = (score + np.float32(1)) * np.float32(1e9)
            if score < least or best == NONE:
                best, least = question, score
            left = without_lowest(left)
    if best != NONE:
        remove(candidates, best)
        if share:
            mark = _busy_mark(at, level, best)
            busy[mark >> 20 & (len(busy) - 1)] = mark
    return best


@helper(inline=True)
def release_question(at: At, level: int, question: int) -> None:
    if at[0].shared.threads > 1:
        busy, mark = at[0].shared.busy, _busy_mark(at, level, question)
        if busy[mark >> 20 & (len(busy) - 1)] == mark:
            busy[mark >> 20 & (len(busy) - 1)] = 0


@helper()
def write_node(at: At, level: int, question: int) -> int:
    """Adds a node to the plan. Descends to the next one and returns its level, or NONE."""
    space, frames, plan, entry = at[0].space, at[0].frames, at[0].plan, at[0].control[PLANNED]
    at[0].control[PLANNED] += 1
    plan[entry, PARENT] = frames.entries[level - 1] if level > 0 else NONE
    plan[entry, BRANCH] = frames.branches[level - 1] - 1 if level > 0 else 0
    plan[entry, LABEL] = ~common_answer(at, level) if question == LEAF else question
    frames.chosen[level], frames.entries[level], frames.branches[level] = question, entry, 0
    while level >= 0:
        question, branch = frames.chosen[level], frames.branches[level]
        frames.branches[level] += 1
        if question == LEAF or branch == space.arity[question]:
            level -= 1
        elif descend(at, level, question, space.literal_starts[branch] + question):
            return level + 1
    return NONE


@helper(inline=True)
def budget_at(at: At, level: int, budget: int) -> int:
    """What the written questions above a node leave of the root's budget."""
    for above in range(level):
        budget -= at[0].prices.steps[at[0].frames.chosen[above]]
    return budget


@helper()
def hold_all_rows(at: At, level: int) -> None:
    """Makes the node its own witness, which is true of any bound on the node."""
    frames = at[0].frames
    frames.anchors[level] = first_in_both(frames.rows[level], frames.rows[level])
    copy(frames.asked[level], frames.held[level])
    if at[0].log.is_on:
        at[0].log.cited[level, HAS_ALL_ROWS] = 1
