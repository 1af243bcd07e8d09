"""What every result has: what is proved, why the run ended, and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from enum import Enum, StrEnum
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from exactree.runtime.deadline import Stop, Timing
from exactree_models import tree as model
from exactree_models.costs import Cost
from exactree_models.keys import Key
from exactree_models.limits import MAX_STORED_NODES
from exactree_models.problems import Problem
from exactree_models.values import (
    Exact,
    answer_to_json,
    exact_text,
    exact_to_json,
)

if TYPE_CHECKING:
    from exactree.api.tree import Tree

SHOWN_LINES = 200


class Status(StrEnum):
    """What is proved. Why the run stopped is a separate matter."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, value: object, lower_bound: object, *, infeasible: bool = False) -> "Status":
        """From the best checked value, or None if there is none, and the proved bound."""
        if value is None:
            return cls.INFEASIBLE if infeasible else cls.UNKNOWN
        return cls.OPTIMAL if value == lower_bound else cls.FEASIBLE

    @classmethod
    def of_stages(cls, stages: Sequence["Bounds"], *, has_tree: bool) -> "Status":
        """For costs in turn. A first bound of None says that no tree is within the caps."""
        values = [each.value for each in stages] if has_tree else None
        lower_bounds = [each.lower_bound for each in stages]
        return cls.of(values, lower_bounds, infeasible=lower_bounds[:1] == [None])

    @property
    def is_proved(self) -> bool:
        return self in (Status.OPTIMAL, Status.INFEASIBLE)


class Bounds(NamedTuple):
    """Where a cost's optimum lies. `value` is that of the best tree, if there is one."""

    cost: Cost
    lower_bound: Exact | None
    value: Exact | None

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.cost} at least {exact_text(self.lower_bound)}"
        if self.value == self.lower_bound:
            return f"{self.cost} {exact_text(self.value)}"
        return f"{self.cost} {exact_text(self.value)} (at least {exact_text(self.lower_bound)})"


class Staged:
    """A result with `bounds` on costs that were minimized in turn. It may have none."""

    bounds: tuple[Bounds, ...]

    @property
    def value(self) -> Exact | None:
        return self.bounds[0].value if self.bounds else None

    @property
    def lower_bound(self) -> Exact | None:
        return self.bounds[0].lower_bound if self.bounds else None

    def _bounds_text(self) -> str:
        return ", then ".join(map(str, self.bounds))

    def _bounds_json(self) -> dict[str, object]:
        fields: dict[str, object] = {}
        for prefix, (_, lower_bound, value) in zip(("", "second_"), self.bounds, strict=False):
            fields |= {f"{prefix}value": value, f"{prefix}lower_bound": lower_bound}
        return fields | {"minimize": ",".join(each.cost for each in self.bounds) or None}


@dataclass(frozen=True, kw_only=True)
class BaseResult:
    """What every public function's result has: why the run ended, its times, and its JSON."""

    #: The attributes that `to_json` gives, under their own names.
    json_keys: ClassVar[tuple[str, ...]] = ()

    timing: Timing

    @property
    def stopped(self) -> Stop:
        """Why the run ended. This says nothing about what was proved."""
        return self.timing.stopped

    @property
    def seconds(self) -> float:
        """From the problem in memory to the checked answer."""
        return self.timing.seconds

    @property
    def loading_seconds(self) -> float:
        """Spent on imports and on loading or compiling kernels, which `seconds` leaves out."""
        return self.timing.loading_seconds

    @property
    def _why_stopped(self) -> str:
        """The end of a summary line."""
        return "" if self.stopped is Stop.FINISHED else f", stopped: {self.stopped}"

    def to_json(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        named = {key: getattr(self, key) for key in self.json_keys}
        return as_json({**named, **self._more_json(), **self.timing._asdict()})

    def _more_json(self) -> Mapping[str, object]:
        """The keys that are no attributes, or that are not always there."""
        return {}


def certification(certified: bool, uncertified: str | None) -> list[str]:
    """What a report says about the certificate of its bound, if one was asked for."""
    if certified:
        return ["certified: the checker accepts the lower bound"]
    return [f"no certificate: {uncertified}"] if uncertified else []


def users_tree(strategy: model.Strategy | None, names: model.ShownNames = ()) -> "Tree | None":
    """None unless the strategy is a stored tree."""
    from exactree.api.tree import Tree

    return Tree.of(strategy, names) if isinstance(strategy, model.Tree) else None


def as_json(fields: Mapping[str, object]) -> dict[str, Any]:
    """Named values as JSON. A fraction is a number, with its exact text under `KEY_fraction`."""
    converted: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, Fraction):
            converted |= exact_to_json(key, value)
        else:
            converted[key] = _json_value(value)
    return converted


def _json_value(value: Any) -> object:
    if type(value) in (list, tuple):  # First, since a result may hold a million tuples of names.
        return [member if type(member) is str else _json_value(member) for member in value]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Problem | Key):
        return value.describe()
    if isinstance(value, model.Tree):
        from exactree.io.trees.documents import tree_to_json

        return tree_to_json(value) if len(value.stored) <= MAX_STORED_NODES else None
    if hasattr(value, "_asdict"):
        return as_json(value._asdict())
    if is_dataclass(value):
        return as_json(vars(value))
    if isinstance(value, Mapping):
        return as_json(value)
    return answer_to_json(value)
