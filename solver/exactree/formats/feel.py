"""The part of DMN's expression language that needs no evaluation: literals and unary tests."""

import json
import re
from typing import NamedTuple

from exactree.formats.text import excerpt
from exactree_models.conditions import Between, Option, comparison
from exactree_models.errors import InputError
from exactree_models.values import MISSING, as_number, symbol

Literal = str | int | float | bool | None

_NUMBER = r"[-+]?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]{1,3})?"
_LITERAL = rf'"(?:[^"\\]|\\.)*+"|{_NUMBER}|true|false|null'
_TEST = re.compile(
    rf"""\s*+(?: (?P<open>[\[(\]]) \s*(?P<low>{_NUMBER})\s* \.\.
                \s*(?P<high>{_NUMBER})\s* (?P<close>[\])\[])
              | (?P<op>[<>]=?)\s*(?P<threshold>{_NUMBER})
              | =?\s*(?P<literal>{_LITERAL})
            )\s*+(?:,(?=.)|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_NEGATION = re.compile(r"not\s*\((.*)\)|!=([^,]*)", re.DOTALL)
_TYPOGRAPHY = str.maketrans({"≤": "<=", "≥": ">=", "−": "-"})
_WORDS: dict[str, Literal] = {"true": True, "false": False, "null": None}


class Tests(NamedTuple):
    """A cell's alternatives. `kinds` has "string", "number" or "boolean" for those among them."""

    options: tuple[Option, ...]
    negated: bool
    kinds: frozenset[str]


def literal(text: str) -> Literal:
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(_NUMBER, text) and (number := as_number(text)) is not None:
        whole = re.fullmatch("[-+]?[0-9]{1,300}", text)
        return int(text) if whole else int(number) if number.is_integer() else number
    if text.startswith('"'):
        try:
            string: str = json.loads(text.replace("\\'", "'"), strict=False)
            return string.encode().decode()
        except ValueError:
            pass
    supported = "a quoted string, a number, true, false or null"
    raise InputError(f"the expression {excerpt(text)} is not supported; it must be {supported}")


def unary_tests(cell: str) -> Tests | None:
    """None stands for a cell that any value passes."""
    if (text := cell.strip()) in ("", "-"):
        return None
    if '"' not in text:
        text = text.translate(_TYPOGRAPHY)
    if negation := _NEGATION.fullmatch(text):
        text = negation[1] or negation[2] or ""
    options: list[Option] = []
    kinds = set()
    position = 0
    while position < len(text) or not options:
        if not (test := _TEST.match(text, position)):
            supported = "values, lists, comparisons and ranges of numbers, null, not(…) and -"
            raise InputError(f"the expression {excerpt(cell)} is not supported, only {supported}")
        option, kind = _option(test)
        options.append(option)
        kinds.add(kind)
        position = test.end()
    return Tests(tuple(options), bool(negation), frozenset(kinds - {"null"}))


def _option(test: re.Match[str]) -> tuple[Option, str]:
    if test["op"]:
        return comparison(test["op"], test["threshold"]), "number"
    if test["open"]:
        low = comparison(">=" if test["open"] == "[" else ">", test["low"])
        return Between(
            low, comparison("<=" if test["close"] == "]" else "<", test["high"])
        ), "number"
    value = literal(test["literal"])
    if isinstance(value, str) and (value == MISSING or symbol(value) != value):
        cause = "an input's values are trimmed, and an empty text or ? is null"
        raise InputError(f"the string {test['literal']} is not supported: {cause}")
    kinds = {str: "string", bool: "boolean", int: "number", float: "number"}
    return symbol(value), kinds.get(type(value), "null")
