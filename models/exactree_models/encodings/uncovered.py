"""An input that none of the certificates found so far covers."""

from collections.abc import Iterable

from exactree_models.certificates import Reply
from exactree_models.encodings.answers import EncodedInput
from exactree_models.encodings.formula import Formula
from exactree_models.rules import RuleSystem


class UncoveredInput(EncodedInput):
    def __init__(self, formula: Formula, system: RuleSystem) -> None:
        super().__init__(formula, system)
        self._open: dict[tuple[int, frozenset[int]], int] = {}
        #: For each feature, the rules that can apply and that some of its values break.
        self.rules_on: list[list[int]] = [[] for _ in system.features]
        for rule, box in enumerate(self.system.masks):
            for feature, mask in box.items():
                if all(box.values()) and mask.bit_count() < system.features[feature].size:
                    self.rules_on[feature].append(rule)

    def block(self, replies: Iterable[Reply]) -> None:
        self.formula.add([-self.within(reply.feature, reply.mask) for reply in replies])

    def block_omission(self, omitted: frozenset[int]) -> None:
        """Blocks every input whose other features decide all the rules."""
        rules = sorted({rule for feature in omitted for rule in self.rules_on[feature]})
        self.formula.add([self._is_open(rule, omitted) for rule in rules])

    def _is_open(self, rule: int, omitted: frozenset[int]) -> int:
        box = self.system.masks[rule]
        if (key := (rule, omitted.intersection(box))) not in self._open:
            self._open[key] = self._all(self.inside({f: box[f] for f in box if f not in omitted}))
        return self._open[key]
