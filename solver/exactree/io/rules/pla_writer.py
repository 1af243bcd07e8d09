"""Rule systems written as Espresso's PLA files."""

import re
from collections.abc import Iterator

from exactree.io.text import excerpt
from exactree_models import limits
from exactree_models.bitmasks import members
from exactree_models.errors import InputError
from exactree_models.outcomes import single
from exactree_models.rule_index import Box, RuleIndex
from exactree_models.rules import RuleSystem
from exactree_models.values import answer_text

_NAME = re.compile(r"[^\s#]+")
_MORE_CUBES = 100_000


def pla_text(system: RuleSystem) -> str:
    """A PLA has no order, and no way to say "no answer": an input that no rule meets is free."""
    if not system.features:
        raise _refusal("needs at least one input")
    for feature in system.features:
        if feature.is_number or set(feature.values) != {"0", "1"}:
            raise _refusal(f"holds only features that are 0 or 1, and {feature.name} is not one")
        if not (_NAME.fullmatch(feature.name) and feature.name.isprintable()):
            raise _refusal(f"cannot hold a name with a space or a #, as {excerpt(feature.name)} is")
    results = [answer_text(single(decision)) for decision in system.decisions]
    default = None if system.default is None else answer_text(single(system.default))
    width = len(results[0]) if results else 1
    for result in (*results, *([default] if default else [])):
        if result.strip("01") or len(result) != width:
            raise _refusal(f"holds only decisions of as many bits each, and not {excerpt(result)}")
    # The type says which outputs the cubes list: f for the 1s, and r for the 0s.
    types = {None: "fr", "0" * width: "f", "1" * width: "r"}
    cubes = list(zip(system.masks, results, strict=True))
    if default and default not in types:
        cubes.append(({}, default))
    cubes = _in_any_order(cubes, system.index)
    lines = [f".i {len(system.features)}", f".o {width}", ".ilb " + " ".join(system.positions)]
    names = system.reading.get("outputs") or [system.reading.get("decision") or ""]
    if isinstance(names, list) and len(names) == width and all(map(_NAME.fullmatch, names)):
        lines.append(".ob " + " ".join(names))
    lines += [f".type {types.get(default, 'fr')}", f".p {len(cubes)}"]
    for box, result in cubes:
        marks = (
            feature.values[box[at].bit_length() - 1] if at in box else "-"
            for at, feature in enumerate(system.features)
        )
        lines.append(f"{''.join(marks)} {result}")
    return "\n".join([*lines, ".e\n"])


def _in_any_order(cubes: list[tuple[Box, str]], index: RuleIndex) -> list[tuple[Box, str]]:
    """Takes out of each cube the earlier ones that have another result."""
    apart: list[tuple[Box, str]] = []
    for at, (box, result) in enumerate(cubes):
        parts = [box]
        for earlier in members(index.meeting(box) & (1 << at) - 1):
            if cubes[earlier][1] != result:
                parts = [rest for part in parts for rest in _without(part, cubes[earlier][0])]
                count, what = len(apart) + len(parts), "cubes, once the rules have no order,"
                limits.require_at_most(count, len(cubes) + _MORE_CUBES, what, "write a .rules file")
        apart += [(part, result) for part in parts]
    return apart


def _without(box: Box, taken: Box) -> Iterator[Box]:
    if any(box.get(at, mask) != mask for at, mask in taken.items()):
        yield box
        return
    for at, mask in taken.items():
        if at not in box:
            yield box | {at: mask ^ 0b11}
            box = box | {at: mask}


def _refusal(cause: str) -> InputError:
    return InputError(f"a PLA file {cause}; write a .rules file")
