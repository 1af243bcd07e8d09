"""Trees to files and back."""

import json
from collections.abc import Callable
from pathlib import Path

from exactree import trees
from exactree.formats.files import Location, require_writable, write_atomically
from exactree.formats.tree_json import tree_document, tree_from_json, tree_to_json
from exactree.render.text import tree_text
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.tree import Tree

__all__ = ["load_tree", "require_tree_path", "save_tree", "tree_to_json"]


def _json_text(tree: Tree) -> str:
    """One feature or node on each line, so that people can read, edit and compare the file."""
    document = tree_document(tree)
    limits.require_at_most(len(document["nodes"]), limits.MAX_STORED_NODES, "stored nodes")
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    fields = [
        f'  "{key}": [\n    ' + ",\n    ".join(map(encode, value)) + "\n  ]"
        if key in ("features", "nodes")
        else f'  "{key}": {encode(value)}'
        for key, value in document.items()
    ]
    return "{\n" + ",\n".join(fields) + "\n}\n"


_WRITERS: dict[str, Callable[[Tree], str | bytes]] = {
    ".json": _json_text,
    ".txt": lambda tree: tree_text(tree) + "\n",
}


def require_tree_path(path: Location, source: Location | None = None) -> None:
    """Refuses a path that `save_tree` would refuse. Call it before long work."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"a tree's file name must end in {', '.join(_WRITERS)}", str(path))
    require_writable(path, source)


def save_tree(tree: Tree, path: Location, *, source: Location | None = None) -> None:
    """Writes a tree in the format that the suffix names, and never over the file `source`."""
    require_tree_path(path, source)
    write_atomically(path, _WRITERS[Path(path).suffix.lower()](tree), source=source)


def load_tree(path: Location) -> trees.Tree:
    """Reads a saved tree, a hand-written one, or the output of `solve --json`."""
    try:
        document = json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
        return trees.Tree.of(tree_from_json(document))
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", str(path), error.lineno) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply", str(path)) from None
    except InputError as error:
        error.file = str(path)
        raise


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"an object has the key {key!r} twice")
        fields[key] = value
    return fields
