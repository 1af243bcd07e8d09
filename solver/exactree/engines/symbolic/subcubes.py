"""The least depth of every subcube of a small problem, for when the degree does not settle it.

A subcube gives each feature a code, or leaves it free, which is written as the code after its last.
"""

from itertools import accumulate
from operator import mul

import numpy as np
from numpy.typing import NDArray

from exactree.engines.plans import numbered_answers, planned_tree
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, is_set, kernel
from exactree_models.bitmasks import members
from exactree_models.expansion import expand
from exactree_models.features import Question
from exactree_models.listing import Listing
from exactree_models.outlines import CERTAIN, END, Outline, OutlineStep
from exactree_models.rules import RuleSystem
from exactree_models.tree import Tree


@kernel(allocates=True)
def _fill(
    depths: NDArray[np.uint8], labels: NDArray[np.int32], sizes: Integers, stop: Integers
) -> None:
    """The first feature changes fastest, in `depths` and in `labels`."""
    count = len(sizes)
    codes, free = np.zeros(count, np.int64), np.zeros(count, np.int64)
    strides, row_strides = np.ones(count, np.int64), np.ones(count, np.int64)
    for at in range(1, count):
        strides[at] = strides[at - 1] * (sizes[at - 1] + 1)
        row_strides[at] = row_strides[at - 1] * sizes[at - 1]
    # `free` is a stack of the free features. `row` is the input where they all have code 0.
    height = row = 0
    for cube in range(1, len(depths)):
        if cube & 0xFFFF == 0 and is_set(stop):
            return
        at = 0
        while codes[at] == sizes[at]:
            codes[at], height, at = 0, height - 1, at + 1
        codes[at] += 1
        row += row_strides[at]
        if codes[at] == sizes[at]:
            row -= sizes[at] * row_strides[at]
            free[height], height = at, height + 1
        least = -1
        for place in range(height - 1, -1, -1):
            at, worst = free[place], 0
            for back in range(1, sizes[at] + 1):
                worst = max(worst, int(depths[cube - back * strides[at]]))
            if worst == 0:
                least = -1
                for code in range(1, sizes[at]):
                    if labels[row + code * row_strides[at]] != labels[row]:
                        least = 0
                break
            # No branch is deeper than the whole, so two different depths settle it.
            if least >= 0 and worst != least:
                least = min(least, worst)
                break
            least = worst
        depths[cube] = least + 1


def _depths(grid: NDArray[np.int32], deadline: Deadline) -> tuple[NDArray[np.uint8], list[int]]:
    """Every subcube's least depth, and each axis's stride there. It takes a byte for each."""
    strides = list(accumulate([size + 1 for size in grid.shape], mul, initial=1))
    depths = np.zeros(strides[-1], np.uint8)
    _fill(depths, grid.flatten("F"), np.array(grid.shape, np.int64), deadline.flag)
    deadline.check()
    return depths, strides


def shallowest_tree(
    listing: Listing, grid: NDArray[np.int32], deadline: Deadline
) -> tuple[Tree, int]:
    """As `shallowest`, for a listing with every input, whose features are read whole."""
    depths, strides = _depths(grid, deadline)
    starts = zip(listing.question_starts, listing.features, strict=False)
    questions = np.array([question for question, feature in starts if feature.size > 1])
    answers, choice_starts, choices = numbered_answers(listing)
    sizes, steps = np.array(grid.shape), np.array(strides[:-1])
    cubes, parents, branches = np.array([len(depths) - 1]), np.array([-1]), np.array([0])
    levels: list[Integers] = []
    while len(cubes):
        deadline.check()
        codes = [cubes // step % (size + 1) for step, size in zip(steps, sizes, strict=True)]
        asked = np.full(len(cubes), -1)
        for at, (step, size) in enumerate(zip(steps, sizes, strict=True)):
            free = np.flatnonzero((codes[at] == size) & (asked < 0))
            worst = depths[cubes[free, None] - step * np.arange(1, size + 1)].max(axis=1)
            asked[free[worst < depths[cubes[free]]]] = at
        corners = tuple(own % size for own, size in zip(codes, sizes, strict=True))
        labels = np.where(asked < 0, ~choices[choice_starts[grid[corners]]], questions[asked])
        first = sum(map(len, levels))
        levels.append(np.column_stack([parents, branches, labels]))
        counts = np.where(asked < 0, 0, sizes[asked])
        above = np.repeat(np.arange(len(cubes)), counts)
        parents, branches = first + above, np.arange(len(above)) - (counts.cumsum() - counts)[above]
        cubes = cubes[above] - (counts[above] - branches) * steps[asked[above]]
    return planned_tree(listing, answers, np.concatenate(levels), deadline), int(depths[-1])


def shallowest(system: RuleSystem, deadline: Deadline) -> tuple[Outline, int]:
    """An outline of least depth, and that depth."""
    sizes = [feature.size for feature in system.features]
    depths, strides = _depths(expand(system, deadline.check).labels.reshape(sizes), deadline)
    residuals, steps = Residuals(system), list[OutlineStep]()
    known: dict[tuple[RuleState, int], int] = {}

    def branches(cube: int, at: int) -> range:
        return range(cube - sizes[at] * strides[at], cube, strides[at])

    def step(state: RuleState, cube: int, budget: int) -> int:
        if state.features.bit_count() <= budget:
            return END
        if not depths[cube]:
            return CERTAIN
        if (state, budget) not in known:
            deadline.check()
            at = min(members(state.features), key=lambda at: depths[branches(cube, at)].max())
            below = zip(residuals.children(state, Question(at)), branches(cube, at), strict=True)
            children = [step(child, part, budget - 1) for child, part in below if child]
            known[state, budget] = len(steps)
            steps.append(OutlineStep(at, None, children))
        return known[state, budget]

    depth = int(depths[-1])
    return Outline(steps, step(residuals.root, len(depths) - 1, depth)), depth
