"""Lower bounds that take no search, from the rules alone."""

from exactree.engines.implied_bounds import prove_depth, prove_leaves, widest_question
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.sensitivity import compatible_box, sensitive_features, telling_inputs
from exactree.engines.symbolic.sizes import packing_bound
from exactree.runtime.run import Run
from exactree_models.costs import Cost, TreeKind
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.tasks import FamilyTask


def widest_in(residuals: Residuals) -> int:
    features = residuals.system.features
    return widest_question(features[at] for at in codes_in(residuals.root.features))


def prove_degree(residuals: Residuals, run: Run, degree: int) -> None:
    """Some path reads so many different features."""
    prove_depth(run, degree)
    if run.goal.cost is Cost.COST:
        features = codes_in(residuals.root.features)
        run.prove(sum(sorted(residuals.system.features[at].price for at in features)[:degree]))


def _prove_path(system: RuleSystem, run: Run, asked: dict[int, int]) -> None:
    """Some path asks these features, each so often."""
    prove_depth(run, sum(asked.values()))
    if run.goal.cost is Cost.COST:
        run.prove(sum(system.features[at].price for at in asked))


def prove_quick_bounds(system: RuleSystem, run: Run) -> None:
    if isinstance(system.task, FamilyTask):
        system = system.by_members()
        # Rules that apply together have all their features read.
        _prove_path(system, run, dict.fromkeys(compatible_box(system), 1))
        if run.goal.kind is TreeKind.DDT and run.goal.costs & {Cost.LEAVES, Cost.NODES}:
            residuals = Residuals(system)
            prove_leaves(run, packing_bound(residuals, residuals.root), widest_in(residuals))
        if not any(feature.is_number for feature in system.features):
            return
    for codes in telling_inputs(system, run.deadline):
        _prove_path(system, run, sensitive_features(system, codes, run.deadline))
