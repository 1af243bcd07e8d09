"""What a question needs beside its own price: other questions before it, and shared setups."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, Self, TypeVar

from exactree_models.costs import Cost
from exactree_models.errors import InputError
from exactree_models.features import Feature, Setup, exact_prices

T = TypeVar("T")


@dataclass(frozen=True)
class Preparations:
    """The prerequisites and the setups of the features that have any, by name."""

    prerequisites: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    setups: Mapping[str, tuple[Setup, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            TopologicalSorter(self.prerequisites).prepare()
        except CycleError as error:
            circle = " before ".join(error.args[1])
            raise InputError(f"--before goes in a circle: {circle}") from None

    @classmethod
    def of(cls, features: Sequence[Feature]) -> Self:
        return cls(
            {feature.name: feature.prerequisites for feature in features if feature.prerequisites},
            {feature.name: feature.setups for feature in features if feature.setups},
        )

    def __bool__(self) -> bool:
        return bool(self.prerequisites or self.setups)

    def bear_on(self, costs: Iterable[Cost]) -> bool:
        """Whether they can change which trees are best in these costs."""
        return bool(self.prerequisites or (self.setups and any(cost.is_priced for cost in costs)))

    @property
    def awaited(self) -> set[str]:
        """The features that are a prerequisite of some other."""
        return {name for names in self.prerequisites.values() for name in names}

    @property
    def members(self) -> dict[Setup, list[str]]:
        """The features that share each setup."""
        members: dict[Setup, list[str]] = {}
        for name, setups in self.setups.items():
            for setup in setups:
                members.setdefault(setup, []).append(name)
        return members

    def prices(self, features: Iterable[Feature]) -> list[Fraction]:
        """All that a path may pay: the features' own prices, and then those of the setups."""
        return [feature.price for feature in features] + [setup.price for setup in self.members]

    def with_prerequisites(self, name: str) -> list[str]:
        """All that must be asked before a feature, in an order that will do, and then itself."""
        needed, waiting = dict[str, tuple[str, ...]](), [name]
        for each in waiting:
            if each not in needed:
                needed[each] = self.prerequisites.get(each, ())
                waiting += needed[each]
        return list(TopologicalSorter(needed).static_order())

    def with_dependents(self, names: Collection[str]) -> set[str]:
        """These features, and all that cannot be asked without them."""
        lost = set(names)
        for name in TopologicalSorter(self.prerequisites).static_order():
            if not lost.isdisjoint(self.prerequisites.get(name, ())):
                lost.add(name)
        return lost

    def among(self, names: Collection[str]) -> "Preparations":
        """Those of some features, which must include their prerequisites."""
        return Preparations(
            {name: firsts for name, firsts in self.prerequisites.items() if name in names},
            {name: setups for name, setups in self.setups.items() if name in names},
        )

    def after(self, asked: Collection[str]) -> "Preparations":
        """What is still to be asked and paid on a path that has asked these features."""
        done = {*asked, *(setup for name in asked for setup in self.setups.get(name, ()))}

        def left(needs: Mapping[str, tuple[T, ...]]) -> dict[str, tuple[T, ...]]:
            kept = {name: tuple(n for n in own if n not in done) for name, own in needs.items()}
            return {name: own for name, own in kept.items() if own}

        return Preparations(left(self.prerequisites), left(self.setups))

    def applied(self, features: Iterable[Feature]) -> tuple[Feature, ...]:
        """The features with these preparations in the place of their own."""
        return tuple(
            replace(
                feature,
                prerequisites=self.prerequisites.get(feature.name, ()),
                setups=self.setups.get(feature.name, ()),
            )
            for feature in features
        )

    def to_json(self) -> dict[str, object]:
        """Only the keys that have something to say."""
        fields = {
            "before": [[a, b] for b, names in self.prerequisites.items() for a in names],
            "setup": {
                setup.name: {"cost": str(setup.price), "features": names}
                for setup, names in self.members.items()
            },
        }
        return {key: value for key, value in fields.items() if value}


class PricedFeatures:
    """A rule system or a key. Its features themselves hold their prices and preparations."""

    features: tuple[Feature, ...]

    @property
    def preparations(self) -> Preparations:
        return Preparations.of(self.features)

    def priced(self, costs: Mapping[str, object]) -> Self:
        """The same problem with a price for some of its features."""
        prices = exact_prices(costs, [feature.name for feature in self.features])
        return self._with_features(
            replace(feature, price=prices[feature.name]) if feature.name in prices else feature
            for feature in self.features
        )

    def prepared(self, preparations: Preparations) -> Self:
        """The same problem with these prerequisites and setups."""
        return self._with_features(preparations.applied(self.features))

    def _with_features(self, features: Iterable[Feature]) -> Self:
        changed = copy.copy(self)
        changed.features = tuple(features)
        return changed


class Marks(NamedTuple):
    """What a search must remember of a path: a bit for each prerequisite and for each setup."""

    #: For each feature, the mask that asking it sets, and the mask that must be set before.
    sets: list[int]
    needs: list[int]
    #: For each feature, its own bit as a mask if it is a prerequisite, and otherwise 0.
    opens: list[int]
    #: For each bit, what a path pays when it sets it.
    prices: list[Fraction]

    @classmethod
    def of(cls, features: Sequence[Feature], *, priced: bool) -> Self:
        """Setups get bits only where prices count."""
        preparations = Preparations.of(features)
        awaited, setups = sorted(preparations.awaited), list(preparations.members) * priced
        masks = {mark: 1 << bit for bit, mark in enumerate([*awaited, *setups])}
        return cls(
            sets=[sum(masks.get(mark, 0) for mark in (f.name, *f.setups)) for f in features],
            needs=[sum(masks[name] for name in f.prerequisites) for f in features],
            opens=[masks.get(f.name, 0) for f in features],
            prices=[Fraction(0)] * len(awaited) + [setup.price for setup in setups],
        )
