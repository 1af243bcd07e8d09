"""A tree in Graphviz's DOT language."""

import textwrap
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from exactree.io.trees.labels import branch_labels, node_label, reply_labels
from exactree.io.trees.layout import separate_parts
from exactree_models.tree import Ask, Hypothesis, Leaf, Node, Tree
from exactree_models.values import natural_order

MOST_UNFOLDED_NODES = 1_000
MOST_LEVELS = 40
LABEL_WIDTH = 40
# Graphviz cannot read a text of 16,384 bytes, and an escape takes up to five for a character.
LONGEST_LABEL = 2_000

# Graphviz's pastel scheme. Blue and orange come first, since colour-blind readers tell them apart.
_LEAF_COLOURS = tuple(f"/pastel19/{number}" for number in (2, 5, 3, 1, 4, 6, 7, 8, 9))
_FONT = 'fontname="Helvetica,Arial,sans-serif"'


class Box(NamedTuple):
    """A drawn node: how it looks, and the position and the edge label of its parent."""

    style: str
    parent: int | None = None
    reply: str = ""


def dot_text(tree: Tree, *, sideways: bool = False) -> str:
    """The tree from the top down, or `sideways` with extra nodes that keep a large one tidy."""
    spacing = "rankdir=LR, splines=line, nodesep=0.05" if sideways else "nodesep=0.3"
    lines = [
        "digraph tree {",
        f"  graph [{spacing}, ranksep=0.25, ordering=out, pad=0.15];",
        f'  node [{_FONT}, fontsize=11, shape=box, style="rounded,filled", fillcolor=white,'
        ' color="#445066", width=0.4, height=0.28, margin="0.1,0.04"];',
        f'  edge [{_FONT}, fontsize=10, color="#98A2B3", fontcolor="#344054", arrowsize=0.5];',
    ]
    for position, (style, parent, reply) in enumerate(boxes(tree)):
        lines.append(f"  {position} [{style}];")
        if parent is None:
            continue
        label = _quoted(reply, margin=" ")
        if not sideways:
            lines.append(f"  {parent} -> {position} [label={label}];")
            continue
        # Graphviz bends labelled edges into bundles. Straight lines from a fork stay apart.
        if position == parent + 1:
            lines.append(f"  fork{parent} [shape=point, width=0.03, height=0.03];")
            lines.append(f"  {parent} -> fork{parent} [arrowhead=none, weight=50];")
        lines.append(f"  reply{position} [label={label}, shape=plain, style=solid, fontsize=10];")
        lines.append(f"  fork{parent} -> reply{position}:w [arrowhead=none];")
        lines.append(f"  reply{position} -> {position} [weight=50];")
    return "\n".join([*lines, "}\n"])


def boxes(tree: Tree) -> Iterator[Box]:
    """What is drawn, parents first. It is always a forest, which Graphviz lays out quickly."""
    parts = separate_parts(tree, MOST_UNFOLDED_NODES, MOST_LEVELS)
    colours = _leaf_colours(tree)
    position = 0
    for top, part in [*((root, None) for root in tree.roots), *parts.items()]:
        waiting: list[tuple[int, int | None, str]] = [(top, None, "")]
        if part:
            yield Box(f'label="part {part}", style=dashed')
            waiting = [(top, position, "")]
            position += 1
        while waiting:
            index, parent, reply = waiting.pop()
            node = tree.stored[index]
            style = f"label={_quoted(node_label(node))}"
            if isinstance(node, Leaf):
                style += f', style=filled, penwidth=0, fillcolor="{colours[str(node)]}"'
            elif index in parts and not (part and index == top):
                style = f'label="see part {parts[index]}", style=dashed'
            else:
                style += ", peripheries=2" if isinstance(node, Hypothesis) else ""
                replies = zip(node.targets, _replies(node), strict=True)
                waiting += [(child, position, label) for child, label in replies][::-1]
            yield Box(style, parent, reply)
            position += 1


def _replies(node: Node) -> list[str]:
    return reply_labels(node) if isinstance(node, Ask) else branch_labels(node)


def _leaf_colours(tree: Tree) -> dict[str, str]:
    nodes = (tree.stored[index] for index in tree.ids)
    answers = sorted({str(node) for node in nodes if isinstance(node, Leaf)}, key=natural_order)
    palette = _LEAF_COLOURS if len(answers) <= len(_LEAF_COLOURS) else _LEAF_COLOURS[:1]
    return dict(zip(answers, cycle(palette)))


def _quoted(text: str, margin: str = "") -> str:
    """Graphviz reads backslash escapes and HTML entities in a label, so both are escaped."""
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL // 2]}…{text[-LONGEST_LABEL // 2 :]}"
    is_too_wide = any(len(word) > 2 * LABEL_WIDTH for word in text.split())
    lines = textwrap.wrap(text, LABEL_WIDTH, break_long_words=is_too_wide, break_on_hyphens=False)
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(margin + line.translate(escapes) + margin for line in lines) + '"'
