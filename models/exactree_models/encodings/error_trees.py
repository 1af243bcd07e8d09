"""Deterministic trees over listed places, whose leaves may make errors or need some rows.

A tree's costs are counted on its rows, which are far fewer than the places. Each leaf marks its
first row, and each question the first row outside the branch of its own first row. No two leaves
of a tree mark the same row, and no two questions do.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from exactree_models.bitmasks import member_array
from exactree_models.costs import Cost, Goal
from exactree_models.encodings.formula import Formula, Model
from exactree_models.encodings.places import ROOT, Places
from exactree_models.listing import Listing
from exactree_models.tree import Fork, Leaf, Tree, grown
from exactree_models.values import Answer, Exact


def labelled_by_weight(listing: Listing) -> Listing:
    """Labels each row by its heaviest class. Among rows of one label, no question saves errors."""
    counts = listing.class_counts
    order = np.lexsort((-counts.weight, counts.listed_row))
    heaviest = order[np.searchsorted(counts.listed_row, np.arange(len(listing)))]
    labels = counts.decision[heaviest].astype(np.int32)
    return replace(listing, labels=labels, choices=tuple((each,) for each in counts.classes))


class ErrorTrees:
    """The formula says that a tree is within the goal's caps. The places hold the one on depth.

    Where errors are allowed, their listing must be `labelled_by_weight`.
    """

    def __init__(self, places: Places, goal: Goal, formula: Formula) -> None:
        self._places, self._goal, self._formula = places, goal, formula
        self._listing = listing = places.sets.listing
        self._wrong = formula.several(0 if goal.is_plain else len(listing.class_counts.weight))
        self._leaf_marks, self._question_marks = (formula.several(len(listing)) for _ in range(2))
        self._reached = formula.several(len(places.rows))
        #: For each place that may be a leaf, its variable and its answer.
        self._leaves: dict[int, tuple[int, Answer]] = {}
        self._asks = [formula.several(len(options)) for options in places.options]
        formula.add([self._reached[ROOT]])
        for place, reached in enumerate(self._reached):
            formula.add([-reached, *self._add_leaf(place), *self._asks[place]])
            self._add_questions(place)
        for cost, cap in goal.caps.items():
            if cost is not Cost.DEPTH:
                weights, unit = self.weights(cost)
                formula.at_most(weights, cap // unit)

    def weights(self, cost: Cost) -> tuple[dict[int, int], Exact]:
        """A cost other than depth as whole weights of variables, and what 1 stands for."""
        if not cost.counts_errors:
            questions = self._question_marks if cost is Cost.NODES else ()
            return dict.fromkeys([*self._leaf_marks, *questions], 1), 1
        error, leaf, unit = self._listing.error_units(cost, self._goal.leaf_rules.price)
        errors = error * self._listing.class_counts.weight
        weights = dict(zip(self._wrong, errors.tolist(), strict=True))
        weights |= dict.fromkeys(self._leaf_marks, leaf)
        return {variable: weight for variable, weight in weights.items() if weight}, unit

    def _add_leaf(self, place: int) -> list[int]:
        """The variable that makes the place a leaf, if it may be one."""
        if not (self._goal.allows_errors or self._places.settled[place]):
            return []
        members = member_array(self._places.rows[place])
        if not self._goal.is_plain:
            counts = self._listing.class_counts
            entries = np.flatnonzero(np.isin(counts.listed_row, members)).tolist()
            if counts.rows[entries].sum() < self._goal.leaf_rules.least_rows:
                return []
        if self._goal.allows_errors:
            votes: Counter[int] = Counter()
            for entry in entries:
                votes[counts.decision[entry]] += counts.weight[entry]
            [(heaviest, _)] = votes.most_common(1)
            answer = counts.classes[heaviest]
            wrong = [self._wrong[at] for at in entries if counts.decision[at] != heaviest]
        else:
            answer, wrong = self._listing.common_answers(members)[0], []
        leaf = self._formula.variable()
        self._leaves[place] = leaf, answer
        self._formula.extend((-leaf, each) for each in (self._leaf_marks[members[0]], *wrong))
        return [leaf]

    def _add_questions(self, place: int) -> None:
        rows = self._places.rows
        for ask, (_, children) in zip(self._asks[place], self._places.options[place], strict=True):
            firsts = sorted((rows[child] & -rows[child]).bit_length() - 1 for child in children)
            self._formula.add((-ask, self._question_marks[firsts[1]]))
            self._formula.extend((-ask, self._reached[child]) for child in children)

    def tree(self, model: Model) -> Tree:
        places, listing = self._places, self._listing

        def expand(place: int) -> Leaf | Fork[int]:
            if (leaf := self._leaves.get(place)) and leaf[0] in model:
                return Leaf(leaf[1])
            asked = zip(self._asks[place], places.options[place], strict=True)
            question, children = next(option for ask, option in asked if ask in model)
            child_of = {places.rows[child]: child for child in children}
            parts = (part & places.rows[place] for part in places.sets.parts[question])
            branches = zip(listing.tests(question), parts, strict=False)
            edges = [(test, child_of[part]) for test, part in branches if part]
            return Fork(listing.features[listing.questions[question].feature].name, edges)

        return grown(listing.features, ROOT, expand)
