"""The nondeterministic tree whose paths are some certificates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import heapify, heappop, heappush

from exactree.engines.recursion import Recursion, unwound
from exactree.runtime.deadline import Deadline
from exactree_models.certificates import Certificate
from exactree_models.features import Compare, Condition, Cut, Feature, Test
from exactree_models.tree import Tree, TreeBuilder


def tree_of(
    features: Sequence[Feature], certificates: Iterable[Certificate], deadline: Deadline
) -> Tree:
    """Each subtree is stored in one piece, so that a check holds the rows of few nodes at once."""
    builder = TreeBuilder(features)

    def roots(group: list[Certificate]) -> Recursion[list[int]]:
        for conditions, answer in group:
            if not conditions:
                return [builder.leaf(answer)]
        nodes = []
        for name, behind in _by_first_question(group):
            deadline.check()
            edges = []
            for test in sorted(behind, key=str):
                children = yield roots(behind[test])
                edges += [(test, child) for child in children]
            nodes.append(builder.ask(name, edges))
        return nodes

    return builder.tree(*unwound(roots(list(certificates))))


def _by_first_question(
    group: Sequence[Certificate],
) -> Iterator[tuple[str, dict[Test, list[Certificate]]]]:
    """The commonest question among those left, and by its replies the rest of each certificate."""
    asking: dict[tuple[str, Cut | None], dict[int, Condition]] = defaultdict(dict)
    for number, (conditions, _) in enumerate(group):
        for condition in conditions:
            name, test = condition
            asking[name, test.cut if isinstance(test, Compare) else None][number] = condition
    queue = [(-len(own), at, name, own) for at, ((name, _), own) in enumerate(asking.items())]
    heapify(queue)
    taken: set[int] = set()
    while len(taken) < len(group):
        _, at, name, own = heappop(queue)
        # Counts only fall, so a question whose count is up to date is the commonest.
        if not taken.isdisjoint(own):
            left = {number: own[number] for number in own if number not in taken}
            heappush(queue, (-len(left), at, name, left))
            continue
        taken.update(own)
        behind = defaultdict(list)
        for number, asked in own.items():
            conditions, answer = group[number]
            rest = tuple([condition for condition in conditions if condition != asked])
            behind[asked.test].append(Certificate(rest, answer))
        yield name, behind
