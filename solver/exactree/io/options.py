"""What a user can say about how to read a file. `exactree.read` explains each option."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import TypeAlias, TypedDict, cast

from exactree.io.files import Location
from exactree_models.errors import InputError, choose, unknown
from exactree_models.frames import Data

#: One name, several with commas between them, or a collection.
Names: TypeAlias = str | int | Iterable[str | int]
#: For each column its values, or texts such as "risk=low,medium,high".
Orders: TypeAlias = Mapping[str, Iterable[object]] | str | Iterable[str]


class ReadAs(StrEnum):
    TABLE = "table"
    RULES = "rules"
    TRUTH_TABLE = "truth-table"
    KEY = "key"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class FileLayout(TypedDict, total=False):
    """Where a file's table is, and how its cells are spelled."""

    header: int | None
    sheet: str | None
    decimal: str | None
    encoding: str | None


class ReadOptions(FileLayout, total=False):
    """The layout, and what the columns and rows mean."""

    decision: str | int | None
    ignore: Names
    keep: Names
    numeric: Names
    integer: Names
    categorical: Names
    ordinal: Orders | None
    conflicts: str | None
    weights: str | None
    k: int | None
    read_as: str | None
    samples: Location | Data | None
    extended: bool
    alone: bool
    given: Mapping[str, object] | None


class UnusedOptionError(InputError):
    """An option was given for a file that it does not apply to."""

    option: str


def checked(given: Mapping[str, object], allowed: type = ReadOptions) -> ReadOptions:
    """Just the options that are set, each in one spelling."""
    options: dict[str, object] = {}
    for name, value in given.items():
        if name not in allowed.__annotations__:
            raise TypeError(unknown("option", name, allowed.__annotations__).cause)
        if value is None or (value is False and ReadOptions.__annotations__[name] is bool):
            continue
        if name == "ordinal":
            options |= {name: orders} if (orders := as_orders(value)) else {}
        elif ReadOptions.__annotations__[name] != Names:
            options[name] = value
        elif names := as_names(value):
            options[name] = names
    if "read_as" in options:
        options["read_as"] = choose(ReadAs, str(options["read_as"]), "way to read called")
    if "decimal" in options:
        options["decimal"] = choose(DecimalMark, str(options["decimal"]), "decimal mark called")
    return cast("ReadOptions", options)


def decimal_mark(options: FileLayout) -> DecimalMark | None:
    return DecimalMark(mark) if (mark := options.get("decimal")) else None


def refuse(options: ReadOptions, source: str, *names: str) -> None:
    """Refuses the named options, so that none is given and silently has no effect."""
    for name in names:
        if name in options:
            flag = f"as {options['read_as']}" if name == "read_as" else name
            error = UnusedOptionError(f"--{flag} does not apply to {source}")
            error.option = name
            raise error


def allow_only(options: ReadOptions, source: str, *names: str) -> None:
    """For a text of rules, which may always be given its encoding and `--as`."""
    allowed = {*names, "encoding", "read_as"}
    refuse(options, source, *(name for name in options if name not in allowed))


def as_names(given: object) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return (str(given),)


def as_orders(given: object) -> dict[str, Iterable[object]]:
    """The values of each ordered category. In a text they have commas between them."""
    pairs = given.items() if isinstance(given, Mapping) else map(_name_and_order, as_names(given))
    orders: dict[str, Iterable[object]] = {}
    for name, order in pairs:
        if str(name) in orders:
            raise InputError(f"the order of {name} is given twice")
        orders[str(name)] = order.split(",") if isinstance(order, str) else order
    return orders


def _name_and_order(text: str) -> tuple[str, str]:
    name, sign, order = text.partition("=")
    if not sign:
        raise InputError(f"--ordinal takes a column and its values, as in {text}=low,medium,high")
    return name.strip(), order


def find_name(given: object, known: Collection[str], kind: str = "column") -> str:
    """The name that a user means: as it is spelled, or in another letter case."""
    if (name := str(given)) in known:
        return name
    alike = [other for other in known if other.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise unknown(kind, name, known)
    return alike[0]


def find_names(given: Names, known: Collection[str], kind: str = "column") -> list[str]:
    """Each entry is one name, which may hold commas, or several with commas between them."""
    entries = ([entry] if entry in known else entry.split(",") for entry in as_names(given))
    return [find_name(part, known, kind) for parts in entries for part in parts if part.strip()]
