"""What the checker found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from exactree_models.costs import Cost
from exactree_models.values import Exact, answer_text, exact_text, exact_to_json, printable


@dataclass(frozen=True)
class Verdict:
    """What `verify` returns: whether a tree is right, and if not, an input that shows it.

    Attributes
    ----------
    valid
        Whether the tree is right. None if the check was stopped before it ended.
    check
        Which check was made, such as "rows" or "symbolic".
    counterexample
        An input on which the tree fails, with each feature's value by its name.
    reason
        How the tree fails there, or why the check was stopped.
    costs
        The costs of a valid tree by name, recomputed. One that has no meaning for it is absent.
        A tree that only gives some rows of a table wrong answers has its "errors" here.
    total_path_length
        The questions that all inputs take together, each input counted by its weight.
    deterministic
        Whether the tree has one root and no question whose branches overlap.
    """

    valid: bool | None
    check: str
    counterexample: Mapping[str, object] | None = None
    reason: str | None = None
    costs: Mapping[Cost, Exact] = field(default_factory=dict)
    total_path_length: Exact | None = None
    deterministic: bool = True

    def __str__(self) -> str:
        if self.valid:
            shown = (pair for pair in self.costs.items() if pair[0] is not Cost.PENALIZED_ERRORS)
            costs = [f"{cost} {exact_text(value)}" for cost, value in shown]
            kind = [] if self.deterministic else ["nondeterministic"]
            return f"valid ({self.check} check)" + "".join(f"\n  {fact}" for fact in kind + costs)
        lines = [f"{'undecided' if self.valid is None else 'invalid'}: {self.reason}"]
        lines += [f"{name} = {answer_text(v)}" for name, v in (self.counterexample or {}).items()]
        if Cost.ERRORS in self.costs:
            lines.append(f"errors in all: {exact_text(self.costs[Cost.ERRORS])}")
        return "\n  ".join(map(printable, lines))

    def costs_to_json(self) -> dict[str, object]:
        fields = exact_to_json("total_path_length", self.total_path_length)
        costs = {Cost.ERRORS: 0, **self.costs} if self.valid else self.costs
        for cost in Cost:
            if cost is not Cost.PENALIZED_ERRORS:
                fields |= exact_to_json(cost.replace("-", "_"), costs.get(cost))
        return fields

    def to_json(self) -> dict[str, object]:
        """The object that the command prints with `--json`."""
        return {
            "valid": self.valid,
            "counterexample": None if self.counterexample is None else dict(self.counterexample),
            "reason": self.reason,
            "check": self.check,
            "deterministic": self.deterministic,
            **self.costs_to_json(),
        }
