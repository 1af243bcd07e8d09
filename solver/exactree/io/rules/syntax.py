"""The lines of the .rules format: comments, and which feature each condition is about."""

import json
import re
from functools import lru_cache

from exactree.io.rules import grammar
from exactree.io.rules.grammar import MIRRORED, Grammar, between, compare, is_number, shown, word
from exactree_models.conditions import Option, Term
from exactree_models.errors import InputError

# Where a value is due, #ff0000 starts no comment.
_LEXICON = re.compile(
    grammar.QUOTED
    + r"""| (?P<plain> [=>→{,:] \s*+ \#[0-9a-fA-F]{3,8}\b (?!\s++(?!and\b|then\b)\w) )
          | (?P<comment>\#.*|(?<!\S)//.*) """,
    re.VERBOSE,
)
_MEMBERSHIP = re.compile(
    r"(.+?)\s(not\s)?in\s?([{\[(\]].*|[^\s=]{1,40}\s?\.\.\s?\S{1,40})", re.IGNORECASE
)
_EQUALS_SET = re.compile(r" ?(!=|(?<![<>])==?) ?\{")
_OPERATOR = re.compile(r"(<=|>=|==|!=|<>|[=<>])")
_PLAIN = re.compile(r"-?\w+([.-]\w+)*|\?|\(other\)")
_KEYWORDS = re.compile(r"and|or|not|in|if|then|else|number|true|feature|cost|subset|task", re.I)


def seal(line: str) -> str:
    return grammar.seal(line, _LEXICON)


def quoted(text: str, *, always: bool = False) -> str:
    """A name or a value, as `word` reads it back."""
    if not always and _PLAIN.fullmatch(text) and not _KEYWORDS.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def members(text: str) -> list[str]:
    """The items of a list, which may stand in braces."""
    text = text.strip()
    return grammar.members(text[1:-1] if text[:1] + text[-1:] in ("{}", "[]") else text)


def conditions(text: str, numbers: frozenset[str]) -> list[Term]:
    """The left side of a rule. `numbers` names the features that are declared as numbers."""
    parts = grammar.AND.split(text.translate(grammar.SIGNS))
    return [term for part in parts for term in _conditions(part.strip(), numbers)]


@lru_cache(maxsize=2**14)
def _conditions(text: str, numbers: frozenset[str]) -> tuple[Term, ...]:
    text = " ".join(text.lstrip("( ").split())
    if not text:
        raise InputError("a condition is missing")
    text = _EQUALS_SET.sub(_as_membership, _without_spare_parentheses(text), count=1)
    if (match := _MEMBERSHIP.fullmatch(text)) and not _OPERATOR.search(match[1]):
        name = word(match[1], "a feature's name")
        return (Term(name, _options(match[3], name in numbers), negated=bool(match[2])),)
    if "," in text:
        if not all(map(_OPERATOR.search, parts := text.split(","))):
            advice = "write decimals with a point and no other commas, and sets as `in {a, b}`"
            raise InputError(f"what does the comma in {shown(text)} mean? Please {advice}")
        return tuple(term for part in parts for term in _conditions(part, numbers))
    match _OPERATOR.split(text):
        case [name, "=" | "==" | "!=" | "<>" as op, given]:
            return (
                Term(word(name, "a feature's name"), (Grammar().value(given),), op in ("!=", "<>")),
            )
        case [left, op, right] if is_number(left) and not is_number(right):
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


def _as_membership(match: re.Match[str]) -> str:
    return " not in {" if match[1] == "!=" else " in {"


def _without_spare_parentheses(text: str) -> str:
    spare = text.count(")") + text.count("]") - text.count("(") - text.count("[")
    end = len(text)
    while spare > 0 and text[end - 1] in ") ":
        spare -= text[end - 1] == ")"
        end -= 1
    return text[:end].rstrip()


def _options(text: str, is_number: bool) -> tuple[Option, ...]:
    options = Grammar(is_number).alternatives(text)
    is_range = len(options) == 1 and not isinstance(options[0], str)
    if text[0] + text[-1] not in ("{}", "[]", "()") and not is_range:
        raise InputError(f"{shown(text)} is neither a set {{a, b}} nor a range [1..5)")
    return options
