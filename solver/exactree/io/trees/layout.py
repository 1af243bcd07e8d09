from exactree_models.tree import Tree


def node_ids(tree: Tree) -> dict[int, int]:
    return tree.ids
