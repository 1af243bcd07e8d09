"""The phases of the search for a table's reducts, and the check of all that they find."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from fractions import Fraction
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np

from exactree.engines.hitting_set import mmcs, portfolio
from exactree.engines.hitting_set.budget_search import BudgetSearch
from exactree.engines.hitting_set.run import HittingRun
from exactree.engines.reducts.brief_search import search_briefly
from exactree.engines.reducts.evidence import Evidence
from exactree.runtime.bitsets import as_words
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline, current
from exactree.runtime.kernels import Integers, Words
from exactree.runtime.run import EngineName, Settings
from exactree_models.bitmasks import members
from exactree_models.errors import WrongAnswerError
from exactree_models.reducts import Reduction

# A list is checked in steps of this many rows and pairs, so that a long table stays responsive.
CHECKED_PER_STEP = 2**20


class ReductJudge(Protocol):
    """What a run asks of the checker. A false claim raises `WrongAnswerError`."""

    def differences(self, pairs: Integers) -> Words: ...

    def require_reduct(self, attributes: int, witnesses: Integers) -> None: ...

    def require_reducts(self, sets: Words, differences: Words) -> None: ...

    def require_core(self, core: int, witnesses: Integers) -> None: ...

    def require_no_reduct(self) -> None: ...


class ReductFindings(NamedTuple):
    """What a run knows at one moment. Sets are bitmasks, and the bound is in units of price."""

    reduct: int | None
    lower: int
    core: int | None
    #: Rows that the allowed attributes cannot tell apart.
    obstacle: tuple[int, ...] | None


class BaseReductRun(HittingRun, ABC):
    """The phases that do not depend on how the entries are found."""

    def __init__(self, reduction: Reduction, deadline: Deadline, settings: Settings) -> None:
        super().__init__(reduction.elements, deadline, settings)
        self.reduction = reduction
        self.budget = Budget(deadline, memory=settings.memory_bytes)
        self.obstacle: tuple[int, ...] | None = None
        self.core: int | None = None

    @property
    def finished(self) -> bool:
        return self.obstacle is not None or self.lower >= self.upper

    @abstractmethod
    def begin(self) -> None:
        """Finds the obstacle, or else a greedy reduct and the core."""

    def search_briefly(self, engine: EngineName) -> None:
        """After `begin`, takes a shortcut of milliseconds if the engine has one."""

    def minimize(self, engine: EngineName, *, from_entries_alone: bool = False) -> None:
        """Goes on from `begin`. A proof needs `from_entries_alone`."""
        if engine is EngineName.AUTO and not (self.finished or from_entries_alone):
            self.prove(self.covering_bound())
        if self.finished or engine is EngineName.GREEDY:
            return
        if engine is EngineName.AUTO:
            portfolio.minimize(BudgetSearch(self))
        elif engine is EngineName.SEARCH:
            BudgetSearch(self).advance()
        else:
            portfolio.by_solver(self, engine)

    def covering_bound(self) -> int:
        """A lower bound from the table's values, which takes no entries."""
        return 0

    @abstractmethod
    def batches(self) -> Iterator[Words]:
        """Every reduct once, checked, in arrays `[reduct, word]`."""

    @abstractmethod
    def counts(self) -> Iterator[int]:
        """Lower bounds on the number of reducts. The last is the number, unless it is stopped."""

    @abstractmethod
    def _check(self, found: ReductFindings) -> None: ...

    def findings(self) -> ReductFindings:
        """What is known now, once the checker has passed it."""
        found = ReductFindings(self.best, self.lower, self.core, self.obstacle)
        token = current.set(self.deadline)  # Loading the checker's kernels stays off the clock.
        try:
            self._check(found)
        finally:
            current.reset(token)
        if found.reduct is not None and self.elements.cost(found.reduct) < found.lower:
            raise WrongAnswerError("a checked reduct beats a proof")
        return found


class ReductRun(BaseReductRun):
    """A reduct is a minimal hitting set of the table's entries.

    Checking takes a pass over the table, so offers are not checked one by one. All that leaves
    the run through `findings` and `batches` is.
    """

    evidence: Evidence
    _core_witnesses: Integers

    def __init__(
        self, reduction: Reduction, checker: ReductJudge, deadline: Deadline, settings: Settings
    ) -> None:
        super().__init__(reduction, deadline, settings)
        self.checker = checker

    def begin(self) -> None:
        self.evidence = evidence = Evidence(self.reduction, self.budget)
        if self.elements.excluded and evidence.refutes(self.elements.allowed):
            first, second = sorted(evidence.pairs[:, 0].tolist())
            self.obstacle = first, second
            return
        core, self._core_witnesses = evidence.core(self.start(evidence))
        self.core = core  # Last, so that a run which is stopped has no core without witnesses.
        self.assume(core)  # Every reduct holds the core.

    def search_briefly(self, engine: EngineName) -> None:
        if not self.finished and engine in (EngineName.AUTO, EngineName.SEARCH):
            search_briefly(self, self.evidence)

    def covering_bound(self) -> int:
        """A lower bound that settles tables of rare values, where every pair gives another entry.

        Rows that have the commonest value in each of a reduct's attributes agree, so they share a
        label. The rarer values must cover all other rows, which costs this much even in fractions.
        """
        _, labels, numbers = self.evidence.objects.rows
        uncovered = len(labels) - int(np.bincount(labels).max())
        offers = []
        for column in members(self.elements.allowed):
            self.deadline.check()
            codes = self.reduction.codes[column, numbers]
            if rare := len(codes) - int(np.bincount(codes).max()):
                offers.append((Fraction(self.elements.prices[column], rare), rare))
        cost = Fraction(0)
        for price_per_row, rare in sorted(offers):
            cost += price_per_row * min(rare, uncovered)
            uncovered -= min(rare, uncovered)
        return ceil(cost)

    def batches(self) -> Iterator[Words]:
        if self.obstacle:
            return
        entries, pairs = self.evidence.matrix()
        differences = self.checker.differences(pairs)
        included = as_words(self.elements.included, len(entries))
        step = max(1, CHECKED_PER_STEP // (len(self.reduction.table) + pairs.shape[1]))
        for batch in mmcs.batches(entries, self.budget):
            for start in range(0, len(batch), step):
                self.deadline.check()
                reducts = batch[start : start + step] | included
                self.checker.require_reducts(reducts, differences)
                yield reducts

    def counts(self) -> Iterator[int]:
        if not self.obstacle:
            yield from mmcs.counts(self.evidence.matrix().words, self.budget)

    def _check(self, found: ReductFindings) -> None:
        if found.obstacle:
            self.checker.require_no_reduct()
        if found.reduct is not None:
            self.checker.require_reduct(found.reduct, self.evidence.witnesses[found.reduct])
        if found.core:
            self.checker.require_core(found.core, self._core_witnesses)
