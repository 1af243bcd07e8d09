"""Families of rule systems."""

from collections.abc import Iterable
from itertools import chain, product
from typing import Annotated

from exactree.experiments.families.family import MAX_CONDITIONS, IntRange, Random
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.rules import Rule, RuleSystem


def random_rules(
    random: Random,
    n: Annotated[int, IntRange("Features.", 1, limits.MAX_FEATURES)] = 10,
    rules: Annotated[int, IntRange("Rules.", 1, 200_000)] = 10,
    k: Annotated[int, IntRange("Values of each feature.", 2, 100)] = 2,
    shortest: Annotated[int, IntRange("Fewest conditions of a rule, if n allows.", 1, 1_000)] = 2,
    longest: Annotated[int, IntRange("Most conditions of a rule, if n allows.", 1, 1_000)] = 4,
    decisions: Annotated[int, IntRange("Decisions.", 1, 1_000_000)] = 3,
) -> RuleSystem:
    """Rules of random length, with random features, values and decisions."""
    if shortest > longest:
        raise InputError(f"shortest is {shortest}, which is more than longest, {longest}")
    limits.require_at_most(rules * min(longest, n), MAX_CONDITIONS, "conditions")
    names, drawn = _names("f", n), []
    for length in random.randint(min(shortest, n), min(longest, n) + 1, size=rules).tolist():
        # Floyd's sampling takes time by the rule's length, and not by n.
        chosen: set[int] = set()
        tops = range(n - length, n)
        for top, pick in zip(tops, random.randint([top + 1 for top in tops]).tolist(), strict=True):
            chosen.add(top if pick in chosen else pick)
        *values, decision = random.randint([k] * length + [decisions]).tolist()
        drawn.append(
            Rule(dict(zip([names[f] for f in sorted(chosen)], values, strict=True)), decision)
        )
    return _system(drawn, names, k)


def s_m(m: Annotated[int, IntRange("Depth of the tree.", 1, 14)] = 3) -> RuleSystem:
    """S_m: a rule per path of a complete binary tree with 2^m - 1 features. Its depth is m."""
    # Node i has the children 2i and 2i + 1, so a leaf's bits spell its path.
    rules = [
        Rule({f"f{leaf >> up}": leaf >> (up - 1) & 1 for up in range(m, 0, -1)}, leaf - 2**m + 1)
        for leaf in range(2**m, 2 ** (m + 1))
    ]
    return _system(rules, _names("f", 2**m - 1))


def q_m(m: Annotated[int, IntRange("Features.", 1, limits.MAX_FEATURES)] = 4) -> RuleSystem:
    """Q_m: the rules f_i = 0 → 0 and f_i = 1 → 1. Every tree has 2^m leaves."""
    names = _names("f", m)
    return _system([Rule({name: bit}, bit) for name in names for bit in (0, 1)], names)


def multiplexer(m: Annotated[int, IntRange("Address bits.", 1, 14)] = 2) -> RuleSystem:
    """The one of 2^m data bits that m address bits point at. The least depth is m + 1."""
    address, data = _names("a", m), [f"d{index}" for index in range(2**m)]
    rules = [
        Rule({**dict(zip(address, bits, strict=True)), name: 1}, 1)
        for bits, name in zip(product((0, 1), repeat=m), data, strict=True)
    ]
    return _system(rules, address + data, default=0)


def and_or(
    levels: Annotated[int, IntRange("Levels of gates.", 1, 7)] = 2,
    width: Annotated[int, IntRange("Inputs of each gate.", 2, 100)] = 3,
) -> RuleSystem:
    """A complete tree of gates, OR at the top, then AND, and so on. Its depth is width^levels.

    There is a rule for each least set of inputs that makes it true.
    """
    limits.require_at_most(width**levels, limits.MAX_FEATURES, "features")
    terms: list[tuple[int, ...]] = [(0,)]
    for height in range(levels):
        is_or = (levels - height) % 2
        conditions = len(terms[0]) * width * len(terms) ** (1 if is_or else width)
        limits.require_at_most(conditions, MAX_CONDITIONS, "conditions")
        gates = [
            [tuple(gate * width**height + feature for feature in term) for term in terms]
            for gate in range(width)
        ]
        terms = list(chain(*gates)) if is_or else [sum(parts, ()) for parts in product(*gates)]
    names = _names("f", width**levels)
    return _system([Rule({names[f]: 1 for f in term}, 1) for term in terms], names, default=0)


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{index + 1}" for index in range(count)]


def _system(
    rules: list[Rule], names: Iterable[str], k: int = 2, default: int | None = None
) -> RuleSystem:
    return RuleSystem(rules, dict.fromkeys(names, tuple(range(k))), default=default)
