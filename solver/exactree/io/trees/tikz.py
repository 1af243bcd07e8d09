"""A tree as a TikZ picture. It grows sideways, so TeX can measure the labels and space them out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from exactree.io.latex import ESCAPES
from exactree.io.trees.colours import Palette
from exactree.io.trees.leaves import class_name, counts_text, without_summaries
from exactree.io.trees.outline import TreeOutline, Visit, node_label, step_label
from exactree.io.trees.pictures import wrapped
from exactree.io.trees.templates import template
from exactree_models import limits
from exactree_models.tree import Hypothesis, Leaf, Tree

MOST_UNFOLDED_BOXES = 300
# TeX's greatest length is 16,384 pt. Eight levels of the widest labels stay below that.
MOST_LEVELS = 8
MAX_TIKZ_LINES = 600
# In points.
LINE_HEIGHT, ROW_GAP = 12, 9

_SIGNS = {"≤": r"$\le$", "≥": r"$\ge$", "≠": r"$\ne$", "…": r"\dots{}", " ": "~"}
# Fonts make other marks of these, alone or in pairs.
_QUOTES = {'"': r"{\ttfamily\char34}", "'": r"\textquotesingle{}", "`": r"\textasciigrave{}"}
_ESCAPES = ESCAPES | str.maketrans(_SIGNS | _QUOTES)


@dataclass
class _Box:
    name: int
    style: str
    lines: list[str]
    #: The label of the edge that leads here.
    reply: list[str]
    #: In lines, the tallest label from the top of the section down to here.
    height: int
    children: list["_Box"] = field(default_factory=list)
    #: In points from the top.
    y: float = 0


def tikz_source(tree: Tree) -> str:
    outline = TreeOutline(without_summaries(tree), MOST_UNFOLDED_BOXES, MOST_LEVELS, with_rows=True)
    palette, names, numbers = Palette(tree), dict(tree.class_names), count()
    commands: list[str] = []
    y = used = 0
    for part, visits in outline.sections():
        boxes, latest = list[_Box](), dict[int, _Box]()
        for visit in visits:
            style, lines = _look(visit, palette, names)
            reply = _lines(step_label(visit.step, typeset=True)) if visit.step else []
            parent = latest.get(visit.level - 1)
            height = max(len(lines), len(reply), parent.height if parent else 1)
            boxes.append(box := _Box(next(numbers), style, lines, reply, height))
            latest[visit.level] = box
            if parent:
                parent.children.append(box)
            if visit.see or not visit.fork.replies:
                used += height
                advice = "save this tree as .pdf or .md"
                limits.require_at_most(used, MAX_TIKZ_LINES, "lines in a TikZ picture", advice)
                box.y = y + height * LINE_HEIGHT / 2
                y += height * LINE_HEIGHT + ROW_GAP
        commands += _section(boxes, part)
        y += ROW_GAP // 2
    return template("picture.tex").replace("%NODES", "\n".join(commands))


def _look(visit: Visit, palette: Palette, names: Mapping[str, str]) -> tuple[str, list[str]]:
    if visit.see:
        return "part", [f"see part {visit.see}"]
    if not isinstance(node := visit.fork.node, Leaf):
        return "guess" if isinstance(node, Hypothesis) else "question", _lines(node_label(node))
    lines = _lines(class_name(node.answer, names))
    if node.rows:
        lines += [rf"{{\footnotesize {line}}}" for line in _lines(counts_text(node, names))]
    red, green, blue = bytes.fromhex(palette.of(str(node)).pale)
    return f"answer={{{red}}}{{{green}}}{{{blue}}}", lines


def _section(boxes: list[_Box], part: int) -> Iterator[str]:
    for box in reversed(boxes):
        if box.children:
            box.y = (box.children[0].y + box.children[-1].y) / 2
    top = boxes[0]
    if part:
        yield rf"\node[part] (p) at (0, {top.y:g}) {{part {part}}};"
        yield _node(top, "[xshift=12pt]p.east")
        yield rf"\draw[branch, ->] (p) -- (n{top.name});"
    else:
        yield _node(top, "0, 0")
    for box in boxes:
        if not box.children:
            continue
        # The replies come first, so that the children line up beyond the widest.
        yield rf"\begin{{scope}}[local bounding box=replies{box.name}]"
        for child in box.children:
            place = f"[xshift=16pt]n{box.name}.east |- 0, {child.y:g}"
            yield rf"  \node[reply] (r{child.name}) at ({place}) {{{_text(child.reply)}}};"
        yield r"\end{scope}"
        for child in box.children:
            yield _node(child, f"[xshift=12pt]replies{box.name}.east")
            turn = "--" if abs(child.y - box.y) < ROW_GAP / 2 else "|-"
            yield rf"\draw[branch] (n{box.name}.east) -- +(8, 0) {turn} (r{child.name}.west);"
            yield rf"\draw[branch, ->] (r{child.name}) -- (n{child.name});"


def _node(box: _Box, left: str) -> str:
    return rf"\node[{box.style}] (n{box.name}) at ({left} |- 0, {box.y:g}) {{{_text(box.lines)}}};"


def _text(lines: list[str]) -> str:
    return r"\\".join(rf"\strut {line}" for line in lines or [""])


def _lines(text: str) -> list[str]:
    return [_escaped(line) for line in wrapped(text)]


def _escaped(text: str) -> str:
    text = re.sub(r"([-,])(?=\1)", r"\1\\kern0pt{}", text.translate(_ESCAPES))
    return re.sub(
        r"[^\0-~]", lambda found: rf"\treechar{{{ord(found[0]):04X}}}{{{found[0]}}}", text
    )
