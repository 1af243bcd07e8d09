"""A tree as indented text, one line for each branch."""

from collections.abc import Iterator
from itertools import islice

from exactree.io.trees.labels import branch_labels, node_label
from exactree.io.trees.layout import separate_parts
from exactree_models.tree import Ask, Hypothesis, Leaf, Tree

MOST_UNFOLDED_NODES = 2_000
MOST_LEVELS = 24


def tree_text(tree: Tree, max_lines: int | None = None) -> str:
    """The tree with the user's names. After `max_lines`, one line counts the rest."""
    parts = separate_parts(tree, MOST_UNFOLDED_NODES, MOST_LEVELS)
    shown = list(islice(_lines(tree, parts), max_lines))
    if len(shown) == max_lines and (rest := _line_count(tree, parts) - len(shown)):
        shown.append(f"… and {rest:,} more line{'s' * (rest > 1)}")
    return "\n".join(shown)


def _line_count(tree: Tree, parts: dict[int, int]) -> int:
    """A line for each drawn node but a lone root's question, and a blank one before each part."""
    counts: list[int] = []
    for node in tree.stored:
        counts.append(1 + sum([1 if child in parts else counts[child] for child in node.targets]))
    is_bare = len(tree.roots) == 1 and isinstance(tree.stored[tree.roots[0]], Ask)
    tops = sum(1 if root in parts else counts[root] for root in tree.roots) - is_bare
    return tops + sum(1 + counts[index] for index in parts)


def _lines(tree: Tree, parts: dict[int, int]) -> Iterator[str]:
    for number, root in enumerate(tree.roots, 1):
        if len(tree.roots) > 1:
            yield from _outline(tree, parts, f"root {number}", root)
        else:
            yield from _outline(tree, parts, "", root)
    for index, number in parts.items():
        yield ""
        yield from _outline(tree, parts, f"part {number}", index, is_part=True)


def _outline(
    tree: Tree, parts: dict[int, int], title: str, top: int, *, is_part: bool = False
) -> Iterator[str]:
    # Each entry: the start of a node's line, the start of its children's lines, and the node.
    waiting = [(title, "", top)]
    if not title and isinstance(root := tree.stored[top], Ask):
        labelled = zip(branch_labels(root), root.targets, strict=True)
        waiting = [(label, "", child) for label, child in labelled][::-1]
    while waiting:
        line, indent, index = waiting.pop()
        node = tree.stored[index]
        if isinstance(node, Leaf):
            yield f"{line or 'always'} → {node_label(node)}"
            continue
        if index in parts and not (is_part and index == top):
            yield f"{line}: see part {parts[index]}"
            continue
        guess = node_label(node) if isinstance(node, Hypothesis) else ""
        yield ": ".join(filter(None, [line, guess]))
        *others, (label, child) = zip(branch_labels(node), node.targets, strict=True)
        waiting.append((f"{indent}└─ {label}", f"{indent}   ", child))
        waiting += [(f"{indent}├─ {label}", f"{indent}│  ", to) for label, to in reversed(others)]
