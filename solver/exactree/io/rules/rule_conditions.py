"""The left side of a rule in a .rules file."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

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


class Numbers(NamedTuple):
    """The features that are declared as numbers or dates, and all those known to be dates."""

    declared: frozenset[str]
    dates: frozenset[str]


def terms_in(text: str, numbers: Numbers, ordinals: Mapping[str, Feature]) -> list[Term]:
    """The left side of a rule."""
    parts = AND.split(text.translate(SIGNS))
    if not ordinals:
        return [term for part in parts for term in _condition(part.strip(), numbers)]
    return [term for part in parts for term in _among_ordinals(part.strip(), numbers, ordinals)]


def _among_ordinals(text: str, numbers: Numbers, ordinals: Mapping[str, Feature]) -> Sequence[Term]:
    """As `_condition`, which cannot read `risk >= medium` or `low < risk <= high`."""
    pieces = [piece.strip() for piece in text.split(",")]
    if len(pieces) > 1 and all(map(_OPERATOR.search, pieces)) and "{" not in text:
        return [term for piece in pieces for term in _among_ordinals(piece, numbers, ordinals)]
    match [part.strip() for part in _OPERATOR.split(_without_spare_parentheses(text.lstrip("( ")))]:
        case [name, op, level] if op in MIRRORED and unsealed(name) in ordinals:
            compared = [(op, level)]
        case [level, op, name] if op in MIRRORED and unsealed(name) in ordinals:
            compared = [(MIRRORED[op], level)]
        case [left, first, name, second, right] if (
            {first, second} <= MIRRORED.keys() and first[0] == second[0]
        ) and unsealed(name) in ordinals:
            compared = [(MIRRORED[first], left), (second, right)]
        case _:
            return _condition(text, numbers)
    feature = ordinals[unsealed(name)]
    tests = (level_comparison(feature, op, Grammar().value(level)) for op, level in compared)
    return [Term(feature.name, (test,)) for test in tests]


@lru_cache(maxsize=2**14)
def _condition(text: str, numbers: Numbers) -> tuple[Term, ...]:
    text = " ".join(text.lstrip("( ").split())
    if not text:
        raise InputError("a condition is missing")
    text = _EQUALS_SET.sub(_as_membership, _without_spare_parentheses(text), count=1)
    if (match := _MEMBERSHIP.fullmatch(text)) and not _OPERATOR.search(match[1]):
        name = word(match[1], "a feature's name")
        return (Term(name, _options(match[3], name, numbers), negated=bool(match[2])),)
    if "," in text:
        if not all(map(_OPERATOR.search, parts := text.split(","))):
            advice = "write decimals with a point and no other commas, and sets as `in {a, b}`"
            raise InputError(f"what does the comma in {shown(text)} mean? Please {advice}")
        return tuple(term for part in parts for term in _condition(part, numbers))
    match _OPERATOR.split(text):
        case [name, "=" | "==" | "!=" | "<>" as op, given]:
            return (
                Term(word(name, "a feature's name"), (Grammar().value(given),), op in ("!=", "<>")),
            )
        case [left, op, right] if _is_threshold_first(left, right):
            return (Term(word(right, "a feature's name"), (compare(MIRRORED[op], left),)),)
        case [name, op, threshold]:
            return (Term(word(name, "a feature's name"), (compare(op, threshold),)),)
        case [left, first, name, second, right] if {first[0], second[0]} in ({"<"}, {">"}):
            if first in MIRRORED and second in MIRRORED:
                tests = compare(MIRRORED[first], left), compare(second, right)
                # A chain that holds no number stays two conditions, as no range runs backwards.
                options = [span] if (span := between(tests)) else tests
                return tuple(Term(word(name, "a feature's name"), (each,)) for each in options)
    forms = "`colour = red`, `colour in {red, green}` or `age >= 18`, joined by &"
    raise InputError(f"{shown(text)} is not a condition; write conditions such as {forms}")


def _is_threshold_first(left: str, right: str) -> bool:
    if is_number(right):
        return False
    return is_number(left) or bool(days_spelled(left) and not days_spelled(right))


def _as_membership(match: re.Match[str]) -> str:
    return " not in {" if match[1] == "!=" else " in {"


def _without_spare_parentheses(text: str) -> str:
    spare = text.count(")") + text.count("]") - text.count("(") - text.count("[")
    end = len(text)
    while spare > 0 and text[end - 1] in ") ":
        spare -= text[end - 1] == ")"
        end -= 1
    return text[:end].rstrip()


def _options(text: str, name: str, numbers: Numbers) -> tuple[Option, ...]:
    """Brackets that match may hold values, and these may be spelled as a range of dates is."""
    is_enclosed = text[0] + text[-1] in ("{}", "[]", "()")
    point = as_number if is_enclosed and name not in numbers.dates else number_or_day
    options = Grammar(name in numbers.declared, point).alternatives(text)
    is_range = len(options) == 1 and not isinstance(options[0], str)
    if not is_enclosed and not is_range:
        raise InputError(f"{shown(text)} is neither a set {{a, b}} nor a range [1..5)")
    return options
