"""A rule, and the conditions that it puts on named features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import isfinite
from typing import Any, NamedTuple, TypeAlias, cast

from exactree_models.dates import Day, as_day
from exactree_models.errors import InputError, unknown
from exactree_models.features import COMPARISONS, Compare, Condition, OneOf, Operator
from exactree_models.values import Answer, Level, Number, as_number, identity, natural_order, symbol


@dataclass(frozen=True, slots=True)
class Between:
    """The numbers that pass two comparisons.

    Parameters
    ----------
    low
        A comparison with > or >=.
    high
        A comparison with < or <=.

    Examples
    --------
    >>> import exactree
    >>> adult = exactree.Between(exactree.Compare(">=", 18), exactree.Compare("<", 65))
    >>> system = exactree.RuleSystem([({"age": adult}, "full fare")], default="reduced")
    >>> exactree.ask(system, {"age": 65}).answer
    'reduced'
    """

    low: Compare
    high: Compare


@dataclass(frozen=True, slots=True)
class Not:
    """Every value but some, "missing" included.

    Parameters
    ----------
    excluded
        A value, a `Compare`, a `Between`, or a collection of those.

    Examples
    --------
    >>> import exactree
    >>> system = exactree.RuleSystem([({"light": exactree.Not("red")}, "go")], default="stop")
    >>> exactree.ask(system, {"light": "green"}).answer
    'go'
    """

    excluded: object


Option: TypeAlias = str | Compare | Between


class Term(NamedTuple):
    """One condition of a rule: the feature meets one of the options, or if `negated`, none."""

    feature: str
    options: tuple[Option, ...]
    negated: bool = False
    #: The options that a file gives and the feature's domain rules out, for messages.
    outside: tuple[Option, ...] = ()

    @property
    def comparisons(self) -> list[Compare]:
        found: list[Compare] = []
        for option in self.options:
            if not isinstance(option, str):
                found += [option] if isinstance(option, Compare) else [option.low, option.high]
        return found


#: What each feature may be, or a sequence of conditions such as ("age", ">=", 18).
Conditions: TypeAlias = Mapping[str, object] | Iterable[Term | Condition | tuple[str, str, object]]


@dataclass(frozen=True, init=False)
class Rule:
    """Conditions that must all hold, and the decision that follows.

    Parameters
    ----------
    conditions
        A mapping gives each feature a value (None is "missing"), a `Compare`, a `Between`, a
        collection of those, or `Not` any of these. A sequence holds triples of a feature, an
        operator and a value.
    decision
        Anything hashable.
    name
        What answers call the rule. Without one, they use its position from 1.
    line
        Where a file states the rule, for messages.

    Examples
    --------
    >>> import exactree
    >>> exactree.Rule({"colour": {"red", "green"}, "student": "yes"}, "accept").decision
    'accept'
    >>> len(exactree.Rule([("age", ">=", 18), ("age", "<", 65), ("colour", "!=", "red")], 1).terms)
    3
    """

    terms: tuple[Term, ...]
    decision: Answer
    name: str | None
    line: int | None

    def __init__(
        self,
        conditions: Conditions,
        decision: Answer,
        name: str | None = None,
        line: int | None = None,
    ) -> None:
        if isinstance(conditions, Mapping):
            terms = tuple([term_of(feature, allowed) for feature, allowed in conditions.items()])
        elif isinstance(conditions, str):
            raise InputError("a rule takes a mapping or triples; parse_rules reads rules as text")
        else:
            terms = tuple(map(_term, conditions))
        try:
            hash(decision)
        except TypeError:
            raise InputError(f"a decision must be hashable, and {decision!r} is not") from None
        self.__dict__.update(terms=terms, decision=decision, name=name, line=line)


def as_rule(given: Rule | tuple[Conditions, Answer], expected: str) -> Rule:
    """`expected` says in a message what the pair should have been."""
    if isinstance(given, Rule):
        return given
    if isinstance(given, tuple | list) and len(given) == 2:
        return Rule(*given)
    raise InputError(f"{expected}, not {given!r:.60}")


def term_of(feature: str, allowed: object) -> Term:
    negated = False
    while isinstance(allowed, Not):
        allowed, negated = allowed.excluded, not negated
    return Term(str(feature), _options(allowed), negated)


def comparison(op: str, threshold: object) -> Compare:
    if isinstance(threshold, Level):
        return Compare(cast("Operator", op), threshold)
    text = symbol(float(threshold) if isinstance(threshold, Fraction) else threshold)
    if (number := number_or_day(text)) is None:
        raise InputError(f"{op} needs a number or a date, and {text[:60]!r} is not one")
    return Compare(cast("Operator", op), number)


def number_or_day(text: str) -> Number | None:
    number = as_number(text)
    return as_day(text) if number is None else number


def meets(value: object, option: Option) -> bool:
    if isinstance(option, str):
        return identity(value) == identity(option)
    if isinstance(option, Between):
        return meets(value, option.low) and meets(value, option.high)
    read = as_day if isinstance(option.threshold, Day) else as_number
    number = value if isinstance(value, Level) else read(symbol(value))
    return number is not None and option.holds(number)


def _options(allowed: object) -> tuple[Option, ...]:
    if isinstance(allowed, OneOf):
        return allowed.values
    if isinstance(allowed, Compare):
        if isinstance(allowed.threshold, float) and not isfinite(allowed.threshold):
            raise InputError(f"a threshold must be finite, not {allowed.threshold}")
        return (comparison(allowed.op, allowed.threshold),)
    if isinstance(allowed, Between):
        return (Between(*cast("tuple[Compare, Compare]", _options([allowed.low, allowed.high]))),)
    if isinstance(allowed, set | frozenset):
        allowed = sorted(allowed, key=natural_order)
    if isinstance(allowed, Iterable) and not isinstance(allowed, str):
        return tuple(dict.fromkeys(option for member in allowed for option in _options(member)))
    if isinstance(allowed, Not):
        raise InputError("Not goes around a whole collection of values, not inside it")
    return (symbol(allowed),)


def _term(condition: Any) -> Term:
    if isinstance(condition, Term):
        return condition
    if not isinstance(condition, tuple | list) or len(condition) not in (2, 3):
        raise InputError(f"a condition is (feature, operator, value), not {condition!r}")
    if len(condition) == 2:
        return term_of(*condition)
    feature, op, value = condition
    if op in COMPARISONS:
        return Term(str(feature), (comparison(op, value),))
    if op in ("=", "==", "in"):
        return term_of(feature, value)
    if op in ("!=", "not in"):
        return term_of(feature, Not(value))
    raise unknown("operator", op, ["=", "!=", "in", "not in", *COMPARISONS])
