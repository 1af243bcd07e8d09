"""The heuristics and the measures γ that a batch compares with the optimum."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from exactree.engines.greedy.algorithm_u import gamma_of
from exactree.engines.greedy.functions import UserFunction, is_built_in, name_of
from exactree.engines.greedy.heuristics import heuristic_of
from exactree.experiments.batch.parcels import packed
from exactree_models.errors import InputError

#: One name or function, a list of them, or a mapping from what the report should call each.
Functions: TypeAlias = (
    str | UserFunction | Sequence[str | UserFunction] | Mapping[str, str | UserFunction]
)


class Contender(NamedTuple):
    """These are fields of a job."""

    heuristic: str | None = None
    function_sha256: str | None = None
    function: str | None = None


def heuristics_of(given: Functions | None) -> list[Contender]:
    def resolved(each: str | UserFunction) -> str | UserFunction:
        heuristic = heuristic_of(each)
        return name_of(heuristic) if is_built_in(each) else heuristic

    return _contenders(given, resolved)


def gammas_of(given: Functions | None) -> list[Contender]:
    return _contenders(given, gamma_of)


def _contenders(
    given: Functions | None, resolved: Callable[[str | UserFunction], object]
) -> list[Contender]:
    if given is None:
        return []
    if isinstance(given, Mapping):
        named = {str(name): resolved(each) for name, each in given.items()}
    else:
        named = {}
        listed = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        for each in listed:
            found = resolved(each)
            name = name_of(found if is_built_in(each) else each)
            if named.setdefault(name, found) != found:
                raise InputError(f"two functions are called {name}; give a mapping of names")
    return [Contender(name, each.sha256, each.text) for name, each in packed(named).items()]
