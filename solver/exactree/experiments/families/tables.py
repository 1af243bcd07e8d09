"""Families of decision tables."""

from collections.abc import Iterable, Sequence
from itertools import combinations, permutations
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from exactree.experiments.families.family import MAX_GENERATED_CELLS, IntRange, Random
from exactree_models import limits
from exactree_models.columns import Column
from exactree_models.errors import InputError
from exactree_models.table import Table

Rows = Annotated[int, IntRange("Distinct rows.", 1, 1_000_000)]
Columns = Annotated[int, IntRange("Features.", 1, limits.MAX_FEATURES)]
Values = Annotated[int, IntRange("Values of each feature.", 2, 10)]
Decisions = Annotated[int, IntRange("Decisions.", 1, 1_000_000)]
Bits = Annotated[int, IntRange("Binary features.", 1, 20)]
Attributes = Annotated[int, IntRange("Attributes.", 1, 2_000)]

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def random_table(
    random: Random, rows: Rows = 100, n: Columns = 12, k: Values = 2, decisions: Decisions = 2
) -> Table:
    """Distinct random rows, each with a random decision."""
    return _table(_distinct_rows(random, rows, n, k), random.randint(decisions, size=rows))


def planted_tree(
    random: Random,
    rows: Rows = 200,
    n: Columns = 20,
    k: Values = 2,
    depth: Annotated[int, IntRange("Depth of the planted tree.", 1, 19)] = 4,
    decisions: Decisions = 2,
) -> Table:
    """Random rows, decided by a random complete tree that has a row in every leaf.

    The leaves take the decisions in turn. The least depth is at most the planted one, and equal
    to it when there are more than k^(depth-1) decisions.
    """
    if depth > n or k**depth > rows:
        raise InputError(f"a tree of depth {depth} needs {depth} features and {k**depth:,} rows")
    limits.require_at_most(rows * n, MAX_GENERATED_CELLS, "cells")
    # For each node of the current level, the features asked on the way to it.
    paths = np.zeros((1, 0), np.int64)
    levels = []
    for level in range(depth):
        asked = random.randint(n - level, size=len(paths))
        for earlier in np.sort(paths).T:
            asked += asked >= earlier
        levels.append(asked)
        paths = np.repeat(np.column_stack([paths, asked]), k, axis=0)
    one_per_leaf = random.randint(k, size=(len(paths), n), dtype=np.uint8)
    np.put_along_axis(one_per_leaf, paths, _all_rows(depth, k), axis=1)
    cells = _distinct_rows(random, rows, n, k, one_per_leaf)
    leaf = np.zeros(rows, np.int64)
    for asked in levels:
        leaf = leaf * k + cells[np.arange(rows), asked[leaf]]
    return _table(cells, leaf % decisions)


def planted_reduct(
    random: Random,
    rows: Rows = 200,
    n: Columns = 20,
    k: Values = 2,
    size: Annotated[int, IntRange("Features that decide.", 1, 1_000)] = 5,
    core: Annotated[int, IntRange("How many of them are forced into every reduct.", 0, 1_000)] = 0,
) -> Table:
    """Random rows, decided by the sum modulo k of a few random features.

    A smallest reduct has from `core` to `size` features.
    """
    if not core <= size <= n or core >= rows:
        raise InputError("planted-reduct needs core ≤ size ≤ n, and more rows than core")
    planted = random.choice(n, size, replace=False)
    # A feature is in every reduct if two rows with different decisions differ only there.
    twins = np.tile(random.randint(k, size=n, dtype=np.uint8), (core + 1, 1))
    changed = np.arange(core), planted[:core]
    twins[changed] = (twins[changed] + 1) % k
    cells = _distinct_rows(random, rows, n, k, twins)
    return _table(cells, cells[:, planted].sum(axis=1) % k)


def majority(n: Bits = 5) -> Table:
    """Whether more than half of n bits are 1. The least depth is n."""
    cells = _all_rows(n)
    return _table(cells, (cells.sum(axis=1) > n // 2).astype(np.uint8))


def parity(n: Bits = 5) -> Table:
    """The sum of n bits modulo 2. Every tree has depth n and 2^n leaves."""
    cells = _all_rows(n)
    return _table(cells, cells.sum(axis=1) % 2)


def u1(n: Bits = 4) -> Table:
    """n independent attributes of the system U1 of all functions. All three depths are n."""
    return _identification(_all_rows(n))


def u2(n: Attributes = 8) -> Table:
    """The attributes l_2, l_4 … l_(2^b) of the system U2, and p_i for the next n - b numbers.

    b is ⌊n/2⌋. p_i(j) is 1 if j = i, and l_i(j) is 1 if j > i.
    """
    powers = n // 2
    points = n - powers
    # A row for each stretch up to a power, one for each point, and one for all other numbers.
    above = np.tri(n + 1, powers, -1, dtype=np.uint8)
    at_point = np.eye(n + 1, points, -powers, dtype=np.uint8)
    names = [f"l(2^{i + 1})" for i in range(powers)]
    names += [f"p(2^{powers}+{i + 1})" for i in range(points)]
    return _identification(np.hstack([above, at_point]), names)


def u3(n: Attributes = 8) -> Table:
    """The attributes p_1 … p_n of the system U3. The depth is n, and 1 with hypotheses."""
    return _identification(np.eye(n + 1, n, dtype=np.uint8), [f"p{i + 1}" for i in range(n)])


def u4(n: Attributes = 8) -> Table:
    """The attributes l_1 … l_n of the system U4. The least depth is ⌈log2(n + 1)⌉."""
    return _identification(np.tri(n + 1, n, -1, dtype=np.uint8), [f"l{i + 1}" for i in range(n)])


def sorting(n: Annotated[int, IntRange("Elements.", 2, 9)] = 4) -> Table:
    """Sorting by comparisons: a row per order of n elements, and a feature per pair."""
    orders = np.array(list(permutations(range(n))), np.uint8)
    ranks, pairs = np.argsort(orders), list(combinations(range(n), 2))
    cells = np.array([ranks[:, i] < ranks[:, j] for i, j in pairs], np.uint8).T
    letters = "abcdefghi"
    decisions = ["<".join([letters[i] for i in order]) for order in orders.tolist()]
    return _table(cells, decisions, [f"{letters[i]}<{letters[j]}" for i, j in pairs])


def monotone(n: Annotated[int, IntRange("Variables.", 1, 5)] = 3) -> Table:
    """Recognizing a monotone Boolean function: a row per function, and a feature per input."""
    functions = np.array([[0], [1]], np.uint8)
    for _ in range(n):
        low, high = np.nonzero((functions[:, None] <= functions[None]).all(axis=2))
        functions = np.hstack([functions[low], functions[high]])
    return _identification(functions, [f"f({point:0{n}b})" for point in range(2**n)])


def tic_tac_toe() -> Table:
    """The 958 boards on which a game can end, and whether x, who starts, has won."""
    boards = _all_rows(9, 3)
    x, o = boards == 2, boards == 1
    x_wins, o_wins = (marks[:, LINES].all(axis=2).any(axis=1) for marks in (x, o))
    lead = x.sum(axis=1) - o.sum(axis=1)
    ended = ~o_wins & (lead == 1) & (x_wins | boards.all(axis=1)) | ~x_wins & o_wins & (lead == 0)
    rows, columns = ("top", "middle", "bottom"), ("left", "middle", "right")
    return _table(
        np.array(["b", "o", "x"])[boards[ended]],
        np.where(x_wins[ended], "positive", "negative"),
        [f"{row}-{column}" for row in rows for column in columns],
    )


def _table(
    cells: NDArray[Any], decisions: Iterable[object], names: Sequence[str] | None = None
) -> Table:
    # Decisions are text, as they are when the table is read back from its file.
    return Table(cells, Column.of("decision", decisions), names)


def _identification(cells: NDArray[np.uint8], names: Sequence[str] | None = None) -> Table:
    """The problem of finding the row: each has a decision of its own."""
    return _table(cells, np.arange(1, len(cells) + 1), names)


def _all_rows(n: int, k: int = 2) -> NDArray[np.uint8]:
    return np.indices([k] * n, np.uint8).reshape(n, -1).T


def _without_repeats(cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    as_bytes = np.ascontiguousarray(cells).view(f"V{cells.shape[1]}")
    return cells[np.sort(np.unique(as_bytes, return_index=True)[1])]


def _distinct_rows(
    random: Random, rows: int, n: int, k: int, given: NDArray[np.uint8] | None = None
) -> NDArray[np.uint8]:
    """Distinct random rows in random order, with the given ones among them."""
    limits.require_at_most(rows * n, MAX_GENERATED_CELLS, "cells")
    if rows > k**n:
        raise InputError(f"{n} features of {k} values make only {k**n:,} rows, not {rows:,}")
    cells = np.zeros((0, n), np.uint8) if given is None else given
    while len(cells) < rows:
        if k**n <= 2 * rows:
            more = random.permutation(_all_rows(n, k))
        else:
            more = random.randint(k, size=(rows - len(cells), n), dtype=np.uint8)
        cells = _without_repeats(np.vstack([cells, more]))[:rows]
    return random.permutation(cells)
