"""Kernels that write down why each witness holds. Each does nothing unless the log is on.

A *reason* is the number of an earlier step, or `~row` for a row.
"""

from exactree.engines.witness.state import (
    COUNT,
    EFFORT,
    HAS_ALL_ROWS,
    IS_FULL,
    LOGGED_BOUND,
    LOGGED_BUDGET,
    LOGGED_END,
    LOGGED_KIND,
    LOGGED_STEPS,
    REASONS,
    At,
    ProofLog,
)
from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import Vector


@helper(inline=True)
def cite(at: At, level: int, reason: int) -> None:
    """Adds a reason to those of the node's witness."""
    if at[0].log.is_on:
        cited = at[0].log.cited[level]
        cited[REASONS + cited[COUNT]] = reason
        cited[COUNT] += 1


@helper(inline=True)
def cite_conflict(at: At, level: int, row: int) -> None:
    """Cites a row, and the rival that `conflict` has just found for each of its answers."""
    if at[0].log.is_on:
        starts, label = at[0].space.choice_starts, at[0].space.labels[row]
        cite(at, level, ~row)
        for choice in range(starts[label + 1] - starts[label]):
            cite(at, level, ~at[0].log.rivals[choice])


@helper(inline=True)
def conclude(at: At, level: int, kind: int, bound: int, budget: int) -> None:
    """Logs the node's witness as a step, which becomes the node's reason."""
    if at[0].log.is_on:
        _write_step(at, level, kind, bound, budget)


@helper()
def _write_step(at: At, level: int, kind: int, bound: int, budget: int) -> None:
    log, cited, rows = at[0].log, at[0].log.cited[level], at[0].frames.rows[level]
    if not has_room(log, at[0].control, 64 * len(rows) + cited[COUNT]):
        return
    end = log.steps[log.state[LOGGED_STEPS], LOGGED_END]
    for word in range(len(rows) * cited[HAS_ALL_ROWS]):
        left = rows[word]
        while left:
            log.reasons[end] = ~(64 * word + lowest_bit(left))
            end, left = end + 1, without_lowest(left)
    for reason in cited[REASONS : REASONS + cited[COUNT]]:
        log.reasons[end] = reason
        end += reason >= 0 or not cited[HAS_ALL_ROWS]
    at[0].frames.reasons[level] = close_step(log, end, kind, bound, budget)


@helper(inline=True)
def has_room(log: ProofLog, control: Vector, reasons: int) -> bool:
    """Whether one more step with so many reasons fits. If not, the attempt is ended."""
    last = log.state[LOGGED_STEPS]
    if last + 1 == len(log.steps) or log.steps[last, LOGGED_END] + reasons > len(log.reasons):
        log.state[IS_FULL], control[EFFORT] = 1, 0
        return False
    return True


@helper(inline=True)
def close_step(log: ProofLog, end: int, kind: int, bound: int, budget: int) -> int:
    """Adds the step whose reasons have been written up to `end`, and returns its number."""
    log.state[LOGGED_STEPS] += 1
    logged = log.steps[log.state[LOGGED_STEPS]]
    logged[LOGGED_END], logged[LOGGED_KIND] = end, kind
    logged[LOGGED_BOUND], logged[LOGGED_BUDGET] = bound, budget
    return int(log.state[LOGGED_STEPS])
