"""A tree in the DOT language, and as SVG, PNG or PDF by the Graphviz inside pygraphviz."""

import html
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from exactree.io.trees.colours import Palette
from exactree.io.trees.leaves import class_name, rows_text, shares, without_summaries
from exactree.io.trees.outline import TreeOutline, node_label, step_label
from exactree.runtime.extras import needs
from exactree_models.errors import LimitError
from exactree_models.tree import Hypothesis, Leaf, Tree

MOST_UNFOLDED_BOXES = 1_000
MOST_DRAWN_LEVELS = 40
LABEL_WIDTH = 40
# Graphviz cannot read a text of 16,384 bytes, and an escape takes up to five for a character.
LONGEST_LABEL = 2_000

BAR_WIDTH = 90
_FONT = 'fontname="Helvetica,Arial,sans-serif"'

MAX_DRAWN_NODES = 3_000
# A tree with more leaves grows sideways, where its labels stack and do not line up end to end.
MOST_LEAVES_TOP_DOWN = 16
PNG_DPI = 144
MOST_PNG_SIDE = 30_000
MOST_PNG_PIXELS = 64_000_000
# Readers of PDF take no larger page.
MOST_PDF_INCHES = 199
_POINTS_PER_INCH = 72


class _Drawn(NamedTuple):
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
    for position, (style, parent, reply) in enumerate(_drawn_nodes(tree, sideways)):
        lines.append(f"  {position} [{style}];")
        if parent is None:
            continue
        label = _quoted(reply, margin=" ")
        if not sideways:
            lines.append(f"  {parent} -> {position} [label={label}];")
            continue
        if not reply:  # It spans as many ranks as a fork and a reply do.
            lines.append(f"  {parent} -> {position} [minlen=3];")
            continue
        # Graphviz bends labelled edges into bundles. Straight lines from a fork stay apart.
        if position == parent + 1:
            lines.append(f"  fork{parent} [shape=point, width=0.03, height=0.03];")
            lines.append(f"  {parent} -> fork{parent} [arrowhead=none, weight=50];")
        lines.append(f"  reply{position} [label={label}, shape=plain, style=solid, fontsize=10];")
        lines.append(f"  fork{parent} -> reply{position}:w [arrowhead=none];")
        lines.append(f"  reply{position} -> {position} [weight=50];")
    return "\n".join([*lines, "}\n"])


def _drawn_nodes(tree: Tree, sideways: bool) -> Iterator[_Drawn]:
    """What is drawn, parents first. It is always a forest, which Graphviz lays out quickly."""
    palette, names, position = Palette(tree), dict(tree.class_names), 0
    sections = list(_outline(tree).sections())
    # Sideways, Graphviz stacks separate trees from the bottom up.
    for part, visits in reversed(sections) if sideways else sections:
        # The position of the latest node on each level. A part hangs from its title.
        latest: dict[int, int] = {}
        if part:
            yield _Drawn(f'label="part {part}", style=dashed')
            latest[-1], position = position, position + 1
        for (node, _, _), level, step, see in visits:
            style = f"label={_quoted(node_label(node))}"
            if isinstance(node, Leaf):
                style = _leaf_style(node, palette, names)
            elif see:
                style = f'label="see part {see}", style=dashed'
            elif isinstance(node, Hypothesis):
                style += ", peripheries=2"
            yield _Drawn(style, latest.get(level - 1), step_label(step) if step else "")
            latest[level], position = position, position + 1


def _outline(tree: Tree) -> TreeOutline:
    return TreeOutline(
        without_summaries(tree), MOST_UNFOLDED_BOXES, MOST_DRAWN_LEVELS, with_rows=True
    )


def _leaf_style(leaf: Leaf, palette: Palette, names: Mapping[str, str]) -> str:
    label = _card(leaf, palette, names) if leaf.rows else _quoted(class_name(leaf.answer, names))
    return f'label={label}, style=filled, penwidth=0, fillcolor="#{palette.of(str(leaf)).pale}"'


def _card(leaf: Leaf, palette: Palette, names: Mapping[str, str]) -> str:
    """A label in Graphviz's HTML: the class, its rows, a bar of the shares, and the bar's key."""
    bar, key = [], []
    for share in shares(leaf, names):
        colour = f"#{palette.of(share.key, is_own=share.key == str(leaf)).strong}"
        width = max(1, round(BAR_WIDTH * share.part))
        bar.append(_patch(colour, width))
        text = f'<td align="left"><font point-size="9">{_markup(str(share), " ")}</font></td>'
        key.append(f"<tr><td>{_table(f'<tr>{_patch(colour, 7)}</tr>')}</td>{text}</tr>")
    lines = (
        f"<b>{_markup(class_name(leaf.answer, names))}</b>",
        f'<font point-size="9">{rows_text(leaf)}</font>',
        _table(f"<tr>{''.join(bar)}</tr>"),
        _table("".join(key)),
    )
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f"<{_table(rows, spacing=2)}>"


def _table(rows: str, spacing: int = 0) -> str:
    return f'<table border="0" cellpadding="0" cellspacing="{spacing}">{rows}</table>'


def _patch(colour: str, width: int) -> str:
    return f'<td bgcolor="{colour}" width="{width}" height="7" fixedsize="true"></td>'


def _markup(text: str, margin: str = "") -> str:
    """Graphviz reads backslash escapes in its HTML, too."""
    lines = (html.escape(line).replace("\\", "\\\\") for line in wrapped(text))
    return "<br/>".join(margin + line for line in lines) or " "


def _quoted(text: str, margin: str = "") -> str:
    """Graphviz reads backslash escapes and HTML entities in a label, so both are escaped."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    lines = (margin + line.translate(escapes) + margin for line in wrapped(text))
    return '"' + "\\n".join(lines) + '"'


def wrapped(text: str) -> list[str]:
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL // 2]}…{text[-LONGEST_LABEL // 2 :]}"
    is_too_wide = any(len(word) > 2 * LABEL_WIDTH for word in text.split())
    return textwrap.wrap(text, LABEL_WIDTH, break_long_words=is_too_wide, break_on_hyphens=False)


def graphviz() -> Any:
    with needs("pictures"):
        import pygraphviz
    return pygraphviz


def fits_in(tree: Tree, nodes: int) -> bool:
    """Whether the tree's picture has at most so many nodes."""
    outline = _outline(tree)
    return outline.size() + len(outline.parts) <= nodes


def svg(tree: Tree) -> str:
    drawing: bytes = _laid_out(tree).draw(format="svg")
    return drawing[drawing.index(b"<svg") :].decode()


def png(tree: Tree) -> bytes:
    graph = _laid_out(tree)
    _, _, width, height = (float(x) / _POINTS_PER_INCH for x in graph.graph_attr["bb"].split(","))
    fitting = min(MOST_PNG_SIDE / max(width, height), (MOST_PNG_PIXELS / (width * height)) ** 0.5)
    graph.graph_attr["dpi"] = min(PNG_DPI, fitting)
    drawing: bytes = graph.draw(format="png")
    return drawing


def pdf(tree: Tree) -> bytes:
    graph = _laid_out(tree)
    graph.graph_attr.update(size=MOST_PDF_INCHES, margin=0)
    drawing: bytes = graph.draw(format="pdf")
    return drawing


def _laid_out(tree: Tree) -> Any:
    if not fits_in(tree, MAX_DRAWN_NODES):
        raise LimitError(
            f"a picture holds at most {MAX_DRAWN_NODES:,} nodes; save this tree as .txt or .dot"
        )
    visits = (visit for _, visits in _outline(tree).sections() for visit in visits)
    ends = sum(1 for visit in visits if visit.see or not visit.fork.replies)
    graph = graphviz().AGraph().from_string(dot_text(tree, sideways=ends > MOST_LEAVES_TOP_DOWN))
    graph.layout("dot")
    return graph
