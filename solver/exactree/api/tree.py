"""The tree that users get, which prints, draws and saves itself. `load_tree` and `save_tree`."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike
from typing import Any, Self, cast

from exactree.io.arguments import Estimator, TreeLike
from exactree.io.files import Location
from exactree.io.trees import files, pictures
from exactree.io.trees.documents import tree_document, tree_to_json
from exactree.io.trees.leaves import classes_of
from exactree.io.trees.text import tree_text
from exactree_models import tree as model
from exactree_models.classes import ClassNames, names_to_show
from exactree_models.errors import InputError

NOTEBOOK_NODES = 400
NOTEBOOK_LINES = 60


class Tree(model.Tree):
    """A decision tree. `print` shows it as text, and a notebook as a picture.

    Equal subtrees may be stored once. All counts are those of the unfolded tree. Two trees are
    equal if they save as the same file.

    Attributes
    ----------
    depth : int
        The most questions on any path.
    nodes : int
        The questions and the leaves together.
    leaves : int
        The nodes that give an answer.
    features : tuple of Feature
        In the order that a row without names has to follow.
    graph : networkx.DiGraph
        The tree for NetworkX.

    Examples
    --------
    >>> import exactree
    >>> tree = exactree.solve({"sky": ["sun", "rain"], "play": ["yes", "no"]}).tree
    >>> print(tree)
    sky = rain → no
    sky = sun → yes
    >>> tree.predict([{"sky": "sun"}, ["rain"]])
    ['yes', 'no']
    """

    @classmethod
    def of(cls, tree: model.Tree, class_names: model.ShownNames = ()) -> Self:
        if isinstance(tree, cls) and not class_names:
            return tree
        names = class_names or tree.class_names
        return cls(tree.features, tree.stored, tree.roots, names, tree.answer_order)

    def with_class_names(self, names: ClassNames) -> Self:
        """The tree with other words for its classes in text and pictures. Its answers stay.

        `names` maps some classes to their names, or lists a name for each class in rising order.
        """
        return replace(self, class_names=names_to_show(names, classes_of(self)))

    def to_json(self) -> dict[str, Any]:
        """The `roots` and `nodes`, as a result's JSON has them. `load_tree` takes them back."""
        return tree_to_json(self)

    def save(self, path: Location) -> None:
        """Writes the tree in the format that the suffix names: see `save_tree`."""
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
        return (
            isinstance(other, model.Tree)
            and tree_document(self) == tree_document(other)
            and _leaves(self) == _leaves(other)  # To Python, the documents' true and 1 are equal.
        )

    def __hash__(self) -> int:
        return hash((self.depth, self.nodes))


def _leaves(tree: model.Tree) -> list[str]:
    nodes = (tree.stored[index] for index in tree.ids)
    return [str(node) for node in nodes if isinstance(node, model.Leaf)]


def as_tree(given: TreeLike | Estimator) -> Tree:
    """A tree as it is, whatever `load_tree` takes, a graph, or a fitted tree of scikit-learn."""
    if isinstance(given, model.Tree):
        return Tree.of(given)
    if isinstance(given, Estimator):
        from exactree.io.trees.sklearn_models import model_tree

        return Tree.of(model_tree(given))
    if hasattr(given, "is_directed"):
        from exactree.io.trees.graphs import graph_document

        return load_tree(graph_document(cast("Any", given)))
    return load_tree(given)


def load_tree(path: Location | Mapping[str, object]) -> Tree:
    """Reads a saved tree, a hand-written one, or the output of `solve --json`.

    Parameters
    ----------
    path
        A JSON file, or the same JSON as a dict, such as `to_json` gives.

    Returns
    -------
    Tree

    Examples
    --------
    >>> import exactree
    >>> tree = exactree.load_tree("instances/trees/loans.json")
    >>> exactree.load_tree(tree.to_json()).depth == tree.depth
    True
    """
    if not isinstance(path, str | PathLike | Mapping):
        raise InputError(f"a tree, its file or its JSON is needed, not a {type(path).__name__}")
    from exactree.io.trees.loader import read_tree

    return Tree.of(read_tree(path))


def save_tree(tree: TreeLike, path: Location, *, source: Location | None = None) -> None:
    """Writes a tree, whole or not at all.

    Parameters
    ----------
    tree
        A tree, or its saved file.
    path
        Its suffix names the format: .json to load again; .txt, .md (a key) or .html (a
        questionnaire) to read; .svg, .png, .pdf, .dot or .tex for a picture; and .rules, .py, .js
        or .sql to run.
    source
        A file that must not be written over, such as the table that the tree came from.

    Examples
    --------
    >>> import exactree, tempfile
    >>> tree = exactree.load_tree("instances/trees/loans.json")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     exactree.save_tree(tree, f"{folder}/loans.json")
    ...     exactree.load_tree(f"{folder}/loans.json") == tree
    True
    """
    files.write_tree(as_tree(tree), path, source=source)
