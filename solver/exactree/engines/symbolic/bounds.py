"""Lower bounds that take no search: from the rules alone, and from single inputs."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain
from random import Random

from exactree.engines.implied_bounds import prove_depth, prove_leaves, widest_question
from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.bitmasks import lowest, members
from exactree_models.costs import Cost, TreeKind
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import FamilyTask, Task
from exactree_models.values import answer_key

InputCodes = list[int]

# How many random codes, or inputs, are tried where one with some property is wanted.
RANDOM_TRIES = 8


def widest_in(residuals: Residuals) -> int:
    features = residuals.system.features
    return widest_question(features[at] for at in members(residuals.root.features))


def prove_degree(residuals: Residuals, run: Run, degree: int) -> None:
    """Some path reads so many different features."""
    prove_depth(run, degree)
    if run.goal.cost is Cost.COST:
        features = members(residuals.root.features)
        # They cost at least what as many of the cheapest ones do.
        run.prove(sum(sorted(residuals.system.features[at].price for at in features)[:degree]))


def _prove_path(system: RuleSystem, run: Run, asked: dict[int, int]) -> None:
    """Some path asks these features, each so often."""
    prove_depth(run, sum(asked.values()))
    if run.goal.cost is Cost.COST:
        # A path pays once for each feature that it asks.
        run.prove(sum(system.features[at].price for at in asked))


def prove_quick_bounds(system: RuleSystem, run: Run) -> None:
    if isinstance(system.task, FamilyTask):
        system = system.by_members()
        # Rules that apply together have all their features read.
        _prove_path(system, run, dict.fromkeys(compatible_box(system), 1))
        if run.goal.kind is TreeKind.DDT and run.goal.costs & {Cost.LEAVES, Cost.NODES}:
            residuals = Residuals(system)
            prove_leaves(run, packing_bound(residuals, residuals.root), widest_in(residuals))
        if not system.has_numbers:
            return
    for codes in telling_inputs(system, run.deadline):
        _prove_path(system, run, sensitive_features(system, codes, run.deadline))


def packing_bound(residuals: Residuals, state: RuleState) -> int:
    """Rules with no feature in common are told apart alone, each by a leaf per way to fail."""
    taken, leaves = 0, 1
    groups = [residuals.open_features(state, rule) for rule in members(state.rules)]
    for features in sorted(groups, key=int.bit_count):
        if not features & taken:
            taken, leaves = taken | features, leaves * (features.bit_count() + 1)
    return leaves


def sensitive_features(system: RuleSystem, codes: InputCodes, deadline: Deadline) -> dict[int, int]:
    """The features that an input's path must ask, each with how often.

    If another value of one feature changes the answer, then the path asks that feature, in a
    nondeterministic tree too. A number that matters on both sides is asked twice.
    """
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


def telling_inputs(system: RuleSystem, deadline: Deadline) -> Iterator[InputCodes]:
    """An input with few applicable rules, and the two sides of a change of its answer."""
    yield (near := _sparse_input(system, deadline))
    answers = answer_key(system.answers(near))
    first = next((box for box in system.masks if all(box.values())), {})
    rng, sizes = Random(0), [feature.size for feature in system.features]
    others = (
        {at: 1 << rng.randrange(size) for at, size in enumerate(sizes)} for _ in range(RANDOM_TRIES)
    )
    for box in chain([compatible_box(system), first], others):
        deadline.check()
        far = [lowest(box[at]) if at in box else code for at, code in enumerate(near)]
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


def _sparse_input(system: RuleSystem, deadline: Deadline) -> InputCodes:
    """Each feature takes the value that spares the rules least, the nearly met ones above all."""
    chances = [0.5 ** len(box) for box in system.masks]
    rng, codes = Random(0), []
    for at, feature in enumerate(system.features):
        deadline.check()
        rules = [(rule, system.masks[rule][at]) for rule in system.index.lists_by_feature[at]]
        tried = rng.sample(range(feature.size), min(feature.size, RANDOM_TRIES))
        spared = [sum([chances[rule] for rule, mask in rules if mask >> c & 1]) for c in tried]
        codes.append(code := tried[spared.index(min(spared))])
        for rule, mask in rules:
            chances[rule] *= 2 * (mask >> code & 1)
    return codes
