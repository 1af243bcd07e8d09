"""A tree as a Python function that needs nothing but the standard library."""

import __future__

import ast
import dis
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType

from exactree.io.trees.languages import NestedIfs, spellings
from exactree_models.dates import days_spelled
from exactree_models.descent import vote
from exactree_models.domains import Date, Integer
from exactree_models.features import Compare, Feature
from exactree_models.rules import allowed_ranges
from exactree_models.tree import Tree
from exactree_models.values import Answer, among_numbers, answer_to_json, identity, symbol

_HEAD = '''\
"""A decision tree exported by exactree."""

from __future__ import annotations

import datetime
import functools
import math
import operator
import re
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

FEATURES = {features!r}
INTEGERS = {integers!r}
DATES = {dates!r}
# The least and the greatest number of each allowed range. None is no bound.
RANGES = {ranges!r}
# The values of each categorical feature, by their spellings.
VALUES = {values!r}
# The rank of each value of an ordered category, by its spellings.
RANKS = {ranks!r}
# The characters that a feature's values were written without.
UNPRINTED = {unprinted!r}


def predict(row):
    """The answer for a row: a mapping by name, or a sequence in the order of FEATURES."""
    if not hasattr(row, "keys"):
        row = dict(zip(FEATURES, row, strict=True))'''

_IMPORTED = re.findall(r"import (\w+)$", _HEAD, re.MULTILINE)
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")

_WALK_PARTS = """\
    # A part yields the answers and the further parts that the row reaches in it.
    waiting, seen = [{}], set()
    while waiting:
        reached = waiting.pop()
        if not callable(reached):
            return reached
        if reached not in seen:
            seen.add(reached)
            waiting += reversed(list(reached(row)))"""

_FALLBACK = '''

def _fallback(row):
    """The answer of the model that the tree stands for."""
    return vote([tree(row) for tree in [{trees}]], {classes})'''

_READERS = '''

def _value(row, name):
    text, values = symbol(row[name]), VALUES[name]
    if name in UNPRINTED and text not in values:
        text = text.translate(dict.fromkeys(map(ord, UNPRINTED[name])))
    if values.get("NA") == "?" and means_no_number(text):
        return "?"
    return values.get(text) or values.get(identity(text)) or values.get("(other)", text)


def _number(row, name):
    """A missing number is NaN, which is on neither side of any threshold."""
    value = _plain(row[name])
    if name in RANKS:
        text, ranks = symbol(value), RANKS[name]
        rank = ranks.get(text, ranks.get(identity(text)))
        if rank is None and not means_no_number(text):
            raise ValueError(f"{name} has no value called {text!r}")
        return math.nan if rank is None else rank
    if name in DATES:
        if means_no_number(text := symbol(value)):
            return math.nan
        value = _day(text)
    elif not (isinstance(value, (float, bool)) and math.isfinite(value)):
        if (text := among_numbers(symbol(value))) == "?":
            return math.nan
        if (value := as_number(text)) is None:
            raise ValueError(f"{name} is a number, and {text!r} is not")
    if name in INTEGERS and value % 1:
        raise ValueError(f"{name} is an integer, and {value} is not")
    bound = _day if name in DATES else operator.pos
    if name in RANGES and not any(
        (low is None or bound(low) <= value) and (high is None or value <= bound(high))
        for low, high in RANGES[name]
    ):
        raise ValueError(f"{name} is {row[name]}, which is outside its allowed values")
    return value


@functools.lru_cache(4096)
def _day(text):
    if len(days := days_spelled(text)) != 1:
        raise ValueError(f"{text!r} is no date, or may be either of two")
    return days[0]


def _plain(value):
    """One of NumPy's scalars as one of Python's."""
    if type(value).__module__ != "numpy":
        return value
    return (value.astype("M8[us]") if value.dtype == "M8[ns]" else value).item()


def symbol(value):
    """1, 1.0 and " 1" are all "1". None, NaN and "" are "?", the missing value."""
    if isinstance(value := _plain(value), bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return value.strip() or "?"
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or (value != value) is value or value != value:
        return "?"
    if isinstance(value, Fraction):
        value = round(value) if abs(value) >= FLOAT_WHOLE_LIMIT else float(value)
    return number_text(value) if isinstance(value, (int, float)) else str(value)'''


class _Python(NestedIfs):
    AND, OR, NOT, TRUE = "and", "or", "not ", "True"
    IF, END, GIVE = "if {}:", "", "{} {}"
    FUNCTION, PART, INDENT = "\n\ndef {}(row):", "\n\ndef {}(row):", "    "
    WALK = _WALK_PARTS

    def compares(self, feature: Feature, test: Compare) -> str:
        name, threshold = feature.name, test.threshold
        if feature.levels:
            return f"_number(row, {name!r}) {test.op} RANKS[{name!r}][{symbol(threshold)!r}]"
        if isinstance(feature, Date):
            return f"_number(row, {name!r}) {test.op} _day({symbol(threshold)!r})"
        plain = threshold if isinstance(threshold, int) else float(threshold)
        return f"_number(row, {name!r}) {test.op} {plain!r}"

    def is_missing(self, feature: Feature) -> str:
        return f"_number(row, {feature.name!r}) is math.nan"

    def is_among(self, feature: Feature, values: Sequence[str], *, negated: bool = False) -> str:
        read = f"_value(row, {feature.name!r})"
        if len(values) == 1:
            return f"{read} {'!=' if negated else '=='} {values[0]!r}"
        return f"{read} {'not in' if negated else 'in'} {tuple(values)!r}"

    def literal(self, answer: Answer) -> str:
        return _literal(answer_to_json(answer))

    def refusal(self, cause: str) -> str:
        return f"raise ValueError({cause!r})"


def python_source(tree: Tree) -> str:
    """Nested `if`s, and after them the functions that read a row as the library does."""
    head = _HEAD.format(
        features=tuple(tree.feature_named),
        integers=tuple(f.name for f in tree.features if type(f) is Integer),
        dates=tuple(f.name for f in tree.features if isinstance(f, Date)),
        ranges=allowed_ranges(tree.features),
        values={f.name: spellings(f) for f in tree.features if not f.is_number},
        ranks={f.name: f.ranks for f in tree.features if f.levels},
        unprinted={f.name: f.unprinted for f in tree.features if f.unprinted},
    )
    python = _Python(tree)
    lines = [head, *python.statements()]
    shared: list[Callable[..., object]] = [identity, among_numbers, days_spelled]
    if tree.fallback:
        classes = python.literal(tree.fallback.classes)
        lines.append(_FALLBACK.format(trees=", ".join(python.fallback_names), classes=classes))
        shared.append(vote)
    return "\n".join([*lines, _READERS, *_definitions(shared)]) + "\n"


def _literal(answer: object) -> str:
    if isinstance(answer, list):
        return f"({', '.join(map(_literal, answer))}{',' * (len(answer) == 1)})"
    return repr(answer)


def _definitions(functions: list[Callable[..., object]]) -> Iterator[str]:
    """The library's own source of some functions and of all they use, so that the two agree."""
    # `symbol` needs NumPy, so _READERS has one of its own.
    defined = {"symbol", *_IMPORTED, *(function.__name__ for function in functions)}
    constants = []
    for function in (waiting := list(functions)):
        source = inspect.getsource(function).rstrip()
        yield "\n\n" + source
        for name in sorted(_names_used(source) & function.__globals__.keys() - defined):
            defined.add(name)
            if isinstance(value := function.__globals__[name], FunctionType):
                waiting.append(value)
            else:
                constants.append(f"{name} = {_constant(value)}")
    yield "\n"
    yield from constants


def _names_used(source: str) -> set[str]:
    """Those in a function's code, nested scopes included. Annotations are never evaluated."""
    module = compile(source, "", "exec", __future__.annotations.compiler_flag)
    names: set[str] = set()
    for code in (waiting := [module]):
        names.update(step.argval for step in dis.get_instructions(code) if step.opname in _LOADS)
        waiting += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return names


def _constant(value: object) -> str:
    if isinstance(value, re.Pattern):
        return f"re.compile({value.pattern!r}, {value.flags})"
    # This fails for what has no literal, where leaving it out would break the exported code.
    return repr(ast.literal_eval(repr(value)))
