"""The table of routes: for each kind of goal, the engines in the order that `auto` prefers.

docs/benchmarks.md has the measurements behind the order. To add an engine, write a loader
for it and give it a row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

from exactree.runtime.run import Engine, EngineName, Run, Starter, Subject_contra
from exactree_models.costs import Cost, Goal, Queries, Splits, TreeKind
from exactree_models.expansion import can_expand
from exactree_models.forests import forest_of
from exactree_models.labelled_rows import LabelledRows
from exactree_models.listing import Listing
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import Task

Module_co = TypeVar("Module_co", covariant=True)

# Past this many inputs, the rules are quicker to work on than a listing.
QUICKLY_LISTED_INPUTS = 2**16
# Past this many rules, a depth is found faster from a listing than from the rules.
QUICKLY_TRACKED_RULES = 256
# Past this many intervals of one number, a listing's greedy tree often spares the diagram search.
FEW_INTERVALS = 32
# The search on boxes passes over a node's rows once for each value of a category.
FEW_CATEGORIES = 256
# On a smaller table, the search on boxes saves less time than its kernels take to load.
FEW_ROWS_OR_CUTS = 192

SEARCH, SAT, CPSAT, GREEDY = EngineName.SEARCH, EngineName.SAT, EngineName.CPSAT, EngineName.GREEDY


@dataclass(frozen=True)
class Method(Generic[Module_co]):
    """An engine or a starter. Its class says what it works on."""

    load: Callable[[], Module_co]


class OnListing(Method[Module_co]):
    """It gets the problem's inputs listed."""


class OnRules(Method[Module_co]):
    """It gets a rule system as it is."""


class OnRows(Method[Module_co]):
    """It gets every row of a table, with its class."""


class Greedy(Engine[Subject_contra], Starter[Subject_contra], Protocol[Subject_contra]):
    """A greedy engine also gives the exact ones their first tree."""


AnyStarter: TypeAlias = (
    OnListing[Starter[Listing]] | OnRules[Starter[RuleSystem]] | OnRows[Starter[LabelledRows]]
)


@dataclass(frozen=True)
class Route:
    """A goal takes the first route of the wanted name that is open and whose engine supports it."""

    name: EngineName
    engine: OnListing[Engine[Listing]] | OnRules[Engine[RuleSystem]] | OnRows[Engine[LabelledRows]]
    #: What offers the first tree, unless the engine makes its own.
    starter: AnyStarter | None = None
    #: For which rule systems the route is open. It is asked before the engine is loaded.
    when: Callable[[RuleSystem, Run], bool] | None = None
    #: What takes the engine's place on a listing with many thresholds.
    for_many_thresholds: OnListing[Engine[Listing]] | None = None


# Loaders. Importing an engine may load its kernels or its solver, so each waits until it is needed.


def _greedy() -> Greedy[Listing]:
    from exactree.engines.greedy import tables

    return tables


def _cart() -> Greedy[LabelledRows]:
    from exactree.engines.greedy import errors

    return errors


def _algorithm_u() -> Greedy[RuleSystem]:
    from exactree.engines.greedy import algorithm_u

    return algorithm_u


def _witness() -> Engine[Listing]:
    from exactree.engines.witness import engine

    return engine


def _boxes() -> Engine[Listing]:
    from exactree.engines.boxes import engine

    return engine


def _errors() -> Engine[LabelledRows]:
    from exactree.engines.errors import engine

    return engine


def _symbolic() -> Engine[RuleSystem]:
    from exactree.engines.symbolic import engine

    return engine


def _diagram() -> Engine[RuleSystem]:
    from exactree.engines.diagram import engine

    return engine


def _sampled() -> Engine[RuleSystem]:
    from exactree.engines.witness import samples

    return samples


def _sat() -> Engine[Listing]:
    from exactree.engines.sat import engine

    return engine.SAT


def _cpsat() -> Engine[Listing]:
    from exactree.engines.sat import engine

    return engine.CPSAT


def _subtables() -> Engine[Listing]:
    from exactree.engines.subtables import fronts

    return fronts


def _intervals() -> Engine[Listing]:
    from exactree.engines.intervals import engine

    return engine


def _sat_with_errors() -> Engine[Listing]:
    from exactree.engines.sat import errors

    return errors.SAT


def _cpsat_with_errors() -> Engine[Listing]:
    from exactree.engines.sat import errors

    return errors.CPSAT


def _ndt_greedy() -> Greedy[Listing]:
    from exactree.engines.certificates import greedy

    return greedy


def _ndt_search() -> Engine[Listing | RuleSystem]:
    from exactree.engines.certificates import engine

    return engine.SEARCH


def _ndt_sat() -> Engine[Listing | RuleSystem]:
    from exactree.engines.certificates import engine

    return engine.SAT


def _ndt_cpsat() -> Engine[Listing | RuleSystem]:
    from exactree.engines.certificates import engine

    return engine.CPSAT


def _hypothesis_greedy() -> Engine[Listing]:
    from exactree.engines.subtables import hypothesis_greedy

    return hypothesis_greedy


def _hypothesis_search() -> Engine[Listing]:
    from exactree.engines.subtables import hypothesis_engine

    return hypothesis_engine


# Conditions on a rule system.


def is_listable(system: RuleSystem, run: Run) -> bool:
    """Whether its inputs can be listed within the run's memory cap."""
    # The listing and the greedy start each have a copy of the codes.
    size = system.input_count * (4 * len(system.features) + 100)
    return can_expand(system) and size <= run.settings.memory_bytes


def _has_samples(system: RuleSystem, _: Run) -> bool:
    """The other exact engines know only the rules' thresholds, not those between the samples."""
    return bool(system.samples)


def _counts_only_shape(_: RuleSystem, run: Run) -> bool:
    return not any(cost.is_average or cost.is_priced for cost in run.goal.costs)


def _has_thresholds(system: RuleSystem) -> bool:
    return any(feature.intervals > 1 for feature in system.features)


def _is_truth_table_depth(system: RuleSystem, run: Run) -> bool:
    """A listing has the degree bound and the table of subcubes too, with no rules to track."""
    is_truth_table = not isinstance(system.task, Task) or len(system.masks) > QUICKLY_TRACKED_RULES
    return is_truth_table and run.goal.costs == {Cost.DEPTH} and not _has_thresholds(system)


def _suits_symbolic(system: RuleSystem, run: Run) -> bool:
    if _has_thresholds(system):
        return False
    with run.deadline.loading():
        from exactree.engines.symbolic.engine import is_preferred
    return is_preferred(system, run.goal)


def _is_large(system: RuleSystem, _: Run) -> bool:
    """The diagram search has no tree until its diagram is built. A forest brings its own."""
    return system.input_count > QUICKLY_LISTED_INPUTS and not forest_of(system)


def _is_small_with_many_cuts(system: RuleSystem, run: Run) -> bool:
    is_small = system.input_count <= QUICKLY_LISTED_INPUTS and is_listable(system, run)
    return is_small and any(feature.intervals > FEW_INTERVALS for feature in system.features)


# Conditions on a table.


def _suits_boxes(table: Table, goal: Goal) -> bool:
    if goal.costs != {Cost.DEPTH}:
        return False
    cuts = sum(feature.intervals for feature in table.features if feature.intervals > 2)
    is_large = cuts > 0 and max(cuts, len(table)) > FEW_ROWS_OR_CUTS
    return is_large and all(len(feature.values) <= FEW_CATEGORIES for feature in table.features)


# The routes.

_GREEDY_TREE = OnListing(_greedy)
_GREEDY_NDT = OnListing(_ndt_greedy)
_CART = OnRows(_cart)
_BISECTION = OnRules(_algorithm_u)
_INTERVALS = OnListing(_intervals)
_LAST_RESORT = Route(GREEDY, OnRules(_algorithm_u), _BISECTION)

DDT_OF_LISTING = (
    Route(SEARCH, OnListing(_witness), _GREEDY_TREE, for_many_thresholds=_INTERVALS),
    Route(SAT, OnListing(_sat), _GREEDY_TREE),
    Route(CPSAT, OnListing(_cpsat), _GREEDY_TREE),
    Route(GREEDY, OnListing(_greedy)),
)
DEPTH_OF_NUMBERS = (Route(SEARCH, OnListing(_boxes)), *DDT_OF_LISTING)
DDT_OF_RULES = (
    Route(SEARCH, OnRules(_sampled), when=_has_samples),
    Route(SEARCH, OnListing(_witness), _GREEDY_TREE, when=_is_truth_table_depth),
    Route(SEARCH, OnRules(_symbolic), _BISECTION, when=_suits_symbolic),
    Route(SEARCH, OnRules(_diagram), _BISECTION, when=_is_large),
    Route(SEARCH, OnRules(_diagram), _GREEDY_TREE, when=_is_small_with_many_cuts),
    Route(SEARCH, OnRules(_diagram)),
    Route(GREEDY, OnRules(_algorithm_u), _BISECTION, when=_counts_only_shape),
    *DDT_OF_LISTING,
    Route(SEARCH, OnRules(_symbolic), _BISECTION),
    _LAST_RESORT,
)
NDT_OF_LISTING = (
    Route(SEARCH, OnListing(_ndt_search), _GREEDY_NDT),
    Route(CPSAT, OnListing(_ndt_cpsat), _GREEDY_NDT),
    Route(SAT, OnListing(_ndt_sat), _GREEDY_NDT),
    Route(GREEDY, OnListing(_ndt_greedy)),
)
NDT_UNLISTED = (
    Route(SEARCH, OnRules(_symbolic), _BISECTION),
    Route(SEARCH, OnRules(_ndt_search), _BISECTION),
    Route(SAT, OnRules(_ndt_sat), _BISECTION),
    Route(CPSAT, OnRules(_ndt_cpsat), _BISECTION),
)
NDT_OF_FEW_INPUTS = (*NDT_OF_LISTING, *NDT_UNLISTED, _LAST_RESORT)
NDT_OF_MANY_INPUTS = (*NDT_UNLISTED, *NDT_OF_LISTING, _LAST_RESORT)
WITH_HYPOTHESES = (
    Route(SEARCH, OnListing(_hypothesis_search)),
    Route(GREEDY, OnListing(_hypothesis_greedy)),
)
WITH_ERRORS: tuple[Route, ...] = (
    Route(SEARCH, OnRows(_errors)),
    Route(SEARCH, OnListing(_subtables), _CART, for_many_thresholds=_INTERVALS),
    Route(SAT, OnListing(_sat_with_errors), _CART),
    Route(CPSAT, OnListing(_cpsat_with_errors), _CART),
    Route(GREEDY, OnRows(_cart)),
)


def routes_for(problem: Problem, goal: Goal) -> Sequence[Route]:
    if not goal.is_plain:
        return WITH_ERRORS
    if goal.queries is not Queries.ATTRIBUTES:
        return WITH_HYPOTHESES
    if goal.kind is TreeKind.DDT:
        if isinstance(problem, Table) and _suits_boxes(problem, goal):
            return DEPTH_OF_NUMBERS
        is_listed = isinstance(problem, Table) or goal.splits is Splits.BINARY
        return DDT_OF_LISTING if is_listed else DDT_OF_RULES
    if isinstance(problem, Table):
        return NDT_OF_LISTING
    is_small = problem.input_count <= QUICKLY_LISTED_INPUTS
    return NDT_OF_FEW_INPUTS if is_small else NDT_OF_MANY_INPUTS
