"""The tree that users get: the model's tree, which also prints, draws and saves itself."""

from importlib.util import find_spec
from typing import Any, Self

from exactree.io.files import Location
from exactree.io.trees import pictures
from exactree.io.trees.documents import tree_document, tree_to_json
from exactree.io.trees.layout import node_ids
from exactree.io.trees.text import tree_text
from exactree_models import tree as model

NOTEBOOK_NODES = 400
NOTEBOOK_LINES = 60


class Tree(model.Tree):
    @classmethod
    def of(cls, tree: model.Tree) -> Self:
        return tree if isinstance(tree, cls) else cls(tree.features, tree.stored, tree.roots)

    def to_json(self) -> dict[str, Any]:
        return tree_to_json(self)

    def save(self, path: Location) -> None:
        """Writes the tree in the format that the suffix names: see `save_tree`."""
        from exactree.io.trees.files import save_tree

        save_tree(self, path)

    def __str__(self) -> str:
        return tree_text(self)

    def _repr_svg_(self) -> str | None:
        """A notebook shows this picture if there is one, and otherwise the text."""
        drawable = find_spec("pygraphviz") and pictures.fits_in(self, NOTEBOOK_NODES)
        return pictures.svg(self) if drawable else None

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(tree_text(self, NOTEBOOK_LINES))

    def __eq__(self, other: object) -> bool:
        """Trees are equal if they save as the same file, in whatever order they are stored."""
        return (
            isinstance(other, model.Tree)
            and tree_document(self) == tree_document(other)
            and _leaves(self) == _leaves(other)  # To Python, the documents' true and 1 are equal.
        )

    def __hash__(self) -> int:
        return hash((self.depth, self.nodes))


def _leaves(tree: model.Tree) -> list[str]:
    nodes = (tree.stored[index] for index in node_ids(tree))
    return [str(node) for node in nodes if isinstance(node, model.Leaf)]
