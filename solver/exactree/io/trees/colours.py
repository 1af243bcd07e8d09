"""The colour of each answer: a hue of its own, or for ordered answers a place on a scale."""

from collections.abc import Sequence
from typing import NamedTuple

from exactree.io.trees.leaves import classes_of
from exactree_models.tree import Tree
from exactree_models.values import as_number


class Colour(NamedTuple):
    """Each is six hexadecimal digits. Black text is easy to read on the pale one."""

    pale: str
    strong: str


# ColorBrewer's Pastel1 and Set1, by Cynthia Brewer.
# Blue and orange come first, since colour-blind readers tell them apart.
_HUES = (
    Colour("B3CDE3", "377EB8"),
    Colour("FED9A6", "FF7F00"),
    Colour("CCEBC5", "4DAF4A"),
    Colour("FBB4AE", "E41A1C"),
    Colour("DECBE4", "984EA3"),
    Colour("E5D8BD", "A65628"),
    Colour("FDDAEC", "F781BF"),
    Colour("FFFFCC", "FFFF33"),
    Colour("F2F2F2", "999999"),
)
# From yellow through green to blue. It darkens all the way, so it also reads in grey.
_SCALE = (
    Colour("FFF9C9", "DDB91F"),
    Colour("C7E9B4", "5DAF55"),
    Colour("7FCDBB", "16808F"),
    Colour("5FA2D9", "22307F"),
)


class Palette:
    def __init__(self, tree: Tree) -> None:
        classes = classes_of(tree)
        if order := _order(tree, classes):
            last = len(order) - 1
            # An answer off the scale, such as a set of several, is grey.
            self._colours = dict.fromkeys(classes, _HUES[-1])
            self._colours |= {name: _on_scale(rank / last) for rank, name in enumerate(order)}
        else:
            are_few = len(classes) <= len(_HUES)
            self._colours = dict(zip(classes, _HUES, strict=False)) if are_few else {}

    def of(self, answer: str | None, *, is_own: bool = True) -> Colour:
        """With too few hues to go round, a leaf's own answer is blue, and the others are grey."""
        return self._colours.get(answer or "", _HUES[0] if is_own else _HUES[-1])


def _order(tree: Tree, classes: Sequence[str]) -> Sequence[str]:
    """The scale that the answers lie on, if any. Two numbers, or named ones, are only codes."""
    if len(tree.answer_order) > 1:
        return tree.answer_order
    for order in (feature.levels for feature in tree.features):
        if order and set(classes) <= set(order):
            return order
    are_numbers = all(as_number(name) is not None for name in classes)
    return classes if are_numbers and len(classes) > 2 and not tree.class_names else ()


def _on_scale(place: float) -> Colour:
    below = min(int(stretched := place * (len(_SCALE) - 1)), len(_SCALE) - 2)
    pairs = zip(_SCALE[below], _SCALE[below + 1], strict=True)
    return Colour(*(_mixed(low, high, stretched - below) for low, high in pairs))


def _mixed(low: str, high: str, part: float) -> str:
    channels = zip(bytes.fromhex(low), bytes.fromhex(high), strict=True)
    return bytes(round(start + (end - start) * part) for start, end in channels).hex().upper()
