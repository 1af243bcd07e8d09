"""Disjoint regions, joined into fewer and larger ones that hold just the same inputs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from math import prod
from operator import and_
from typing import TypeAlias

from exactree_models.bitmasks import mask_of, members
from exactree_models.outcomes import ChangedRegion

#: A box with a mask for every feature.
Masks: TypeAlias = tuple[int, ...]

# Growing each box looks at every feature of all the others.
MOST_STEPS_TO_REGROW = 2_000_000


def merged(regions: Iterable[ChangedRegion], check: Callable[[], None]) -> Iterator[ChangedRegion]:
    """`check` is called often."""
    alike: dict[Hashable, list[ChangedRegion]] = defaultdict(list)
    for region in regions:
        alike[region.old.keys, region.new.keys].append(region)
    for group in alike.values():
        first = group[0]
        boxes = _joined([tuple(region.box.values()) for region in group], check)
        if len(boxes) > 1 and len(boxes) ** 2 * len(first.box) <= MOST_STEPS_TO_REGROW:
            boxes = min(_joined(_regrown(boxes, check), check), boxes, key=len)
        yield from (first._replace(box=dict(enumerate(masks))) for masks in boxes)


def _joined(boxes: list[Masks], check: Callable[[], None]) -> list[Masks]:
    """Joins boxes that differ in one feature, until no two do."""
    varied = [at for at, masks in enumerate(zip(*boxes, strict=True)) if len(set(masks)) > 1]
    # Sums of hashes show quickly which boxes may be equal in all features but one.
    hashed = [(sum(map(hash, enumerate(box))), box) for box in boxes]
    before = None
    while before != (before := len(hashed)):
        for at in reversed(varied):
            check()
            rests = [total - hash((at, box[at])) for total, box in hashed]
            if len(times := Counter(rests)) == len(rests):
                continue
            joined: dict[tuple[int, Masks], int] = defaultdict(int)
            alone = []
            for rest, (total, box) in zip(rests, hashed, strict=True):
                if times[rest] == 1:
                    alone.append((total, box))
                else:
                    joined[rest, box[:at] + box[at + 1 :]] |= box[at]
            hashed = alone + [
                (rest + hash((at, mask)), (*others[:at], mask, *others[at:]))
                for (rest, others), mask in joined.items()
            ]
    return [box for _, box in hashed]


def _regrown(boxes: list[Masks], check: Callable[[], None]) -> list[Masks]:
    """Widens the largest box as far as the others reach, takes it out of them, and goes on."""
    grown: list[Masks] = []
    most = len(boxes)
    while boxes and len(grown) + len(boxes) <= 2 * most:
        check()
        box = max(boxes, key=_cells)
        # Only a box that misses it in one feature lets it grow, in that feature.
        misses = ([at for at, c in enumerate(map(and_, box, other)) if not c] for other in boxes)
        for at in sorted({missed[0] for missed in misses if len(missed) == 1}):
            box = _widened(box, at, boxes)
        grown.append(box)
        boxes = [part for other in boxes for part in _without(other, box)]
    return grown + boxes


def _widened(box: Masks, at: int, boxes: list[Masks]) -> Masks:
    """With every code of one feature at which the disjoint `boxes` hold all the rest of it."""
    rest = box[:at] + box[at + 1 :]
    held: Counter[int] = Counter()
    for other in boxes:
        if cells := _cells(map(and_, rest, other[:at] + other[at + 1 :])):
            held.update(dict.fromkeys(members(other[at]), cells))
    whole = _cells(rest)
    return (*box[:at], mask_of(code for code in held if held[code] == whole), *box[at + 1 :])


def _without(box: Masks, taken: Masks) -> Iterator[Masks]:
    if not all(inside := tuple(map(and_, box, taken))):
        yield box
        return
    for at, mask in enumerate(box):
        if mask != inside[at]:
            yield (*inside[:at], mask ^ inside[at], *box[at + 1 :])


def _cells(masks: Iterable[int]) -> int:
    return prod(map(int.bit_count, masks))
