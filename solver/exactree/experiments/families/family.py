"""A family is a function whose whole-number parameters each state their meaning and range."""

import inspect
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from exactree_models.errors import InputError, unknown
from exactree_models.problems import Problem

MAX_GENERATED_CELLS = 100_000_000
MAX_CONDITIONS = 1_000_000
# NumPy keeps this generator's streams the same from one version to the next.
Random = np.random.RandomState


class IntRange(NamedTuple):
    meaning: str
    least: int
    most: int

    def checked(self, name: str, given: Any) -> int:
        is_whole = isinstance(given, int | np.integer) and not isinstance(given, bool)
        if not (is_whole and self.least <= given <= self.most):
            wanted = f"a whole number from {self.least:,} to {self.most:,}"
            raise InputError(f"{name} must be {wanted}, not {given!r}")
        return operator.index(given)


class Parameter(NamedTuple):
    range: IntRange
    default: int


SEED = IntRange("Seeds every random choice.", 0, 2**32 - 1)


@dataclass(frozen=True)
class Family:
    #: A random family takes its generator as `random`.
    make: Callable[..., Problem]

    @property
    def name(self) -> str:
        return self.make.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.make) or ""

    @property
    def is_random(self) -> bool:
        return "random" in inspect.signature(self.make).parameters

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {
            name: Parameter(parameter.annotation.__metadata__[0], parameter.default)
            for name, parameter in inspect.signature(self.make).parameters.items()
            if name != "random"
        }

    def arguments(self, given: Mapping[str, object]) -> dict[str, int]:
        """Every parameter's value, checked or by default."""
        for name in given:
            if name not in self.parameters:
                raise unknown(f"parameter of {self.name} called", name, [*self.parameters, "seed"])
        return {
            name: allowed.checked(name, given.get(name, default))
            for name, (allowed, default) in self.parameters.items()
        }


def families_in(module: ModuleType) -> dict[str, Family]:
    """Each public function that a module defines is a family."""
    own = (each for each in vars(module).values() if inspect.isfunction(each))
    found = (Family(each) for each in own if each.__module__ == module.__name__)
    return {family.name: family for family in found if not family.make.__name__.startswith("_")}
