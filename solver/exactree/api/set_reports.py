"""What a result says about its set of trees, as JSON and as text."""

from decimal import Decimal
from typing import TYPE_CHECKING

from exactree.io.trees.text import tree_text
from exactree_models.tree import Tree
from exactree_models.values import exact_text

if TYPE_CHECKING:
    from exactree.api.solve_results import Result

KEYS = ("count", "count_lower_bound", "margin", "always_asked", "never_asked", "totally_optimal")


def set_to_json(result: "Result") -> dict[str, object]:
    """A stream of trees is left out, since it may never end."""
    drawn = {"trees": result.trees} if isinstance(result.trees, list) else {}
    return {key: getattr(result, key) for key in KEYS} | drawn


def count_text(result: "Result") -> str:
    count = f"{Decimal(result.count_lower_bound or 0):,f}"  # str() refuses a very long integer.
    return f"at least {count}" if result.count is None else count


def numbered_text(number: int, tree: Tree, most_lines: int | None = None) -> str:
    sizes = f"depth {tree.depth}, nodes {tree.nodes}, leaves {tree.leaves}"
    return f"tree {number:,}: {sizes}\n{tree_text(tree, most_lines)}\n"


def set_lines(result: "Result") -> list[str]:
    margin = result.margin
    trees = f"trees within {exact_text(margin)} of the optimum" if margin else "optimal trees"
    lines = [f"{trees}: {count_text(result)}"]
    for which, names in (("all", result.always_asked), ("none", result.never_asked)):
        if names:
            lines.append(f"asked by {which} of them: {', '.join(names)}")
    if result.totally_optimal is not None:
        *earlier, last = (bounds.cost for bounds in result.bounds)
        best = "these trees" if result.totally_optimal else "no tree"
        lines.append(f"best for {', '.join(earlier)} and {last} at once: {best}")
    if result.count is None and isinstance(result.trees, list):
        lines.append("no sample: a uniform draw needs the whole count")
    return lines
