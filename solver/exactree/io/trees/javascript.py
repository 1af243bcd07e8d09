"""A tree as a JavaScript module that needs nothing else."""

import json
from collections.abc import Sequence
from math import isinf

from exactree.io.trees.languages import NestedIfs, spellings
from exactree.io.trees.templates import template
from exactree_models.dates import Day
from exactree_models.domains import scale_kind
from exactree_models.features import Compare, Feature
from exactree_models.tree import Tree
from exactree_models.values import FLOAT_WHOLE_LIMIT, Answer, answer_to_json, number_text, symbol

_HEAD = """\
// A decision tree exported by exactree.

const FEATURES = [
{features}
];

/**
 * The answer for a row: an object or a Map by name, or an array in the order of FEATURES.
 * null, undefined, NaN and "" are missing values. A row with no answer is a RangeError.
 */
export function predict(row) {{
  row = _reader(row);"""

_WALK_PARTS = """\
  // A part yields the answers and the further parts that the row reaches in it.
  const waiting = [{}], seen = new Set();
  while (waiting.length) {{
    const reached = waiting.pop();
    if (typeof reached !== "function") return reached;
    if (!seen.has(reached)) waiting.push(...[...reached(row)].reverse());
    seen.add(reached);
  }}"""

_FALLBACK = """
/** The answer of the model that the tree stands for. A forest's trees vote by output and class. */
function _fallback(row) {{
  const answers = [{trees}].map((tree) => tree(row)), classes = {classes};
  if (answers.length === 1) return answers[0];
  const elected = answers[0].map((output, at) => {{
    const sum = (place) => answers.reduce((total, answer) => total + answer[at][place], 0);
    const means = output.map((_, place) => sum(place) / answers.length);
    return classes.length ? classes[at][means.indexOf(Math.max(...means))] : means[0];
  }});
  return elected.length > 1 ? elected : elected[0];
}}"""


def literal(value: object) -> str:
    """JSON, but with exact whole numbers, and safe inside a page. A dict's keys must be names."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Day):
        value = value.name  # Dates in this form sort as text does.
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable()).replace("<", r"\u003c")
    if isinstance(value, float):
        return "null" if isinf(value) else number_text(value)
    is_big = isinstance(value, int) and abs(value) >= FLOAT_WHOLE_LIMIT
    return json.dumps(value) + "n" * is_big


class _JavaScript(NestedIfs):
    AND, OR, NOT, TRUE = "&&", "||", "!", "true"
    IF, END, GIVE = "if ({}) {{", "}", "{} {};"
    FUNCTION, PART, INDENT = "\nfunction {}(row) {{", "\nfunction* {}(row) {{", "  "
    WALK = _WALK_PARTS

    def compares(self, feature: Feature, test: Compare) -> str:
        threshold = literal(test.threshold)
        if feature.levels:
            threshold = f"_rank({literal(feature.name)}, {literal(symbol(test.threshold))})"
        return f"row({literal(feature.name)}) {test.op} {threshold}"

    def is_missing(self, feature: Feature) -> str:
        return f"Number.isNaN(row({literal(feature.name)}))"

    def is_among(self, feature: Feature, values: Sequence[str], *, negated: bool = False) -> str:
        read = f"row({literal(feature.name)})"
        if len(values) == 1:
            return f"{read} {'!==' if negated else '==='} {literal(values[0])}"
        return f"{'!' * negated}{literal(values)}.includes({read})"

    def literal(self, answer: Answer) -> str:
        return literal(answer_to_json(answer))

    def refusal(self, cause: str) -> str:
        return f"throw new RangeError({literal(cause)});"


def javascript_source(tree: Tree) -> str:
    """Nested `if`s, and after them the functions that read a row as the library does."""
    features = "\n".join(f"  {literal(_described(feature))}," for feature in tree.features)
    script = _JavaScript(tree)
    lines = [_HEAD.format(features=features), *script.statements()]
    if tree.fallback:
        classes = script.literal(tree.fallback.classes)
        lines.append(_FALLBACK.format(trees=", ".join(script.fallback_names), classes=classes))
    return "\n".join([*lines, "", template("readers.js")])


def _described(feature: Feature) -> dict[str, object]:
    if feature.levels:
        return {"name": feature.name, "kind": "ordinal", "values": feature.levels}
    if feature.is_number:
        ranges = {"ranges": feature.ranges} if feature.ranges else {}
        return {"name": feature.name, "kind": scale_kind(feature), **ranges}
    words = [pair for pair in spellings(feature).items() if pair[0] in ("false", "true", "NA")]
    extras = {"aliases": words, "unprinted": feature.unprinted}
    fields = {"name": feature.name, "kind": "categorical", "values": feature.values}
    return fields | {key: extra for key, extra in extras.items() if extra}
