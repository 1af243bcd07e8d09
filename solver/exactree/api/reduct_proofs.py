"""The hitting-set model and the proof of an optimum, as files for other programs."""

import numpy as np

from exactree.api.reduct_results import source_of
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.entries import minimal_places, simplified_entries
from exactree.engines.reducts.objects import as_sets
from exactree.engines.reducts.run import ReductRun
from exactree.engines.sat.drivers import watched_formula
from exactree.io.files import Location
from exactree.io.formulas import model_suffix, write_formula, write_refutation
from exactree.runtime.deadline import Stop
from exactree.runtime.kernels import Integers
from exactree_models.encodings.hitting_set import HittingSet


def needs_optimum(path: Location) -> bool:
    """Whether the format has no objective, so that the model must carry a bound."""
    return model_suffix(path) == ".cnf"


def write_model(race: ReductRun, path: Location) -> None:
    """The whole model, with a clause for each minimal entry. CNF is capped at the best cost."""
    if race.obstacle:
        pairs = np.array([race.obstacle]).T
    else:
        pairs = simplified_entries(race.evidence, race.settings).pairs
    encoding, comments = _encoded(race, pairs, race.upper if needs_optimum(path) else None)
    write_formula(encoding.formula, path, comments, source=source_of(race.reduction.table))


def write_proof(race: ReductRun, folder: Location) -> None:
    """Refutes a cheaper set from just the pairs that the finished engine has met."""
    evidence = race.evidence
    if evidence.has_forgotten:
        race.deadline.stop(Stop.MEMORY_LIMIT)
    if race.obstacle:
        pairs = np.array([race.obstacle]).T
    else:
        pairs = evidence.pairs[:, minimal_places(evidence.entries, race.deadline)]
    encoding, comments = _encoded(race, pairs, race.upper - 1)
    source = source_of(race.reduction.table)
    write_refutation(encoding.formula, folder, race.deadline, comments, source=source)


def _encoded(race: ReductRun, pairs: Integers, cap: int | None) -> tuple[HittingSet, list[str]]:
    """The clauses come from the table's own rows, which the comments name."""
    reduction = race.reduction
    encoding = HittingSet(reduction, watched_formula(race.deadline, race.settings))
    first_clause = len(encoding.formula.clauses) + 1
    encoding.require(as_sets(ReductChecker(reduction.table, reduction.preserve).differences(pairs)))
    comments = list(encoding.legend())
    for clause, (one, other) in enumerate((np.sort(pairs.T) + 1).tolist(), first_clause):
        comments.append(f"clause {clause} tells row {one} from row {other}")
    if cap is not None:
        encoding.cap(cap)
        comments.append(f"the other clauses allow a weight of at most {cap}")
    return encoding, comments
