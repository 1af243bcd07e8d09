"""What the checker found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from exactree_models.costs import Cost
from exactree_models.values import Exact, answer_text, exact_text, exact_to_json, printable


@dataclass(frozen=True)
class Verdict:
    #: None where the check was stopped before it ended.
    valid: bool | None
    #: Which check was made, such as "rows" or "symbolic".
    check: str
    #: An input on which the tree fails, as feature → value, and how it fails there.
    counterexample: Mapping[str, object] | None = None
    reason: str | None = None
    #: The costs of a valid tree, recomputed. A cost that has no meaning for it is absent.
    costs: Mapping[Cost, Exact] = field(default_factory=dict)
    total_path_length: Exact | None = None
    #: Whether it has one root and no question with overlapping edges.
    deterministic: bool = True

    def __str__(self) -> str:
        if self.valid:
            costs = [f"{cost} {exact_text(value)}" for cost, value in self.costs.items()]
            kind = [] if self.deterministic else ["nondeterministic"]
            return f"valid ({self.check} check)" + "".join(f"\n  {fact}" for fact in kind + costs)
        lines = [f"{'undecided' if self.valid is None else 'invalid'}: {self.reason}"]
        lines += [f"{name} = {answer_text(v)}" for name, v in (self.counterexample or {}).items()]
        return "\n  ".join(map(printable, lines))

    def costs_to_json(self) -> dict[str, object]:
        fields = exact_to_json("total_path_length", self.total_path_length)
        for cost in Cost:
            fields |= exact_to_json(cost.replace("-", "_"), self.costs.get(cost))
        return fields

    def to_json(self) -> dict[str, object]:
        return {
            "valid": self.valid,
            "counterexample": None if self.counterexample is None else dict(self.counterexample),
            "reason": self.reason,
            "check": self.check,
            "deterministic": self.deterministic,
            **self.costs_to_json(),
        }
