"""What a user can say about how to read a file."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import TypeAlias

from exactree_models.errors import InputError, choose, unknown

Names: TypeAlias = str | int | Iterable[str | int]


class ReadAs(StrEnum):
    TABLE = "table"
    RULES = "rules"
    TRUTH_TABLE = "truth-table"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `exactree.read`, which describes them."""

    decision: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    conflicts: str | None = None
    weights: str | None = None
    k: int | None = None
    read_as: ReadAs | None = None
    header: int | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    #: Whether a row of empty cells stays, as it must where each row gets an answer.
    keep_empty: bool = False

    def refuse(self, source: str, *names: str) -> None:
        """Refuses the named options, so that none is given and silently has no effect."""
        for name in names:
            if getattr(self, name) not in (None, ()):
                flag = f"as {self.read_as}" if name == "read_as" else name
                raise InputError(f"--{flag} does not apply to {source}")

    def allow_only(self, source: str, *names: str) -> None:
        allowed = {*names, "encoding", "keep_empty"}
        self.refuse(source, *(field.name for field in fields(self) if field.name not in allowed))


def way_to_read(given: str | None) -> ReadAs | None:
    if given is not None and str(given).lower() == "key":
        advice = "--as rules reads cells with several values, and --as table takes each as one"
        raise InputError(f"--as key is not supported yet; {advice}")
    return None if given is None else choose(ReadAs, given, "way to read called")


def decimal_mark(given: str | None) -> DecimalMark | None:
    return None if given is None else choose(DecimalMark, given, "decimal mark called")


def as_names(given: Names) -> tuple[str, ...]:
    return (
        tuple(map(str, given))
        if isinstance(given, Iterable) and not isinstance(given, str)
        else (str(given),)
    )


def find_name(given: str, known: Collection[str], kind: str = "column") -> str:
    """The name that a user means: as it is spelled, or in another letter case."""
    if given in known:
        return given
    alike = [name for name in known if name.casefold() == given.strip().casefold()]
    if len(alike) != 1:
        raise unknown(kind, given, known)
    return alike[0]


def find_names(given: Iterable[str], known: Collection[str], kind: str = "column") -> list[str]:
    """Each entry is one name, which may hold commas, or several with commas between them."""
    parts = (part for entry in given for part in ([entry] if entry in known else entry.split(",")))
    return [find_name(part, known, kind) for part in parts if part.strip()]
