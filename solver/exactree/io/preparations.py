"""`--before` and `--setup` as a user writes them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from exactree.io.arguments import Precedences, SetupList
from exactree.io.options import find_name, find_names
from exactree_models.errors import InputError
from exactree_models.features import Feature, Setup
from exactree_models.preparations import Preparations
from exactree_models.values import exact


def read_preparations(
    features: Sequence[Feature], before: Precedences | None, setup: SetupList | None
) -> Preparations:
    """Where an option is not given, the features keep what they have."""
    preparations, names = Preparations.of(features), [feature.name for feature in features]
    if before:
        preparations = replace(preparations, prerequisites=_prerequisites(before, names))
    if setup:
        preparations = replace(preparations, setups=_setups(setup, names))
    return preparations


def _entries(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _prerequisites(before: Precedences, names: Collection[str]) -> dict[str, tuple[str, ...]]:
    if isinstance(before, Mapping):
        raise InputError("before takes pairs such as [('a', 'b')]; a mapping could mean either way")
    earlier: dict[str, dict[str, None]] = {}
    for entry in _entries(before):
        for pair in _pairs(entry, names):
            first, second = (find_name(name, names, "feature") for name in pair)
            earlier.setdefault(second, {})[first] = None
    return {name: tuple(firsts) for name, firsts in earlier.items()}


def _pairs(entry: object, names: Collection[str]) -> Iterator[Sequence[object]]:
    """The pairs in `a:b`, `a:b,c`, `a:b:c` or `a:b,c:d`."""
    if isinstance(entry, tuple | list) and len(entry) == 2:
        yield entry
        return
    text = str(entry)
    # The names of a lone pair may hold commas and colons themselves.
    halves = ((text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":")
    if lone := next((pair for pair in halves if set(pair) <= set(names)), None):
        yield lone
        return
    first: list[str] = []
    for part in text.split(","):
        chain = part.split(":") if ":" in part else [*first, part]
        if len(chain) < 2 or not all(map(str.strip, chain)):
            raise InputError(f"--before takes two features, as in a:b, and not {entry!r}")
        yield from pairwise(chain)
        first = chain[-2:-1]


def _setups(given: SetupList, names: Collection[str]) -> dict[str, tuple[Setup, ...]]:
    entries = given.items() if isinstance(given, Mapping) else map(_split, _entries(given))
    setups, seen = dict[str, tuple[Setup, ...]](), set()
    for name, terms in entries:
        if not (isinstance(terms, tuple | list) and len(terms) == 2):
            raise InputError(f"the setup {name} needs a pair (price, features), not {terms!r}")
        if name in seen:
            raise InputError(f"the setup {name} is given twice")
        seen.add(name)
        setup = Setup(str(name), exact(terms[0], f"the price of the setup {name}"))
        if not (members := dict.fromkeys(find_names(terms[1], names, "feature"))):
            raise InputError(f"the setup {name} has no features")
        for member in members:
            setups[member] = (*setups.get(member, ()), setup)
    return setups


def _split(entry: object) -> tuple[str, tuple[str, str]]:
    name, _, rest = str(entry).partition("=")
    price, colon, members = rest.partition(":")
    if not (colon and name.strip()):
        example = "as in lab=50:a,b,c"
        raise InputError(f"--setup takes a name, a price and features, {example}, not {entry!r}")
    return name.strip(), (price, members)
