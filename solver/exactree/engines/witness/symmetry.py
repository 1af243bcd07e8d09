"""A branch and bound for symmetric tables: subtables with one normal form are solved once."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import numpy as np

from exactree.engines.witness.logbook import logbook
from exactree.engines.witness.normal_forms import Subtable, literals_per_colour, normal_form
from exactree.engines.witness.objective import Objective, least_depths
from exactree.runtime.budget import Budget, OutOfRoom, Work, completed
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.listing import Listing, Path, Rows

# The root's branches must be alike in groups of so many, on average. With less symmetry, as in
# tic-tac-toe, the witness search is far faster.
FEWEST_ALIKE = 4
MOST_LITERALS = 512
# The classes may take this fraction of the memory cap.
MEMORY_SHARE = 8
# The table's cells have several copies while they are put in order.
BYTES_PER_CELL, BYTES_PER_CLASS, BYTES_PER_BRANCH = 20, 600, 50
# A normal form takes as long as so many nodes of the witness search, and more for its cells.
EFFORT_PER_FORM, CELLS_PER_EFFORT = 100, 100


def work(listing: Listing, run: Run) -> Work[None]:
    """Solves a goal without caps, unless the table shows little symmetry or takes too much room."""
    if run.goal.caps or logbook.get() is not None:  # A certificate has no step for renaming.
        return
    if listing.has_free_choices or listing.arities.sum() > MOST_LITERALS:
        return
    if run.goal.cost.is_priced and any(each.may_be_free_again for each in listing.features):
        return
    with suppress(OutOfRoom):
        search = ClassSearch(listing, run)
        if literals_per_colour(search.table) >= FEWEST_ALIKE:
            yield from search.work()


@dataclass(eq=False, slots=True)
class _Class:
    """The subtables that have one normal form."""

    #: None for those that need no question.
    form: Subtable | None
    #: No tree for them costs less.
    lower: int
    #: For each of the form's questions, the classes of its branches. Empty until needed.
    branches: list[list["_Class"]]
    #: The question that starts a tree of cost `lower`. The class is solved once it has one.
    chosen: int | None = None

    @property
    def rows(self) -> int:
        return 0 if self.form is None else len(self.form.cells)


class ClassSearch:
    """For rows with one answer each, and questions that cost the same whatever was asked before."""

    def __init__(self, listing: Listing, run: Run) -> None:
        self._listing, self._run, self._cost = listing, run, run.goal.cost
        self._budget = Budget(run.deadline, memory=run.settings.memory_bytes // MEMORY_SHARE)
        questions = range(listing.question_starts[-1])
        self._size = BYTES_PER_CELL * len(listing) * (len(questions) + 1)
        self._budget.hold(self._size)
        if self._cost.is_worst_case:
            self._objective = Objective(listing, (), self._cost)
        else:
            self._objective = Objective(listing, (self._cost,), None)
        cells = np.array([*map(listing.replies, questions), listing.labels], np.int32).T.copy()
        prices = np.array(self._objective.prices, np.int64)[listing.features_asked]
        self.table = Subtable(cells, self._objective.weights, prices)
        self._widest = max(2, int(cells[:, :-1].max()) + 1)
        self._least_depths = least_depths(np.arange(len(listing.choices) + 1), self._widest)
        self._leaf = _Class(None, int(self._cost in (Cost.NODES, Cost.LEAVES)), [])
        self._classes: dict[Subtable, _Class] = {}

    def work(self) -> Work[None]:
        objective, run = self._objective, self._run
        form, _ = normal_form(self.table)
        root = self._class_of_form(form)
        root.branches = yield from self._branches(form)
        branches = list(chain(*root.branches))
        if len(branches) < FEWEST_ALIKE * len(set(branches)):
            return  # The colours tied by chance, as in any truth table with as many 0s as 1s.
        target = objective.ceiling if run.upper is None else objective.units(self._cost, run.upper)
        yield from self._solve(root, target)
        lower = root.lower * objective.unit(self._cost)
        run.prove(int(lower) if lower.denominator == 1 else lower)
        if not run.finished:
            run.offer(self._listing.grow(self._best_question))

    def _best_question(self, rows: Rows, _: Path) -> int:
        form, questions = normal_form(self.table.subset(rows))
        known = self._class_of_form(form)
        # It is solved already, unless a tie was broken another way on the way here.
        completed(self._solve(known, self._objective.ceiling))
        assert known.chosen is not None, "every class has a tree below the ceiling"
        return int(questions[known.chosen])

    def _solve(self, known: _Class, target: int) -> Work[None]:
        """Ends with the class solved, or with its bound at the target or above."""
        self._run.deadline.check()
        if known.form is None or known.chosen is not None or known.lower >= target:
            return
        if not known.branches:
            known.branches = yield from self._branches(known.form)
        prices, is_worst_case = self._prices(known.form), self._cost.is_worst_case

        def bound(question: int) -> int:
            bounds = [branch.lower for branch in known.branches[question]]
            return prices[question] + (max(bounds) if is_worst_case else sum(bounds))

        def promise(question: int) -> tuple[int, int]:
            return bound(question), max(branch.rows for branch in known.branches[question])

        questions, best, chosen = sorted(range(len(prices)), key=promise), target, None
        yield len(questions)
        for question in questions:
            # A worst case fails in its largest branch. A sum gains most cheaply in its smallest.
            branches = sorted(known.branches[question], key=attrgetter("rows"))
            for branch in reversed(branches) if is_worst_case else branches:
                if bound(question) < best:
                    others = prices[question] if is_worst_case else bound(question) - branch.lower
                    yield from self._solve(branch, best - others)
            # Below `best` every branch is solved, since an unsolved one has reached its target.
            if bound(question) < best:
                best, chosen = bound(question), question
            if best <= known.lower:
                break
        # Every tree starts with one of the questions.
        known.lower = max(known.lower, min(map(bound, questions)))
        known.chosen = chosen

    def _branches(self, form: Subtable) -> Work[list[list[_Class]]]:
        branches = []
        for replies in form.cells.T[:-1]:
            parts = [form.subset(replies == reply) for reply in range(replies.max() + 1)]
            branches.append(list(map(self._class_of, parts)))
            self._size += BYTES_PER_BRANCH * len(parts)
            self._budget.hold(self._size)
            yield EFFORT_PER_FORM * len(parts) + form.cells.size / CELLS_PER_EFFORT
        return branches

    def _class_of(self, table: Subtable) -> _Class:
        labels = table.cells[:, -1]
        if (labels == labels[0]).all():
            return self._leaf
        return self._class_of_form(normal_form(table)[0])

    def _class_of_form(self, form: Subtable) -> _Class:
        if (known := self._classes.get(form)) is None:
            known = self._classes[form] = _Class(form, self._floor(form), [])
            self._size += BYTES_PER_CLASS + form.cells.nbytes + form.weights.nbytes
        return known

    def _prices(self, form: Subtable) -> list[int]:
        """What each question adds to the cost, as the root of a tree."""
        if self._cost is Cost.LEAVES:
            return [0] * len(form.prices)
        times = int(form.weights.sum()) if self._cost.is_average else 1
        return [times * price for price in form.prices.tolist()]

    def _floor(self, form: Subtable) -> int:
        """Each label needs a leaf, and no tree with so many is cheaper than a balanced one."""
        labels = int(form.cells[:, -1].max()) + 1
        price, depths = int(form.prices.min()), int(self._least_depths[labels])
        if self._cost.is_worst_case:
            return price * -(-depths // labels)  # Some leaf is as deep as the average.
        if self._cost.is_average:
            # Every row is asked a question, and a row of each label goes on to that label's leaf.
            return price * int(form.weights.sum() + form.weights.min() * (depths - labels))
        # A question adds at most `widest` - 1 leaves.
        return labels + (self._cost is Cost.NODES) * -(-(labels - 1) // (self._widest - 1))
