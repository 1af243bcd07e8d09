"""The left side of a rule in a .rules file."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from exactree.io.rules.grammar import (
    AND,
    MIRRORED,
    SIGNS,
    Grammar,
    between,
    compare,
    is_number,
    shown,
    unsealed,
    word,
)
from exactree_models.conditions import Option, Term, number_or_day
from exactree_models.dates import days_spelled
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.ordinals import level_comparison
from exactree_models.values import as_number

_MEMBERSHIP = re.compile(
    r"(.+?)\s(not\s)?in\s?([{\[(\]].*|[^\s=]{1,40}\s?\.\.\s?\S{1,40})", re.IGNORECASE
)
_EQUALS_SET = re.compile(r" ?(!=|(?<![<>])==?) ?\{")
_OPERATOR = re.compile(r"(<=|>=|==|!=|<>|[=<>])")


@dataclass
class ConditionReader:
    """Reads sealed text, by what the file says of its features."""

    #: The features that are declared as numbers or dates, and all those known to be dates.
    numbers: Collection[str]
    dates: Collection[str]
    ordinals: Mapping[str, Feature]
    _known: dict[str, list[Term]] = field(default_factory=dict)

    def terms(self, text: str) -> list[Term]:
        terms = []
        for part in AND.split(text.translate(SIGNS)):
            if (part := part.strip()) not in self._known:
                self._known[part] = self._condition(part)
            terms += self._known[part]
        return terms

    def _condition(self, text: str) -> list[Term]:
        text = " ".join(text.lstrip("( ").split())
        if not text:
            raise InputError("a condition is missing")
        text = _EQUALS_SET.sub(_as_membership, _without_spare_parentheses(text), count=1)
        if (match := _MEMBERSHIP.fullmatch(text)) and not _OPERATOR.search(match[1]):
            name = _name(match[1])
            return [Term(name, self._options(match[3], name), negated=bool(match[2]))]
        if "," in text:
            if not all(map(_OPERATOR.search, parts := text.split(","))):
                advice = "write decimals with a point and no other commas, and sets as `in {a, b}`"
                raise InputError(f"what does the comma in {shown(text)} mean? Please {advice}")
            return [term for part in parts for term in self._condition(part)]
        match [part.strip() for part in _OPERATOR.split(text)]:
            case [name, "=" | "==" | "!=" | "<>" as op, given]:
                return [Term(_name(name), (Grammar().value(given),), op in ("!=", "<>"))]
            case [left, op, right] if self._is_threshold_first(left, right):
                return self._compared(_name(right), (MIRRORED[op], left))
            case [name, op, threshold]:
                return self._compared(_name(name), (op, threshold))
            case [left, first, name, second, right] if (
                first in MIRRORED and second in MIRRORED and first[0] == second[0]
            ):
                return self._compared(_name(name), (MIRRORED[first], left), (second, right))
        forms = "`colour = red`, `colour in {red, green}` or `age >= 18`, joined by &"
        raise InputError(f"{shown(text)} is not a condition; write conditions such as {forms}")

    def _is_threshold_first(self, left: str, right: str) -> bool:
        if unsealed(left) in self.ordinals or unsealed(right) in self.ordinals:
            return unsealed(left) not in self.ordinals
        if is_number(right):
            return False
        return is_number(left) or bool(days_spelled(left) and not days_spelled(right))

    def _compared(self, name: str, *bounds: tuple[str, str]) -> list[Term]:
        """Each bound is an operator and its threshold."""
        if ordered := self.ordinals.get(name):
            tests = [level_comparison(ordered, op, Grammar().value(level)) for op, level in bounds]
        else:
            tests = [compare(op, threshold) for op, threshold in bounds]
            # A chain that holds no number stays two conditions, as no range runs backwards.
            if span := between(tests):
                return [Term(name, (span,))]
        return [Term(name, (test,)) for test in tests]

    def _options(self, text: str, name: str) -> tuple[Option, ...]:
        """Brackets that match may hold values, and these may be spelled as a range of dates is."""
        is_enclosed = text[0] + text[-1] in ("{}", "[]", "()")
        point = as_number if is_enclosed and name not in self.dates else number_or_day
        options = Grammar(name in self.numbers, point).alternatives(text)
        is_range = len(options) == 1 and not isinstance(options[0], str)
        if not is_enclosed and not is_range:
            raise InputError(f"{shown(text)} is neither a set {{a, b}} nor a range [1..5)")
        return options


def _name(text: str) -> str:
    return word(text, "a feature's name")


def _as_membership(match: re.Match[str]) -> str:
    return " not in {" if match[1] == "!=" else " in {"


def _without_spare_parentheses(text: str) -> str:
    spare = text.count(")") + text.count("]") - text.count("(") - text.count("[")
    end = len(text)
    while spare > 0 and text[end - 1] in ") ":
        spare -= text[end - 1] == ")"
        end -= 1
    return text[:end].rstrip()
