"""Nondeterministic trees over listed places.

Each variable is a node: a question at a place, or a leaf at a settled one. A node needs a parent,
and a row needs a leaf. Nodes that are equal in place and question can be merged, so one will do.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree_models.bitmasks import member_array
from exactree_models.costs import Cost
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.places import ROOT, Places
from exactree_models.features import Test
from exactree_models.tree import Tree, TreeBuilder

SINK = -1


class CoverNode(NamedTuple):
    place: int
    #: None for a leaf.
    question: int | None
    children: tuple[int, ...]


class PlaceCovers:
    """The nodes are numbered from 1. The root must be unsettled. `check` may raise."""

    def __init__(self, places: Places, check: Callable[[], object]) -> None:
        self.places, self._check = places, check
        self.nodes: dict[int, CoverNode] = {}
        self._parents: dict[int, list[int]] = {}
        for place, options in enumerate(places.options):
            check()
            for question, children in [(None, ())] if places.settled[place] else options:
                self.nodes[variable := len(self.nodes) + 1] = CoverNode(place, question, children)
                for child in children:
                    self._parents.setdefault(child, []).append(variable)
        self.leaves = [variable for variable, node in self.nodes.items() if node.question is None]

    def write(
        self,
        formula: Formula,
        caps: Mapping[Cost, int],
        cost: Cost | None,
        among: Collection[int] | None = None,
        *,
        caps_objective: bool = True,
    ) -> dict[int, int]:
        """Writes the model for the nodes `among`, and returns the formula's variable for each.

        `caps` has nodes, leaves or both, and `cost` is the one to minimize. If it has no nodes, the
        questions are left out, since some lead to every place. A whole model keeps them.
        """
        has_questions = Cost.NODES in caps or self.places.sets.is_whole
        if among is None:
            among = self.nodes if has_questions else self.leaves
        variables = dict(zip(sorted(among), formula.several(len(among)), strict=True))
        covers: list[list[int]] = [[] for _ in range(len(self.places.sets.listing))]
        for node, variable in variables.items():
            self._check()
            place, question, _ = self.nodes[node]
            if place != ROOT and has_questions:
                parents = (variables[p] for p in self._parents[place] if p in variables)
                formula.add([-variable, *parents])
            if question is None:
                for row in member_array(self.places.rows[place]).tolist():
                    covers[row].append(variable)
        formula.extend(covers)
        for capped, cap in caps.items():
            nodes = self.leaves if capped is Cost.LEAVES else self.nodes
            counted = [variables[node] for node in nodes if node in variables]
            if capped is cost:
                formula.objective = dict.fromkeys(counted, 1)
            if capped is not cost or caps_objective:
                formula.at_most(counted, cap)
        return variables

    def arcs(self) -> Iterator[tuple[NDArray[np.intp], tuple[int, int, int]]]:
        """The rows that can take each arc: from a place, to a place or the SINK, by a node.

        Every row takes some way from the root to the sink. So the nodes of any cut across a row's
        arcs make a clause.
        """
        rows = self.places.rows
        for variable, (place, _, children) in self.nodes.items():
            for child in children or (SINK,):
                yield (
                    member_array(rows[place if child == SINK else child]),
                    (place, child, variable),
                )

    def tree(self, chosen: Collection[int]) -> Tree:
        """The tree of the chosen leaves. It takes its questions from the chosen ones if it can."""
        places, listing = self.places, self.places.sets.listing
        used = {variable for variable in self.leaves if variable in chosen}
        below: dict[int, list[int]] = {}
        roots, waiting = [], sorted(used)
        for variable in waiting:
            if (place := self.nodes[variable].place) == ROOT:
                roots.append(variable)
                continue
            parent = max(self._parents[place], key=lambda p: (p in used, p in chosen))
            below.setdefault(parent, []).append(variable)
            if parent not in used:
                used.add(parent)
                waiting.append(parent)
        builder, built = TreeBuilder(listing.features), dict[int, int]()
        for variable in sorted(waiting, key=lambda v: places.rows[self.nodes[v].place].bit_count()):
            place, question, _ = self.nodes[variable]
            if question is None:
                answers = listing.common_answers(member_array(places.rows[place]))
                built[variable] = builder.leaf(answers[0])
                continue
            edges: list[tuple[Test, int]] = [
                (test, built[child])
                for test, part in zip(
                    listing.tests(question), places.sets.parts[question], strict=False
                )
                for child in below[variable]
                if part & places.rows[self.nodes[child].place]
            ]
            name = listing.features[listing.questions[question].feature].name
            built[variable] = builder.ask(name, edges)
        return builder.tree(*(built[root] for root in roots))
