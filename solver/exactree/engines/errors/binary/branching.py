"""Branch and bound over the questions of a node, depth first.

When a node closes, each wanted size has its least cost, or a floor of at least its `below`.
"""

from exactree.engines.errors.binary import bounds, paths
from exactree.engines.errors.binary.space import KEY, QUESTION, TURN, WIDTH, Space, SpacePointer
from exactree.engines.errors.jobs import NONE, UNREACHED
from exactree.runtime.kernels import helper, is_set, kernel
from exactree.runtime.pointers import pointer_to, swap
from exactree.runtime.vectors import lane_count, least_lane, load, minimum, splat, store

# The rank of a question that has been tried or ruled out.
_DONE = 2**63 - 1


@kernel()
def explore(space: Space, top: int, question: int, side: int, grace: int) -> None:
    """Searches the root, or the node at level `top` that this branch of its parent leads to.

    After the stop flag is set, it takes at most `grace` more steps.
    """
    at, level = pointer_to(space), top
    if top > 0:
        _enter(at, top - 1, question, side)
    _open(at, top)
    while grace >= 0:
        if space.frames[level, TURN] == 2 and not _take_next_question(at, level):
            if level == top:
                return
            _close(at, level)
            level -= 1
        elif _needs_search(at, level):
            level += 1
            _open(at, level)
        grace -= is_set(space.flag)


@helper()
def _enter(at: SpacePointer, level: int, question: int, side: int) -> None:
    space = at[0]
    columns = space.columns
    bounds.pack(at, level, question, side, space.terms.classes + 2)
    columns.counts[level + 1] = columns.counts[level]
    for index in range(columns.counts[level]):
        columns.questions[level + 1, index] = columns.questions[level, index]
    space.frames[level + 1, KEY] = _key(at, level, question, side)


@helper()
def _key(at: SpacePointer, level: int, question: int, side: int) -> int:
    space = at[0]
    asked = space.columns.questions[level, question]
    return paths.longer_key(space.paths, space.frames[level, KEY], asked, side)


@helper()
def _open(at: SpacePointer, level: int) -> None:
    """Takes in all that needs no search: the leaf, the trees of depth two, and the cache."""
    space = at[0]
    bounds.drop_useless_questions(at, level)
    leaf, count = bounds.leaf_cost(at, level), space.columns.counts[level]
    for size in range(space.frames[level, WIDTH]):
        space.costs[level, size], space.choices[level, size, 0] = leaf, NONE
        space.below[level, size] = min(space.below[level, size], leaf)
    space.frames[level, TURN] = 2
    bounds.bound_by_stumps(at, level)
    ranks = space.ranks[level]
    store(ranks, count, splat(ranks, _DONE))
    is_cached = space.paths.tables[level + 1, paths.SLOTS] > 0
    for question in range(count):
        if not _is_promising(at, level, question):
            ranks[question] = _DONE
        elif is_cached:
            for side in range(2):
                key = space.keys[side, question] = _key(at, level, question, side)
                paths.expect(space.paths, level + 1, key)
    for question in range(count if is_cached else 0):
        if ranks[question] != _DONE:
            for side in range(2):
                _recall(at, level, question, side)
            if not _is_promising(at, level, question):
                ranks[question] = _DONE


@helper(inline=True)
def _recall(at: SpacePointer, level: int, question: int, side: int) -> None:
    """A cached value is twice a low, plus 1 if some tree has that cost."""
    space = at[0]
    if paths.look_up(space.paths, level + 1, space.keys[side, question], space.values):
        lows, highs = space.lows[level, side], space.highs[level, side]
        for size in range(space.frames[level + 1, WIDTH]):
            lows[size, question] = max(lows[size, question], space.values[size] >> 1)
            if space.values[size] & 1:
                highs[size, question] = space.values[size] >> 1


@helper()
def _remember(at: SpacePointer, level: int, question: int, side: int) -> None:
    space = at[0]
    if space.paths.tables[level + 1, paths.SLOTS]:
        for size in range(space.frames[level + 1, WIDTH]):
            low = space.lows[level, side, size, question]
            space.values[size] = 2 * low + (low == space.highs[level, side, size, question])
        paths.remember(space.paths, level + 1, _key(at, level, question, side), space.values)


@helper()
def _is_promising(at: SpacePointer, level: int, question: int) -> bool:
    """Keeps the best trees known with this question. Says if better ones may still be wanted."""
    space = at[0]
    lows, highs, below = space.lows[level], space.highs[level], space.below[level]
    width, sizes = space.frames[level, WIDTH], space.frames[level + 1, WIDTH]
    step, added = space.terms.question_price, space.terms.question_size
    is_promising = False
    for left in range(sizes):
        for right in range(min(sizes, width - left - added)):
            size = left + right + added
            if (
                highs[0, left, question] + highs[1, right, question] + step
                < space.costs[level, size]
            ):
                _keep(at, level, question, left, right)
            if lows[0, left, question] + lows[1, right, question] + step < below[size]:
                is_promising = True
    return is_promising


@helper()
def _keep(at: SpacePointer, level: int, question: int, left: int, right: int) -> None:
    space = at[0]
    of_left = space.highs[level, 0, left, question]
    of_right = space.highs[level, 1, right, question]
    cost = of_left + of_right + space.terms.question_price
    for size in range(left + right + space.terms.question_size, space.frames[level, WIDTH]):
        if cost < space.costs[level, size]:
            space.costs[level, size] = cost
            space.below[level, size] = min(space.below[level, size], cost)
            for column, value in enumerate((question, left, of_left, right, of_right)):
                space.choices[level, size, column] = value
            # A race may leave the higher of two costs, which only prunes less.
            if level == 0 and cost < space.shared_below[size]:
                space.shared_below[size] = cost


@helper()
def _take_next_question(at: SpacePointer, level: int) -> bool:
    space = at[0]
    ranks, below = space.ranks[level], space.below[level]
    is_wanted = False
    for size in range(space.frames[level, WIDTH]):
        if level == 0:
            below[size] = min(below[size], space.shared_below[size])
        if below[size] <= space.floors[level, size]:
            below[size] = 0
        is_wanted |= below[size] > 0
    while is_wanted:
        least = splat(ranks, _DONE)
        for first in range(0, space.columns.counts[level], lane_count(ranks)):
            least = minimum(least, load(ranks, first))
        rank = least_lane(least)
        if rank == _DONE:
            break
        question = rank & (bounds.MOST_QUESTIONS - 1)
        ranks[question] = _DONE
        if level == 0 and swap(space.claims, question, 1):
            continue
        if space.terms.least_rows == 1 and _is_promising(at, level, question):
            bounds.bound_by_similarity(at, level, question)
        if _is_promising(at, level, question):
            space.frames[level, QUESTION], space.frames[level, TURN] = question, 0
            return True
    return False


@helper(inline=True)
def _side(at: SpacePointer, level: int, turn: int) -> int:
    """The heavier branch goes first, since it is more likely to rule the question out."""
    weights, question = at[0].weights[level], at[0].frames[level, QUESTION]
    return int(weights[1, question] > weights[0, question]) ^ turn


@helper()
def _needs_search(at: SpacePointer, level: int) -> bool:
    """Settles the next branch of the node's question, or else sets it up on the next level."""
    space = at[0]
    terms, question = space.terms, space.frames[level, QUESTION]
    side = _side(at, level, space.frames[level, TURN])
    space.frames[level, TURN] += 1
    lows, highs = space.lows[level], space.highs[level]
    width, sizes = space.frames[level, WIDTH], space.frames[level + 1, WIDTH]
    least_errors = terms.error_price * space.doomed[level, side, question]
    is_wanted = is_deep = False
    for size in range(sizes):
        below, low = 0, lows[side, size, question]
        for other in range(min(sizes, width - size - terms.question_size)):
            together = space.below[level, size + other + terms.question_size]
            below = max(below, together - terms.question_price - lows[1 - side, other, question])
        below = min(below, highs[side, size, question])
        space.below[level + 1, size], space.floors[level + 1, size] = below, low
        if low < below:
            is_wanted = True
            fits_three = size >= 3 * terms.question_size
            is_deep |= fits_three and least_errors + 3 * terms.question_price < below
    if is_deep and terms.depth - level > 3:
        _enter(at, level, question, side)
        return True
    if is_wanted:
        bounds.bound_by_depth_two(at, level, question)
        for each in range(2):
            _remember(at, level, question, each)
        _is_promising(at, level, question)
    return False


@helper()
def _close(at: SpacePointer, level: int) -> None:
    """Hands the parent what the search of this node has proved and found."""
    space = at[0]
    floors, costs, lows = space.floors[level], space.costs[level], space.lows[level]
    width, sizes = space.frames[level, WIDTH], space.frames[level + 1, WIDTH]
    parent, added = level - 1, space.terms.question_size
    question, side = (
        space.frames[parent, QUESTION],
        _side(at, parent, space.frames[parent, TURN] - 1),
    )
    for size in range(width):
        least = UNREACHED
        for left in range(max(0, size - added - sizes + 1), min(sizes, size - added + 1)):
            of_left, of_right = lows[0, left], lows[1, size - added - left]
            for each in range(space.columns.counts[level]):
                least = min(least, of_left[each] + of_right[each])
        low = max(floors[size], min(costs[size], least + space.terms.question_price))
        space.lows[parent, side, size, question] = low
        if low == costs[size]:
            space.highs[parent, side, size, question] = low
    _remember(at, parent, question, side)
    _is_promising(at, parent, question)
