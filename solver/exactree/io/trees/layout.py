"""Orders of a tree's nodes that the exports share."""

from collections import Counter

from exactree_models.tree import Tree


def node_ids(tree: Tree) -> dict[int, int]:
    """From stored index to the id that JSON gives: reachable nodes only, in reading order."""
    return tree.ids


def separate_parts(tree: Tree, most_unfolded: int, most_levels: int) -> dict[int, int]:
    """The subtrees to write apart and refer to, from stored index to a number from 1 up.

    They are the shared subtrees of a tree with more than `most_unfolded` nodes, and those that
    would start `most_levels` deep. So nested output stays linear in the stored size.
    """
    ids = tree.ids
    uses = Counter(tree.roots)
    if _drawn_nodes(tree) > most_unfolded:
        uses.update(child for index in ids for child in tree.stored[index].targets)
    apart = set()
    levels = dict.fromkeys(ids, 0)
    for index in sorted(ids, reverse=True):
        children = tree.stored[index].targets
        if children and (uses[index] > 1 or levels[index] >= most_levels):
            apart.add(index)
            levels[index] = 0
        for child in children:
            levels[child] = max(levels[child], levels[index] + 1)
    return {index: number for number, index in enumerate(sorted(apart, key=ids.__getitem__), 1)}


def _drawn_nodes(tree: Tree) -> int:
    """The unfolded tree's nodes, with those that only `otherwise` leads to."""
    sizes: list[int] = []
    for node in tree.stored:
        sizes.append(1 + sum([sizes[target] for target in node.targets]))
    return sum(sizes[root] for root in tree.roots)
