"""What `simplify` returns."""

from dataclasses import dataclass, field, replace
from typing import Self

from exactree.api.results import SHOWN_LINES, Bounds, Status
from exactree.api.tree import Tree
from exactree.engines.simplifier.introns import Agreement, Intron, Place, Pruned
from exactree.io.trees.labels import reply_label
from exactree.io.trees.text import tree_text
from exactree.runtime.deadline import Deadline, Stop
from exactree_models import tree as model
from exactree_models.costs import Cost
from exactree_models.features import Condition
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.rules import RuleSystem
from exactree_models.values import Exact, exact_text, exact_to_json, printable

SHOWN_FINDINGS = 20


def shape_of(tree: model.Tree) -> dict[str, int]:
    return {
        Cost.DEPTH.value: tree.depth,
        Cost.NODES.value: tree.nodes,
        Cost.LEAVES.value: tree.leaves,
    }


@dataclass(frozen=True)
class Simplified:
    #: It is proved to answer as `original` does, on every input that meets `within`.
    tree: Tree
    original: Tree
    within: tuple[Condition, ...]
    introns: tuple[Intron, ...] = field(repr=False)
    agreements: tuple[Agreement, ...] = field(repr=False)
    #: One for each cost that an exact run minimized.
    bounds: tuple[Bounds, ...]
    status: Status
    stopped: Stop
    seconds: float
    loading_seconds: float

    @classmethod
    def of(
        cls,
        original: model.Tree,
        pruned: Pruned,
        within: tuple[Condition, ...],
        bounds: tuple[Bounds, ...],
        deadline: Deadline,
    ) -> Self:
        is_optimal = bool(bounds) and all(value == lower for _, lower, value in bounds)
        return cls(
            Tree.of(pruned.tree),
            Tree.of(original),
            within,
            pruned.introns,
            pruned.agreements,
            bounds,
            Status.OPTIMAL if is_optimal else Status.FEASIBLE,
            Stop.FINISHED if is_optimal else deadline.reason,
            deadline.seconds,
            deadline.loading_seconds,
        )

    @property
    def value(self) -> Exact | None:
        return self.bounds[0].value if self.bounds else None

    @property
    def lower_bound(self) -> Exact | None:
        return self.bounds[0].lower_bound if self.bounds else None

    def to_json(self) -> dict[str, object]:
        fields: dict[str, object] = {"status": self.status.value}
        for prefix, (_, lower_bound, value) in zip(("", "second_"), self.bounds, strict=False):
            fields |= exact_to_json(f"{prefix}value", value)
            fields |= exact_to_json(f"{prefix}lower_bound", lower_bound)
        introns = [
            {
                **_place_to_json(place),
                "condition": _said(condition),
                "domain": str(domain),
                "nodes": nodes,
            }
            for place, condition, domain, nodes in self.introns
        ]
        uncut = [replace(f, cuts=()) if f.is_number else f for f in self.tree.features]
        domains = RuleSystem([], uncut).describe()["domains"]
        return {
            **fields,
            "minimize": ",".join(bounds.cost for bounds in self.bounds) or None,
            "stopped": self.stopped.value,
            "seconds": self.seconds,
            "loading_seconds": self.loading_seconds,
            **shape_of(self.tree),
            "before": shape_of(self.original),
            "introns": introns,
            "agreements": [
                {**_place_to_json(place), "ask": name} for place, name in self.agreements
            ],
            "problem": {"kind": "tree", "domains": domains, "within": [*map(_said, self.within)]},
            "tree": self.tree.to_json() if len(self.tree.stored) <= MAX_STORED_NODES else None,
        }

    def __str__(self) -> str:
        introns = [
            f"intron {_where(place)}: {_said(condition)} cannot hold, as"
            f" {printable(f'{condition.feature} is in {domain}')}"
            for place, condition, domain, _ in self.introns[:SHOWN_FINDINGS]
        ]
        agreements = [
            f"question {_where(place)}: all branches of {printable(name)} agree"
            for place, name in self.agreements[:SHOWN_FINDINGS]
        ]
        lines = [*introns, *agreements]
        if more := len(self.introns) + len(self.agreements) - len(lines):
            lines.append(f"… and {more:,} more")
        lines += [""] * bool(lines) + [tree_text(self.tree, SHOWN_LINES), ""]
        before = shape_of(self.original)
        changes = (
            f"{cost} {exact_text(before[cost])} → {exact_text(value)}"
            for cost, value in shape_of(self.tree).items()
        )
        lines.append(", ".join(changes))
        if self.bounds:
            lines.append(f"{self.status}: {', then '.join(map(str, self.bounds))}")
        inputs = f" with {' & '.join(map(_said, self.within))}" if self.within else ""
        stopped = "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"
        return "\n".join(
            [*lines, f"equivalent on all inputs{inputs}, {self.seconds:.3f} s{stopped}"]
        )


def _said(condition: Condition) -> str:
    return f"{printable(condition.feature)} {reply_label(condition.test)}"


def _place_to_json(place: Place) -> dict[str, object]:
    return {"path": [*map(_said, place.path)], "depth": place.depth}


def _where(place: Place) -> str:
    if not place.depth:
        return "at the root"
    return "below " + " & ".join(
        ["…"] * (place.depth > len(place.path)) + [*map(_said, place.path)]
    )
