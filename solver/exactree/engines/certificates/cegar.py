"""The largest smallest certificate among inputs that are too many to list.

A solver finds an input that no known certificate covers. That input's certificate raises the bound
if it must, and is then blocked. When no input is left, the certificates are a tree.
"""

from collections.abc import Callable, Iterator

from exactree.engines.certificates.certifier import Certifier
from exactree.engines.certificates.path_trees import tree_of
from exactree.engines.certificates.rivals import Codes, EncodedRivals, ListedRivals
from exactree.engines.certificates.tariff import Tariff
from exactree.engines.hitting_set.methods import Hitting
from exactree.engines.sat.backends import Backend
from exactree.runtime.run import Run
from exactree_models.certificates import Certificate, Omissions
from exactree_models.encodings.answers import UncoveredInput
from exactree_models.listing import Listing
from exactree_models.rules import RuleSystem
from exactree_models.tasks import FamilyTask

BYTES_PER_CONDITION = 400


def _inputs_left(unknown: UncoveredInput, backend: Backend) -> Iterator[Codes]:
    driver = backend.searching(unknown.formula)
    while (model := driver.solve()) is not None:
        yield unknown.decode(model)


def least_depth(
    system: RuleSystem, run: Run, backend: Backend, hitting: Hitting, good_enough: int = 0
) -> Certifier | None:
    """h^a, or any depth up to `good_enough`. Returns the certifier that ended the run, if one did.

    The task must be one that can be encoded. For a goal of least cost, prices stand for depths.
    """
    unknown = UncoveredInput(backend.share(0.4).formula(), system)
    rivals = EncodedRivals(system, backend.share(0.3))
    tariff = Tariff.of(system.features, run.goal.cost)
    # Where the answer names the rules, there are nearly as many certificates as inputs.
    omits = isinstance(system.task, FamilyTask) and not (system.has_numbers or tariff.prices)
    rules_on = unknown.system.index.lists_by_feature
    rarest_first = sorted(range(len(system.features)), key=lambda f: len(rules_on[f]))
    certificates: list[Certificate] = []
    omissions: list[frozenset[int]] = []
    for codes in _inputs_left(unknown, backend):
        certifier = Certifier(rivals, codes, system.answers(codes), tariff)
        enough = max(good_enough, tariff.units(run.lower))
        for progress in certifier.narrow(enough, hitting, run.deadline):
            # The path that takes this input is a certificate of it.
            run.prove(tariff.amount(progress.lower))
            if run.finished:
                return certifier
        found, depth = progress.best, max(good_enough, int(run.lower))
        if omits:
            asked = {reply.feature for reply in found.replies}
            spare = [feature for feature in rarest_first if feature not in asked]
            omissions.append(frozenset(spare[: max(0, len(system.features) - depth)]))
            unknown.block_omission(omissions[-1])
        else:
            certificates.append(found.certificate(system.features))
            backend.share(0.3).budget.hold(
                len(certificates) * len(found.replies) * BYTES_PER_CONDITION
            )
            unknown.block(found.replies)
    if omits:
        run.offer(Omissions(system, tuple(omissions)))
    else:
        run.offer(tree_of(system.features, certificates, run.deadline))
    return None


def over_all_tuples(
    listing: Listing, backend: Backend, hitting: Hitting, on_bound: Callable[[int], object]
) -> int:
    """M of a table: for any tuple of values, so many replies leave one answer or no row."""
    unknown = UncoveredInput(backend.formula(), RuleSystem([], listing.features))
    rivals, largest = ListedRivals(listing), 0
    for codes in _inputs_left(unknown, backend):
        certifier = Certifier(rivals, codes, rivals.nearest_answers(codes))
        for progress in certifier.narrow(largest, hitting, backend.deadline):
            on_bound(largest := max(largest, progress.lower))
        unknown.block(progress.best.replies)
    return largest
