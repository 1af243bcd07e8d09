"""The fields of a tree's JSON, each of the kind that it must be. A fault names its place."""

import json
import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from exactree_models import limits
from exactree_models.dates import Day, as_day
from exactree_models.errors import InputError
from exactree_models.values import FLOAT_WHOLE_LIMIT, Answer, Number, symbol

T = TypeVar("T")

ID_TYPES = (int, float, str)
_KIND_NAMES: dict[type, str] = {list: "a list", dict: "an object", str: "text"}


def shown(value: object) -> str:
    if isinstance(value, list | dict):
        return _KIND_NAMES[type(value)]
    return json.dumps(value, ensure_ascii=False, default=str)[:60]


def present(entry: object, key: str, where: str) -> Any:
    if not isinstance(entry, dict):
        raise InputError(f"{where} must be an object, not {shown(entry)}")
    if key not in entry:
        raise InputError(f'{where} has no "{key}"')
    return entry[key]


def field(entry: object, key: str, kind: type[T], where: str) -> T:
    if not isinstance(value := present(entry, key, where), kind):
        raise InputError(f'"{key}" of {where} must be {_KIND_NAMES[kind]}, not {shown(value)}')
    return value


def optional(document: dict[str, Any], key: str, kind: type[T]) -> T | None:
    return field(document, key, kind, "the tree") if key in document else None


def node_id(entry: object, key: str, where: str) -> object:
    if type(name := present(entry, key, where)) not in ID_TYPES:
        raise InputError(f'"{key}" of {where} must be a number or text, not {shown(name)}')
    return name


def symbols(values: Iterable[object], where: str) -> tuple[str, ...]:
    if any(isinstance(value, list | dict) for value in values):
        raise InputError(f"each value of {where} must be text or a number")
    return tuple(map(symbol, values))


def values_in(entry: object, where: str) -> tuple[str, ...]:
    if not (values := symbols(field(entry, "values", list, where), where)):
        raise InputError(f'"values" of {where} is empty')
    return tuple(dict.fromkeys(values))


def as_date(value: object, what: str) -> Day:
    if not isinstance(value, str) or (day := as_day(value)) is None:
        raise InputError(f"{what} must be a date such as 2025-01-31, not {shown(value)}")
    return day


def as_finite(value: Any, what: str) -> Number:
    if type(value) is int and abs(value) >= FLOAT_WHOLE_LIMIT:
        return value
    if not is_float(value):
        raise InputError(f"{what} must be a finite number, not {shown(value)}")
    return float(value)


def is_float(value: Any) -> bool:
    """Whether it is a finite number that a float holds exactly."""
    return (
        type(value) in (int, float) and abs(value) <= sys.float_info.max and float(value) == value
    )


def answer_from_json(value: Any, where: str, nesting: int = 0) -> Answer:
    limits.require_at_most(nesting, limits.MAX_NESTING, f"levels of nesting in {where}")
    if isinstance(value, list):
        return tuple(answer_from_json(member, where, nesting + 1) for member in value)
    if isinstance(value, dict) or (isinstance(value, float) and not is_float(value)):
        raise InputError(f"the answer of {where} must be text, a finite number, null or a list")
    answer: Answer = value
    return answer
