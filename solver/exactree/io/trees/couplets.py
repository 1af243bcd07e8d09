"""A tree as a key in Markdown: a numbered couplet for each question, and a lead for each reply."""

import re
from collections.abc import Iterator, Mapping

from exactree.io.trees.leaves import class_name, leaf_text
from exactree.io.trees.outline import TreeOutline, Visit, branch_label, node_label
from exactree_models.tree import Leaf, Tree

_START = "Start at 1, and follow the lead that fits."
_SEVERAL = (
    "Start at the first of the ways below, and follow the first lead that fits."
    " Where none does, go back and take the next."
)
_MOST_ORIGINS = 5
# Not every renderer lets a backslash escape these.
_ENTITIES = re.compile(r"<(?! )|&(?! )|[~$|]")
# An underscore inside a word is no markup.
_MARKUP = re.compile(r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])")


def couplets(tree: Tree) -> str:
    """A subtree that is used twice is written once, so the key grows with the stored nodes."""
    outline = TreeOutline(tree, most_unfolded=0, most_levels=0, with_rows=True)
    names = dict(tree.class_names)
    sections = [(part, list(visits)) for part, visits in outline.sections()]
    starts = [visits[0] for part, visits in sections if not part]
    origins: dict[int, dict[int, None]] = {}
    for part, (_, *leads) in sections:
        for lead in leads:
            origins.setdefault(lead.see, {})[part] = None
    lines = ["# Key", "", *_opening(outline, starts, names)]
    for part, (top, *leads) in sections[len(starts) :]:
        sources = [*map(str, origins.get(part, ()))]
        sources[_MOST_ORIGINS:] = ["…"] * (len(sources) > _MOST_ORIGINS)
        way_back = f" (from {', '.join(sources)})" if sources else ""
        lines += ["", f"{part}. {_bold(node_label(top.fork.node))}{way_back}"]
        indent = " " * max(4, len(f"{part}. "))
        for at, lead in enumerate(leads):
            label = _escaped(branch_label(lead.step, typeset=True)) if lead.step else ""
            lines.append(f"{indent}- {part}{_letters(at)}. {label} → {_outcome(lead, names)}")
    return "\n".join([*lines, ""])


def _opening(outline: TreeOutline, starts: list[Visit], names: Mapping[str, str]) -> Iterator[str]:
    if len(starts) == 1 and not starts[0].see:
        yield f"The answer is always {_outcome(starts[0], names)}."
    elif len(starts) == 1 and all(fork.is_deterministic for fork in outline.forks):
        yield _START
    else:
        yield from (_SEVERAL, "")
        yield from (f"- start → {_outcome(start, names)}" for start in starts)
        yield from ("", "## Couplets") if outline.parts else ()


def _outcome(visit: Visit, names: Mapping[str, str]) -> str:
    if not isinstance(leaf := visit.fork.node, Leaf):
        return f"go to {visit.see}"
    name = class_name(leaf.answer, names)
    return _bold(name) + _escaped(leaf_text(leaf, names).removeprefix(name))


def _letters(place: int) -> str:
    """a to z, and then aa, ab and so on."""
    before, last = divmod(place, 26)
    return (_letters(before - 1) if before else "") + chr(ord("a") + last)


def _bold(text: str) -> str:
    return f"**{_escaped(text.strip())}**" if text.strip() else ""


def _escaped(text: str) -> str:
    return _ENTITIES.sub(lambda found: f"&#{ord(found[0])};", _MARKUP.sub(r"\\\g<0>", text))
