"""Many-valued decisions: a set of decisions, of which any member will do."""

import re
from collections.abc import Sequence

from exactree_models.errors import InputError
from exactree_models.values import Answer, answer_key, identity, natural_order

# A member may be in quotes, as it is where Python wrote the set.
_MEMBER = re.compile(r"""\s*+(?:"([^"]*+)"|'([^']*+)'|([^,]++))""")


def is_set(decision: Answer) -> bool:
    if isinstance(decision, str):
        return decision.startswith("{") and decision.endswith("}")
    return isinstance(decision, frozenset)


def members_of(decisions: Sequence[Answer]) -> list[tuple[Answer, ...]]:
    """Each decision's members in order. A decision that is no set is its own only member."""
    # Where the plain decisions are numbers, the 1 in the text "{1, 2}" is that number.
    typed = {identity(each): each for each in decisions if isinstance(each, int | float)}
    listed: list[tuple[Answer, ...]] = []
    for decision in decisions:
        members: list[Answer]
        if not is_set(decision):
            members = [decision]
        elif isinstance(decision, frozenset):
            members = list(decision)
        else:
            texts = ("".join(parts).strip() for parts in _MEMBER.findall(str(decision)[1:-1]))
            members = [typed.get(identity(text), text) for text in texts if text]
        if not members:
            raise InputError("a decision is the empty set, so no answer would do for its row")
        listed.append(union([members]))
    return listed


def union(sets: Sequence[Sequence[Answer]]) -> tuple[Answer, ...]:
    distinct = {answer_key(member): member for members in sets for member in members}
    return tuple(sorted(distinct.values(), key=natural_order))
