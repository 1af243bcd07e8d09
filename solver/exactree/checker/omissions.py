"""Checks that every input of a rule system can do without one of some sets of features."""

from exactree.checker.unknowns import UnknownInput
from exactree.runtime.deadline import Deadline
from exactree_models.certificates import Omissions
from exactree_models.costs import Cost
from exactree_models.verdict import Verdict


def check_omissions(strategy: Omissions, deadline: Deadline) -> Verdict:
    """Looks for an input at which each set can change whether some rule applies."""
    system, features = strategy.system, strategy.system.features
    unknown = UnknownInput(features)
    boxes = [box for box in system.by_members().masks if all(box.values())]
    swaying: dict[tuple[int, ...], int] = {}
    for omitted in strategy.sets:
        deadline.check()
        ways = []
        for number, box in enumerate(boxes):
            if any(box[f] != (1 << features[f].size) - 1 for f in omitted & box.keys()):
                if (key := (number, *(f for f in box if f not in omitted))) not in swaying:
                    swaying[key] = sways = unknown.variable()
                    for feature in key[1:]:
                        unknown.require([-sways, unknown.within(feature, box[feature])])
                ways.append(swaying[key])
        unknown.require(ways)
    if (codes := unknown.codes(deadline.check)) is not None:
        reason = "no path of the tree accepts this input"
        return Verdict(False, "symbolic", system.example(codes), reason)
    depth = len(features) - min(map(len, strategy.sets))
    return Verdict(True, "symbolic", costs={Cost.DEPTH: depth}, deterministic=False)
