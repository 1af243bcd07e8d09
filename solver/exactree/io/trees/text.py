"""A tree as indented text, one line for each branch."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from exactree.io.summary import amount
from exactree.io.trees.leaves import leaf_text, without_summaries
from exactree.io.trees.outline import TreeOutline, Visit, branch_label, node_label
from exactree_models.tree import Ask, Hypothesis, Leaf, Tree

MOST_UNFOLDED_NODES = 2_000
MOST_TEXT_LEVELS = 24


def tree_text(tree: Tree, max_lines: int | None = None) -> str:
    """The tree with the user's names. After `max_lines`, one line counts the rest."""
    outline = TreeOutline(
        without_summaries(tree), MOST_UNFOLDED_NODES, MOST_TEXT_LEVELS, with_rows=True
    )
    shown = list(islice(_lines(outline), max_lines))
    if len(shown) == max_lines:
        # Each visit has a line, and a blank one stands before each part.
        count = outline.size() - _is_bare(tree) + len(outline.parts)
        if rest := count - len(shown):
            shown.append(f"… and {amount(rest, 'more line')}")
    return "\n".join(shown)


def _is_bare(tree: Tree) -> bool:
    """Whether the root is a lone question. That needs no line, as its branches name it."""
    return len(tree.roots) == 1 and isinstance(tree.stored[tree.roots[0]], Ask)


def _lines(outline: TreeOutline) -> Iterator[str]:
    tree, names = outline.tree, dict(outline.tree.class_names)
    for number, (part, visits) in enumerate(outline.sections(), 1):
        if part:
            yield ""
            yield from _indented(visits, f"part {part}", 0, names)
        elif _is_bare(tree):
            yield from _indented(islice(visits, 1, None), "", 1, names)
        else:
            yield from _indented(visits, f"root {number}" if len(tree.roots) > 1 else "", 0, names)


def _indented(
    visits: Iterable[Visit], title: str, top: int, names: Mapping[str, str]
) -> Iterator[str]:
    """The visits at level `top` start at the margin."""
    indents = {top + 1: ""}
    for fork, level, step, see in visits:
        line = branch_label(step) if step else title
        if step and level > top:
            line = indents[level] + ("└─ " if step.is_last else "├─ ") + line
            indents[level + 1] = indents[level] + ("   " if step.is_last else "│  ")
        if isinstance(node := fork.node, Leaf):
            yield f"{line or 'always'} → {leaf_text(node, names)}"
        elif see:
            yield f"{line}: see part {see}"
        elif isinstance(node, Hypothesis):
            yield f"{line}: {node_label(node)}" if line else node_label(node)
        else:
            yield line
