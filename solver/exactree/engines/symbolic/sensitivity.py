"""Lower bounds from single inputs, for any task and at any size.

If another value of one feature changes an input's answer, then that input's path asks the feature,
in a nondeterministic tree too. A number that matters on both sides is asked twice.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain
from random import Random

from exactree.runtime.deadline import Deadline
from exactree_models.rules import Box, RuleSystem, codes_in
from exactree_models.tasks import Task
from exactree_models.values import answer_key

Codes = list[int]

# How many random codes, or inputs, are tried where one with some property is wanted.
TRIES = 8


def sensitive_features(system: RuleSystem, codes: Codes, deadline: Deadline) -> dict[int, int]:
    """The features that an input's path must ask, each with how often."""
    task = system.task
    assert isinstance(task, Task)
    applicable: set[int] = set()
    #: For each feature, the rules whose other conditions all hold.
    hinging: dict[int, list[int]] = defaultdict(list)
    for rule, box in enumerate(system.masks):
        broken = [feature for feature, mask in box.items() if not mask >> codes[feature] & 1]
        if not broken:
            applicable.add(rule)
        for at in (broken or box) if len(broken) < 2 else ():
            hinging[at].append(rule)
    answers = set(map(answer_key, task.answers(system, task.summary(system, sorted(applicable)))))

    @cache
    def differs(flipped: tuple[int, ...]) -> bool:
        summary = task.summary(system, sorted(applicable.symmetric_difference(flipped)))
        return answers.isdisjoint(map(answer_key, task.answers(system, summary)))

    def sways(feature: int, code: int) -> bool:
        deadline.check()
        masks, own = system.masks, codes[feature]
        pairs = ((rule, masks[rule][feature]) for rule in hinging[feature])
        return differs(tuple([rule for rule, mask in pairs if (mask >> code ^ mask >> own) & 1]))

    asked = {}
    for at in hinging:
        feature, own = system.features[at], codes[at]
        sides = (range(own), range(own + 1, feature.intervals)) if own < feature.intervals else ()
        times = sum(any(sways(at, code) for code in side) for side in sides)
        others = range(feature.intervals if sides else 0, feature.size)
        if times or any(sways(at, code) for code in others):
            asked[at] = max(times, 1)
    return asked


def compatible_box(system: RuleSystem) -> Box:
    """The inputs to which many long rules apply at once."""
    box: Box = {}
    for own in sorted(system.masks, key=len, reverse=True):
        if all(mask & box.get(feature, mask) for feature, mask in own.items()):
            box |= {feature: mask & box.get(feature, mask) for feature, mask in own.items()}
    return box


def telling_inputs(system: RuleSystem, deadline: Deadline) -> Iterator[Codes]:
    """An input with few applicable rules, and the two sides of a change of its answer."""
    yield (near := _sparse_input(system, deadline))
    answers = answer_key(system.answers(near))
    first = next((box for box in system.masks if all(box.values())), {})
    rng, sizes = Random(0), [feature.size for feature in system.features]
    others = ({at: 1 << rng.randrange(size) for at, size in enumerate(sizes)} for _ in range(TRIES))
    for box in chain([compatible_box(system), first], others):
        deadline.check()
        far = [codes_in(box[at])[0] if at in box else code for at, code in enumerate(near)]
        if answer_key(system.answers(far)) == answers:
            continue
        low, high = 0, len(near)
        while high - low > 1:
            deadline.check()
            middle = (low + high) // 2
            is_same = answer_key(system.answers(far[:middle] + near[middle:])) == answers
            low, high = (middle, high) if is_same else (low, middle)
        yield from (far[:taken] + near[taken:] for taken in (low, high))
        return


def _sparse_input(system: RuleSystem, deadline: Deadline) -> Codes:
    """Each feature takes the value that spares the rules least, the nearly met ones above all."""
    rules_with: list[list[tuple[int, int]]] = [[] for _ in system.features]
    for rule, box in enumerate(system.masks):
        for at, mask in box.items():
            rules_with[at].append((rule, mask))
    chances = [0.5 ** len(box) for box in system.masks]
    rng, codes = Random(0), []
    for feature, rules in zip(system.features, rules_with, strict=True):
        deadline.check()
        tried = rng.sample(range(feature.size), min(feature.size, TRIES))
        spared = [sum([chances[rule] for rule, mask in rules if mask >> c & 1]) for c in tried]
        codes.append(code := tried[spared.index(min(spared))])
        for rule, mask in rules:
            chances[rule] *= 2 * (mask >> code & 1)
    return codes
