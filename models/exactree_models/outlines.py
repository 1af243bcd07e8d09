"""The top of a tree that is too large to store: its questions, without its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

END = -1
# An end where the answer is claimed to be certain, though some rules are undecided.
CERTAIN = -2


class Step(NamedTuple):
    feature: int
    cut: int | None
    #: For each of the feature's `tests(cut)`, the next step. A negative one is an end.
    children: Sequence[int]


@dataclass(frozen=True, eq=False)
class Outline:
    """Steps that may be shared, children before parents.

    A step on a feature that no undecided rule depends on asks nothing, and leads to its first
    child. From an end, the features that undecided rules depend on are asked until the answer is
    certain. A number is bisected there: k intervals take at most ⌈log2 k⌉ questions.
    """

    steps: Sequence[Step] = ()
    root: int = END
    #: The mask of the features that it deals with. No rule has features both inside and outside.
    scope: int = -1
    #: In a nondeterministic outline the steps are free. The end ~i stands for the path that reads
    #: all of the scope but for the mask `omitted[i]`.
    omitted: Sequence[int] = ()
