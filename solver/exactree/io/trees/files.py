"""A tree's file, in the format that its suffix names."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from exactree.io.files import Location, require_writable, write_atomically
from exactree.io.text import located
from exactree.io.trees import pictures
from exactree.io.trees.documents import document_text
from exactree.io.trees.text import tree_text
from exactree_models.errors import InputError
from exactree_models.tree import Tree


def _lazy(module: str, function: str) -> Callable[[Tree], str]:
    """Every result loads this file, so the larger writers load only when they are used."""
    return lambda tree: getattr(import_module(f"{__package__}.{module}"), function)(tree)


_WRITERS: dict[str, Callable[[Tree], str | bytes]] = {
    ".json": document_text,
    ".txt": lambda tree: tree_text(tree) + "\n",
    ".md": _lazy("couplets", "couplets"),
    ".html": _lazy("questionnaire", "questionnaire"),
    ".svg": pictures.svg,
    ".png": pictures.png,
    ".pdf": pictures.pdf,
    ".dot": pictures.dot_text,
    ".tex": _lazy("tikz", "tikz_source"),
    ".rules": _lazy("rule_list", "rule_list"),
    ".py": _lazy("python_code", "python_source"),
    ".js": _lazy("javascript", "javascript_source"),
    ".mjs": _lazy("javascript", "javascript_source"),
    ".sql": _lazy("sql", "sql_source"),
}


def require_tree_path(path: Location, source: Location | None = None) -> None:
    """Refuses a path that `write_tree` would refuse. Call it before long work."""
    suffix = Path(path).suffix.lower()
    if suffix in (".svg", ".png", ".pdf"):
        pictures.graphviz()
    if suffix not in _WRITERS:
        raise InputError(f"a tree's file name must end in {', '.join(_WRITERS)}", str(path))
    require_writable(path, source)


def write_tree(tree: Tree, path: Location, *, source: Location | None = None) -> None:
    """Writes a tree in the format that the suffix names, and never over the file `source`."""
    require_tree_path(path, source)
    with located(path):
        write_atomically(path, _WRITERS[Path(path).suffix.lower()](tree), source=source)
