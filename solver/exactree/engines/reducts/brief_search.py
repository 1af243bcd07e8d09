"""The search that settles most tables: branch and bound and the scans in one kernel.

It goes without the local search and the dives of `BudgetSearch`, which takes over from its bounds.
"""

from numba import int64

from exactree.engines.hitting_set.branch_and_bound import (
    BUDGET,
    EFFORT,
    EXHAUSTED,
    IS_OPEN,
    LEVEL,
    PAUSED,
    BranchStack,
    advance,
    branch_stack,
)
from exactree.engines.hitting_set.budget_search import Reach
from exactree.engines.hitting_set.run import HittingRun
from exactree.engines.reducts.evidence import Evidence
from exactree.engines.reducts.packed_rows import shed
from exactree.engines.reducts.scans import CLASHES_PER_SCAN, Scanner, has_room, scan
from exactree.runtime.bitsets import add, as_mask, copy, fill, popcount
from exactree.runtime.kernels import Words, helper, kernel
from exactree.runtime.run import EngineName

# About 20 ms. Where that is not enough, the work on the last budget is done again.
BRIEF_EFFORT = 120_000
# A scan costs this effort, and one more for so many rows of one word.
EFFORT_PER_SCAN, ROWS_PER_EFFORT = 4, 64
LEAST_ROOM = 500


def search_briefly(run: HittingRun, evidence: Evidence) -> None:
    effort, as_words = BRIEF_EFFORT, evidence.objects.as_words
    while effort > 0 and not run.finished:
        reach, scanner = Reach.of(run), evidence.scanner(room=max(LEAST_ROOM, evidence.count))
        if (capacity := scanner.known.words.shape[1]) > reach.most_edges:
            return
        run.engine = EngineName.SEARCH
        tree, chosen = branch_stack(evidence.prices, reach.depth, capacity), as_words(0)
        tree.spent[0], tree.state[EFFORT] = reach.base_cost, effort
        lower, is_solved = _search(
            scanner,
            tree,
            as_words(run.base),
            chosen,
            run.lower,
            run.upper,
            reach.cheapest,
            reach.step,
        )
        run.prove(lower)
        if is_solved:
            run.offer(as_mask(chosen))
        effort = tree.state.item(EFFORT)


@kernel()
def _search(
    scanner: Scanner,
    tree: BranchStack,
    base: Words,
    chosen: Words,
    lower: int,
    upper: int,
    cheapest: int,
    step: int,
) -> tuple[int, bool]:
    """Returns a lower bound, and whether `chosen` now suffices and costs less than `upper`."""
    state, count, loaded = tree.state, scanner.known_count, -1
    size, outcome = shed(scanner.rows, scanner.chains, len(scanner.rows.labels), base), EXHAUSTED
    while lower < upper and has_room(scanner):
        if outcome == EXHAUSTED:
            _restart(tree, scanner.allowed, base, min(lower + step, upper) - 1)
        if 2 * count[0] > 3 * loaded:
            _load(scanner, tree, base)
            loaded = count[0]
        outcome = advance(tree, cheapest, scanner.flag)
        if outcome == PAUSED:
            break
        if outcome == EXHAUSTED:
            # With the base, which some cheapest reduct holds, nothing within the budget meets even
            # the known entries.
            lower = state[BUDGET] + 1
            continue
        copy(base, chosen)
        for attribute in tree.chosen[1 : state[LEVEL] + 1]:
            add(chosen, attribute)
        known = count[0]
        seen = scan(scanner, size, chosen, int64(CLASHES_PER_SCAN), int64(0))
        if not seen:
            return lower, True
        state[EFFORT] -= EFFORT_PER_SCAN + seen * len(base) // ROWS_PER_EFFORT
        for entry in range(known, count[0]):
            _put(scanner.known.words, entry, tree, tree.lengths[0])
            tree.lengths[0] += 1
    return lower, False


@helper(inline=True)
def _restart(tree: BranchStack, allowed: Words, base: Words, budget: int) -> None:
    tree.state[LEVEL], tree.state[IS_OPEN], tree.state[BUDGET] = 0, False, budget
    for word in range(len(base)):
        tree.allowed[0, word], tree.used[0, word] = allowed[word] & ~base[word], 0


@helper(inline=True)
def _load(scanner: Scanner, tree: BranchStack, base: Words) -> None:
    """Hands the tree the known entries that the base misses, by a counting sort on their sizes."""
    entries, sizes, starts = scanner.known.words, tree.keys[: scanner.known_count[0]], tree.residues
    fill(starts, 0)
    for entry in range(len(sizes)):
        size = met = 0
        for word in range(len(base)):
            size += popcount(entries[word, entry])
            met |= entries[word, entry] & base[word]
        sizes[entry] = 0 if met else size
        starts[size - 1] += not met
    length = 0
    for at in range(len(starts)):
        starts[at], length = length, length + starts[at]
    for entry in range(len(sizes)):
        if sizes[entry]:
            _put(entries, entry, tree, starts[sizes[entry] - 1])
            starts[sizes[entry] - 1] += 1
    fill(tree.lengths, 0)
    fill(tree.read, 0)
    tree.lengths[0] = length
    tree.state[EFFORT] -= len(sizes) * len(base) // ROWS_PER_EFFORT


@helper(inline=True)
def _put(entries: Words, entry: int, tree: BranchStack, place: int) -> None:
    for word in range(len(entries)):
        tree.lists[0, word, place] = entries[word, entry]
