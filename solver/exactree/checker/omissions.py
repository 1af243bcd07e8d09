"""Checks that every input of a rule system can do without one of some sets of features."""

from exactree.checker.verdict import Verdict
from exactree.deadline import Deadline
from exactree.engines.sat_driver import Sat
from exactree_models.certificates import Omissions
from exactree_models.costs import Cost
from exactree_models.encodings.answers import EncodedInput
from exactree_models.encodings.formula import Formula


def check_omissions(strategy: Omissions, deadline: Deadline) -> Verdict:
    """Looks for an input at which each set can change whether some rule applies."""
    formula = Formula()
    unknown = EncodedInput(formula, strategy.system)
    features = strategy.system.features
    boxes = [box for box in unknown.system.masks if all(box.values())]
    swaying: dict[tuple[int, ...], int] = {}
    for omitted in strategy.sets:
        deadline.check()
        ways = []
        for number, box in enumerate(boxes):
            if any(box[f] != (1 << features[f].size) - 1 for f in omitted & box.keys()):
                if (key := (number, *(f for f in box if f not in omitted))) not in swaying:
                    swaying[key] = sways = formula.variable()
                    formula.extend([[-sways, unknown.within(f, box[f])] for f in key[1:]])
                ways.append(swaying[key])
        formula.add(ways)
    if (model := Sat(formula, deadline).solve()) is not None:
        example = strategy.system.example(unknown.decode(model))
        return Verdict(False, "symbolic", example, "no path of the tree accepts this input")
    depth = len(features) - min(map(len, strategy.sets))
    return Verdict(True, "symbolic", costs={Cost.DEPTH: depth}, deterministic=False)
