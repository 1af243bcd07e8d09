"""A proof of lower bounds, as a prover hands it to the checker and as a file holds it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree_models.costs import Cost
from exactree_models.reducts import Preserve
from exactree_models.tree import Tree
from exactree_models.values import Exact

#: How a file starts. Its version follows.
SIGNATURE = b"exactree bound proof "

#: A sum of costs in whole units, each with its factor.
Measure: TypeAlias = Mapping[Cost, int]
#: The numbers of some whole steps.
Block: TypeAlias = NDArray[np.signedinteger]


class BoundClaim(NamedTuple):
    """No tree is within all the `caps`. A tree must be strictly below the one on `strict`."""

    caps: Mapping[Cost, Exact]
    strict: Cost | None = None


@dataclass(frozen=True)
class Derivation:
    """Steps that each derive a nogood and keep it in one of `slots` places."""

    slots: int
    blocks: Iterable[Block]
    #: What the caps of a nogood about trees are on.
    measures: Sequence[Measure] = ()


@dataclass(frozen=True)
class TreeProof:
    """The best tree found within the caps, and a derivation for each cost's lower bound."""

    #: In order of importance. A first bound of None says that no tree is within the caps.
    lower_bounds: Mapping[Cost, Exact | None]
    caps: Mapping[Cost, Exact]
    tree: Tree | None
    derivations: Sequence[Derivation]


@dataclass(frozen=True)
class ReductProof:
    """The best reduct found, and the derivation of a lower bound. None says that there is none."""

    lower_bound: Exact | None
    preserve: Preserve
    included: Sequence[str]
    excluded: Sequence[str]
    reduct: Sequence[str] | None
    derivation: Derivation


def claim_of(cost: Cost, lower_bound: Exact | None, caps: Mapping[Cost, Exact]) -> BoundClaim:
    if lower_bound is None:
        return BoundClaim(caps)
    return BoundClaim({**caps, cost: lower_bound}, strict=cost)


def narrowed(numbers: NDArray[np.int64]) -> Block:
    """A copy in the smallest signed type that holds the numbers."""
    largest = max(int(numbers.max(initial=0)), -int(numbers.min(initial=0)))
    return numbers.astype(np.min_scalar_type(-largest - 1))
