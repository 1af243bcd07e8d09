"""SVG and PNG pictures of a tree, drawn by the Graphviz that comes inside pygraphviz."""

from itertools import islice
from typing import Any

from exactree.io.trees.dot import boxes, dot_text
from exactree.runtime.extras import needs
from exactree_models.errors import LimitError
from exactree_models.tree import Tree

MAX_DRAWN_NODES = 3_000
# A tree with more leaves grows sideways, where its labels stack and do not line up end to end.
MOST_LEAVES_TOP_DOWN = 16
PNG_DPI = 144
MOST_PNG_SIDE = 30_000
MOST_PNG_PIXELS = 64_000_000
_POINTS_PER_INCH = 72


def graphviz() -> Any:
    with needs("pictures"):
        import pygraphviz
    return pygraphviz


def fits_in(tree: Tree, nodes: int) -> bool:
    """Whether the tree's picture has at most so many nodes."""
    return next(islice(boxes(tree), nodes, None), None) is None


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


def _laid_out(tree: Tree) -> Any:
    if not fits_in(tree, MAX_DRAWN_NODES):
        raise LimitError(
            f"a picture holds at most {MAX_DRAWN_NODES:,} nodes; save this tree as .txt or .dot"
        )
    graph = (
        graphviz().AGraph().from_string(dot_text(tree, sideways=tree.leaves > MOST_LEAVES_TOP_DOWN))
    )
    graph.layout("dot")
    return graph
