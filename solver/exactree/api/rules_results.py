"""What `rules` returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from exactree.api.results import SHOWN_LINES, BaseResult, Status
from exactree.io.files import Location
from exactree.io.rules.rule_writer import quoted, rule_text, rules_text
from exactree.io.summary import amount, problem_text
from exactree.io.trees.documents import test_to_json
from exactree_models.bitmasks import lowest, members
from exactree_models.covers import unmatched_answer
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.problems import Problem
from exactree_models.rules import Rule, RuleSystem
from exactree_models.values import Answer, answer_text, answer_to_json, printable


@dataclass(frozen=True, kw_only=True)
class _FoundRules(BaseResult):
    status: Status
    system: RuleSystem | None = field(repr=False)
    default: Answer
    engine: str
    problem: Problem = field(repr=False)

    @property
    def shortest(self) -> RuleSystem | None:
        """The shortest equivalent system that was found."""
        return self.system

    def save(self, path: Location) -> None:
        """Writes `shortest` as a .rules, .csv, .xlsx, .dmn or .pla file."""
        from exactree.io.rules.writers import write_rules

        if self.shortest is None:
            raise InputError("there are no rules to save, since the run stopped before it had any")
        write_rules(self.shortest, path)

    def _report(self, lines: list[str], summary: str, advice: Iterable[str] = ()) -> str:
        shown = lines[:SHOWN_LINES]
        if len(lines) > SHOWN_LINES:
            shown.append(f"… and {len(lines) - SHOWN_LINES:,} more; --out and --json have them all")
        if self.shortest and self.shortest.default is not None:
            shown.append(f"else -> {quoted(answer_text(self.shortest.default))}")
        shown = list(map(printable, [*shown, *advice]))
        parts = problem_text(self.problem.describe()), "\n".join(shown)
        return "\n\n".join([*filter(None, parts), f"{self.status}: {summary}{self._why_stopped}"])


def _rules_json(system: RuleSystem) -> list[dict[str, object]]:
    condition = cache(lambda at, mask: _condition_json(system.features[at], mask))
    return [
        {
            "conditions": [condition(at, mask) for at, mask in box.items()],
            "answer": answer_to_json(rule.decision),
            "text": rule_text(rule),
        }
        for rule, box in zip(system.rules, system.masks, strict=True)
    ]


def _condition_json(feature: Feature, mask: int) -> dict[str, object]:
    values = [feature.values[code] for code in members(mask >> feature.intervals)]
    if not (numbers := mask & (1 << feature.intervals) - 1):
        return {"feature": feature.name, "values": values}
    low, high = lowest(numbers), numbers.bit_length()
    tests = [feature.tests(low - 1)[1]] if low else []
    tests += [feature.tests(high - 1)[0]] if high < feature.intervals else []
    return {"feature": feature.name, "values": values, "range": list(map(test_to_json, tests))}


def _bounded(count: int, noun: str, lower_bound: int | None) -> str:
    bound = "" if lower_bound in (None, count) else f" (at least {lower_bound:,})"
    return amount(count, noun) + bound


@dataclass(frozen=True, kw_only=True)
class RulesResult(_FoundRules):
    """What `rules` returns.

    Attributes
    ----------
    status
        `optimal` if no fewer rules will do, `feasible` if fewer may, or `unknown` if the run
        stopped before it had any. With "rules,conditions", `optimal` holds for both.
    value, lower_bound
        How many rules there are, without the `else`, and what no equivalent rules can beat.
    conditions, conditions_lower_bound
        How many conditions the rules have together. The bound says what the fewest rules cannot
        beat. Without "rules,conditions" it is None unless the two are equal.
    rules
        The rules, which an independent check has passed. Their order does not matter.
    system
        The same as a `RuleSystem`, with the `else` as its default.
    merged
        If the search ends unproved on a large system whose decisions overlap: the source with some
        of its own rules merged, where that is shorter. It is read as the source is. Otherwise None.
    shortest
        `merged` if there is one, and otherwise `system`. `save` writes it to a file.
    default, engine, problem
        The answer of the `else` and the engine that were asked for, and the problem as it was read.
    """

    json_keys = (
        *("status", "value", "lower_bound", "conditions", "conditions_lower_bound"),
        *("engine", "problem"),
    )

    value: int | None
    lower_bound: int
    conditions: int | None
    conditions_lower_bound: int | None
    merged: RuleSystem | None = field(repr=False)

    @property
    def shortest(self) -> RuleSystem | None:
        return self.merged or self.system

    @property
    def rules(self) -> tuple[Rule, ...] | None:
        return self.system.rules if self.system else None

    def _more_json(self) -> dict[str, object]:
        return {
            "rules": self.system and _rules_json(self.system),
            "else": answer_to_json(self.default),
            "merged": self.merged and rules_text(self.merged),
        }

    def _advice(self) -> Iterator[str]:
        if not isinstance(source := self.problem, RuleSystem):
            return
        if self.merged:
            sizes = f"{len(source.rules):,} rules merged into {len(self.merged.rules):,}"
            yield f"# These are the source's {sizes}, for the task {self.merged.task.name}."
            yield "# The counts below are of rules that hold in any order."
        elif self.value is None or self.value > len(source.rules):
            yield "# Rules that hold in any order can be many more than the source's."
        if self.default is None and (rest := unmatched_answer(source)) is not None:
            yield f"# --else {answer_text(rest)} would leave that answer to an else line."

    def __str__(self) -> str:
        if self.value is None or self.conditions is None:
            summary = f"no rules yet, and it takes at least {self.lower_bound:,}"
        else:
            conditions = _bounded(self.conditions, "condition", self.conditions_lower_bound)
            summary = f"{_bounded(self.value, 'rule', self.lower_bound)} with {conditions}"
        lines = list(map(rule_text, self.shortest.rules if self.shortest else ()))
        return self._report(lines, summary, self._advice())


@dataclass(frozen=True, kw_only=True)
class RowRulesResult(_FoundRules):
    """What `rules` returns with `each`.

    Attributes
    ----------
    status
        `optimal` if every row's rule is proved best, `feasible` if not, or `unknown` if the run
        stopped before every row had one.
    rules
        A rule for each distinct row, in the table's order.
    rows, coverages
        For each of those, its row counted from 0, and how many of the table's rows meet it.
    total_length, total_coverage
        The sums of their numbers of conditions, and of their coverages.
    system
        The distinct rules as a `RuleSystem`. `save` writes it to a file.
    each, default, engine, problem
        What was asked for, and the problem as it was read.
    """

    json_keys = ("status", "each", "total_length", "total_coverage", "engine", "problem")

    each: str
    rows: tuple[int, ...] = field(repr=False)
    coverages: tuple[int, ...] = field(repr=False)
    #: For each row, its rule's place in `system`.
    places: tuple[int, ...] = field(repr=False)

    @property
    def rules(self) -> tuple[Rule, ...] | None:
        return tuple(map(self.system.rules.__getitem__, self.places)) if self.system else None

    @property
    def total_length(self) -> int | None:
        return sum(len(rule.terms) for rule in self.rules or ()) if self.system else None

    @property
    def total_coverage(self) -> int | None:
        return sum(self.coverages) if self.system else None

    def _more_json(self) -> dict[str, object]:
        if self.system is None:
            return {"rules": None, "else": answer_to_json(self.default)}
        distinct = _rules_json(self.system)
        own = zip(self.rows, self.places, self.coverages, strict=True)
        rules = [{"row": row + 1, **distinct[at], "coverage": count} for row, at, count in own]
        return {"rules": rules, "else": answer_to_json(self.default)}

    def __str__(self) -> str:
        if self.system is None:
            return self._report([], "no rules yet")
        own = zip(self.rows, self.rules or (), self.coverages, strict=True)
        lines = [f"row {row + 1}: {rule_text(rule)}  # covers {n:,}" for row, rule, n in own]
        totals = f"total length {self.total_length:,}, total coverage {self.total_coverage:,}"
        sizes = f"{amount(len(self.rows), 'row')}, {amount(len(self.system.rules), 'rule')}"
        return self._report(lines, f"{sizes}, {totals}")
