"""Trees to files and back."""

import json
import sys
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from exactree.io.files import Location, require_writable, write_atomically
from exactree.io.text import located, read_text
from exactree.io.trees import pictures
from exactree.io.trees.documents import tree_document, tree_from_json
from exactree.io.trees.dot import dot_text
from exactree.io.trees.text import tree_text
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.tree import Tree


def _json_text(tree: Tree) -> str:
    """One feature or node on each line, so that people can read, edit and compare the file."""
    document = tree_document(tree)
    limits.require_at_most(len(document["nodes"]), limits.MAX_STORED_NODES, "stored nodes")
    fields = [
        f'  "{key}": [\n    ' + ",\n    ".join(map(_one_line, value)) + "\n  ]"
        if key in ("features", "nodes", "fallback")
        else f'  "{key}": {_one_line(value)}'
        for key, value in document.items()
    ]
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _one_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    # Reading composes accents, so a name that is spelled otherwise needs escapes to stay itself.
    return (
        text if text.isprintable() and unicodedata.is_normalized("NFC", text) else json.dumps(value)
    )


def _rule_list(tree: Tree) -> str:
    from exactree.io.trees.rule_list import rule_list

    return rule_list(tree)


def _python_source(tree: Tree) -> str:
    from exactree.io.trees.python_code import python_source

    return python_source(tree)


# Every result loads this module, so the larger writers load only when they are used.
_WRITERS: dict[str, Callable[[Tree], str | bytes]] = {
    ".json": _json_text,
    ".txt": lambda tree: tree_text(tree) + "\n",
    ".dot": dot_text,
    ".svg": pictures.svg,
    ".png": pictures.png,
    ".rules": _rule_list,
    ".py": _python_source,
}


def require_tree_path(path: Location, source: Location | None = None) -> None:
    """Refuses a path that `write_tree` would refuse. Call it before long work."""
    suffix = Path(path).suffix.lower()
    if suffix in (".svg", ".png"):
        pictures.graphviz()
    if suffix not in _WRITERS:
        raise InputError(f"a tree's file name must end in {', '.join(_WRITERS)}", str(path))
    require_writable(path, source)


def write_tree(tree: Tree, path: Location, *, source: Location | None = None) -> None:
    """Writes a tree in the format that the suffix names, and never over the file `source`."""
    require_tree_path(path, source)
    with located(path):
        write_atomically(path, _WRITERS[Path(path).suffix.lower()](tree), source=source)


def read_tree(source: Location | Mapping[str, object]) -> Tree:
    """The tree in a JSON file, or in the same JSON as a dict."""
    if not isinstance(source, Mapping):
        with located(source):
            return tree_from_json(_parsed(read_text(source)))
    try:
        text = json.dumps(_tree_part(dict(source)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a tree's dict must hold only what JSON can: {error}") from None
    return tree_from_json(_parsed(text))


def _tree_part(document: dict[str, Any]) -> dict[str, Any]:
    """The rest of a result may hold a count with more digits than Python prints."""
    if "roots" in document:
        return document
    return {key: document[key] for key in ("tree", "problem") if key in document}


def _parsed(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole_number)
    except json.JSONDecodeError as error:
        raise InputError(
            f"a tree is JSON, and this is not: {error.msg}", line=error.lineno
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None


def _whole_number(digits: str) -> float:
    """A result's node count can have more digits than Python turns into an integer."""
    return int(digits) if len(digits) <= sys.int_info.default_max_str_digits else float(digits)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"an object has the key {key!r} twice")
        fields[key] = value
    return fields


save_tree = write_tree


def load_tree(source: Any) -> Any:
    from exactree.api import tree

    return tree.load_tree(source)
