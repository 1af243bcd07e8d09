"""A tree as a page that asks its questions one at a time. It is one file, and loads nothing."""

from collections.abc import Iterator, Mapping, Sequence
from string import Template

from exactree.io.trees.colours import Palette
from exactree.io.trees.javascript import literal
from exactree.io.trees.leaves import class_name, rows_text, shares
from exactree.io.trees.outline import OutlineStep, TreeOutline, Visit, branch_label
from exactree.io.trees.templates import template
from exactree_models.domains import scale_kind
from exactree_models.fallbacks import widened
from exactree_models.features import Feature
from exactree_models.tree import Hypothesis, Leaf, Tree
from exactree_models.values import MISSING, OTHER, printable

_WORDS = {MISSING: "missing", OTHER: "any other value"}


def questionnaire(tree: Tree) -> str:
    # Every question is a part, so each is written once, and the replies lead to parts by number.
    outline = TreeOutline(tree, most_unfolded=0, most_levels=0, with_rows=True)
    page = _PageData(tree)
    sections = [(part, list(visits)) for part, visits in outline.sections()]
    roots = [page.target(visits[0]) for part, visits in sections if not part]
    questions = [[page.reply(visit) for visit in visits[1:]] for part, visits in sections if part]
    data: dict[str, Sequence[object]] = {
        "FEATURES": [_described(tree.feature_named[name], tree) for name in page.asked],
        "ROOTS": roots,
        "QUESTIONS": questions,
        "LEAVES": [page.leaf(leaf) for leaf in page.leaves],
    }
    return Template(template("questionnaire.html")).substitute(
        style=template("questionnaire.css"),
        data="\n".join(line for name, items in data.items() for line in _constant(name, items)),
        script=template("questionnaire.js"),
    )


def _constant(name: str, items: Sequence[object]) -> Iterator[str]:
    yield f"const {name} = ["
    yield from (f"  {literal(item)}," for item in items)
    yield "];"


class _PageData:
    """What the page's script reads. It refers to features and leaves by their places."""

    def __init__(self, tree: Tree) -> None:
        self._palette = Palette(tree)
        self._names: Mapping[str, str] = dict(tree.class_names)
        self.asked: dict[str, int] = {}
        self.leaves: dict[Leaf, int] = {}

    def target(self, visit: Visit) -> dict[str, object]:
        if isinstance(leaf := visit.fork.node, Leaf):
            return {"leaf": self.leaves.setdefault(leaf, len(self.leaves))}
        return {"question": visit.see - 1}

    def reply(self, visit: Visit) -> dict[str, object]:
        assert visit.step
        rest = {"rest": True} if visit.step.reply.takes_rest else {}
        return {**self._condition(visit.step), **rest, **self.target(visit)}

    def _condition(self, step: OutlineStep) -> dict[str, object]:
        (node, _, _), reply = step
        if reply.feature is None:
            guess = node.guess if isinstance(node, Hypothesis) else ()
            tests = [self._test(name, (value,), []) for name, value in guess]
            return {"label": printable(str(node)), "tests": tests}
        bounds = [(test.op, test.threshold) for test in reply.comparisons]
        test = self._test(reply.feature, reply.values, bounds)
        return {"label": branch_label(step, typeset=True), "tests": [test]}

    def _test(self, name: str, values: tuple[str, ...], bounds: object) -> dict[str, object]:
        place = self.asked.setdefault(name, len(self.asked))
        return {"feature": place, "values": values, "bounds": bounds}

    def leaf(self, leaf: Leaf) -> dict[str, object]:
        own = str(leaf)
        fields: dict[str, object] = {
            "answer": class_name(leaf.answer, self._names),
            "colour": self._palette.of(own).strong,
        }
        if isinstance(leaf.answer, tuple) and leaf.answer and own not in self._names:
            fields["members"] = [class_name(member, self._names) for member in leaf.answer]
        if leaf.rows:
            fields["rows"] = rows_text(leaf)
            fields["shares"] = [
                (
                    str(share),
                    share.part,
                    self._palette.of(share.key, is_own=share.key == own).strong,
                )
                for share in shares(leaf, self._names)
            ]
        return fields


def _described(feature: Feature, tree: Tree) -> dict[str, object]:
    """A category has `choices`, each a value with its words. An ordered one's values are ranks."""
    name = printable(f"{feature.name} ({feature.unit})" if feature.unit else feature.name)
    if feature.is_number and not feature.levels:
        return {"name": name, "kind": scale_kind(feature), "ranges": feature.ranges}
    values = (widened(feature) if tree.has_otherwise else feature).values
    choices: list[tuple[object, str]] = list(enumerate(map(printable, feature.levels)))
    choices += [(value, _WORDS.get(value) or printable(value)) for value in values]
    return {"name": name, "choices": choices}
