"""Rivals: the inputs for which some answer will not do. A certificate must rule out them all."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.engines.sat.backends import Backend
from exactree_models.bitmasks import lowest
from exactree_models.certificates import Reply, box_of
from exactree_models.encodings.answers import EncodedInput
from exactree_models.features import Feature
from exactree_models.listing import Listing, Rows
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask, Task
from exactree_models.values import Answer, answer_key

Codes: TypeAlias = Sequence[int]


class Rivals(Protocol):
    @property
    def features(self) -> tuple[Feature, ...]: ...

    def known(self, codes: Codes, answer: Answer) -> NDArray[np.unsignedinteger]:
        """Rivals to start from, as inputs × features."""

    def surviving(self, replies: Sequence[Reply], codes: Codes, answer: Answer) -> Codes | None:
        """A rival that gives all these replies of an input, or None if there is none."""

    def widest(self, reply: Reply, others: Sequence[Reply], codes: Codes, answer: Answer) -> Reply:
        """The reply of a number's farthest threshold that, with the others, still leaves none."""


class ListedRivals:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.features = listing.features
        self._columns = np.ascontiguousarray(listing.codes.T)
        self._labels: dict[Hashable, list[int]] = {}
        for label, answers in enumerate(listing.choices):
            for answer in answers:
                self._labels.setdefault(answer_key(answer), []).append(label)

    def _are_rivals(self, rows: Rows | slice, answer: Answer) -> NDArray[np.bool_]:
        refuses = np.ones(len(self.listing.choices), np.bool_)
        refuses[self._labels[answer_key(answer)]] = False
        return refuses[self.listing.labels[rows]]

    def giving(self, replies: Sequence[Reply]) -> Rows:
        inside = np.ones(len(self.listing), np.bool_)
        for feature, low, high in replies:
            inside &= (self._columns[feature] >= low) & (self._columns[feature] <= high)
        return np.flatnonzero(inside)

    def known(self, codes: Codes, answer: Answer) -> NDArray[np.unsignedinteger]:
        return self.listing.codes[self._are_rivals(slice(None), answer)]

    def surviving(self, replies: Sequence[Reply], codes: Codes, answer: Answer) -> Codes | None:
        rows = self.giving(replies)
        rivals = rows[self._are_rivals(rows, answer)]
        return self.listing.codes[rivals[0]].tolist() if len(rivals) else None

    def widest(self, reply: Reply, others: Sequence[Reply], codes: Codes, answer: Answer) -> Reply:
        rows, intervals = self.giving(others), self.features[reply.feature].intervals
        rivals = self._columns[reply.feature, rows[self._are_rivals(rows, answer)]]
        if reply.low:
            return reply._replace(low=int(rivals.max(initial=0, where=rivals < reply.low)) + 1)
        return reply._replace(high=int(rivals.min(initial=intervals - 1)) - 1)

    def nearest_answers(self, codes: Codes) -> list[Answer]:
        """Every answer, those of the nearest rows first."""
        listing = self.listing
        order = np.argsort((listing.codes != np.array(codes)).sum(axis=1), kind="stable")
        labels = dict.fromkeys(listing.labels[order].tolist())
        answers = (answer for label in labels for answer in listing.choices[label])
        return list({answer_key(answer): answer for answer in answers}.values())


class EncodedRivals:
    """Finds a rule system's rivals with a solver, and never lists its inputs."""

    def __init__(self, system: RuleSystem, backend: Backend) -> None:
        self.features = system.features
        self._backend = backend
        self._unknown = EncodedInput(backend.formula(), system)
        self._system = self._unknown.system
        self._driver = backend.searching(self._unknown.formula)

    def known(self, codes: Codes, answer: Answer) -> NDArray[np.unsignedinteger]:
        """The nearest inputs at which one rule starts or stops to apply, if the answer changes."""
        changes: list[dict[int, int]] = []
        for box in self._system.masks:
            if broken := {f: mask for f, mask in box.items() if not mask >> codes[f] & 1}:
                changes.append(broken)
            else:
                changes += [{f: self._system.index.full[f] & ~box[f]} for f in box]
        applicable = set(self._system.applicable(codes))
        nearest = (
            {feature: _nearest(mask, codes[feature]) for feature, mask in change.items()}
            for change in changes
            if all(change.values())
        )
        names_rules = isinstance(self._system.task, FamilyTask)
        # Rivals that leave the input in the same directions are ruled out by the same replies.
        found: dict[Hashable, dict[int, int]] = {}
        for change in nearest:
            directions = frozenset(
                (f, code < codes[f], code < self.features[f].intervals)
                for f, code in change.items()
            )
            if directions not in found and (
                names_rules or self._upsets(change, codes, applicable, answer)
            ):
                found[directions] = change
        rivals = np.tile(np.array(codes, np.uint16), (len(found), 1))
        for rival, change in zip(rivals, found.values(), strict=True):
            rival[list(change)] = list(change.values())
        return rivals

    def surviving(self, replies: Sequence[Reply], codes: Codes, answer: Answer) -> Codes | None:
        unknown = self._unknown
        model = self._driver.solve([*unknown.inside(box_of(replies)), unknown.differs(answer)])
        if model is None:
            return None
        # The nearer it is to the input, the fewer replies can rule it out.
        change = {f: code for f, code in enumerate(unknown.decode(model)) if code != codes[f]}
        applicable = set(self._system.applicable(codes))
        for feature in list(change):
            nearer = {f: code for f, code in change.items() if f != feature}
            if self._upsets(nearer, codes, applicable, answer):
                change = nearer
        return [change.get(feature, code) for feature, code in enumerate(codes)]

    def widest(self, reply: Reply, others: Sequence[Reply], codes: Codes, answer: Answer) -> Reply:
        feature, low, high = reply

        def wider(steps: int) -> Reply:
            return Reply(feature, low - steps, high) if low else Reply(feature, 0, high + steps)

        def fails(steps: int) -> bool:
            return self.surviving([*others, wider(steps)], codes, answer) is not None

        room = low - 1 if low else self.features[feature].intervals - 2 - high
        return wider(bisect_left(range(1, room + 1), True, key=fails))

    def _upsets(
        self, change: Mapping[int, int], codes: Codes, applicable: set[int], answer: Answer
    ) -> bool:
        self._backend.deadline.check()
        system, task = self._system, self._system.task
        assert isinstance(task, Task)
        touched = set[int]().union(*[system.index.lists_by_feature[feature] for feature in change])
        holding = set()
        for rule in touched:
            for feature, mask in system.masks[rule].items():
                if not mask >> change.get(feature, codes[feature]) & 1:
                    break
            else:
                holding.add(rule)
        if isinstance(task, FamilyTask):
            return holding != applicable & touched
        rules = sorted(applicable - touched | holding)
        right = task.answers(system, task.summary(system, rules))
        return answer_key(answer) not in map(answer_key, right)


def _nearest(mask: int, code: int) -> int:
    below, above = (mask & (1 << code) - 1).bit_length() - 1, lowest(mask >> code << code)
    return min((other for other in (below, above) if other >= 0), key=lambda c: abs(c - code))
