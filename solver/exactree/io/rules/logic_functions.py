"""Boolean functions with don't-cares: Espresso PLA files and truth tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from exactree.io.options import ReadOptions, allow_only, find_names, refuse
from exactree.io.tables.roles import assign_roles
from exactree.io.tables.sheet import Sheet
from exactree.io.text import excerpt, located, numbered_lines
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.hit_policies import LogicFunction
from exactree_models.rules import Rule, RuleSystem, Term
from exactree_models.values import identity

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
# Labels may go on over several lines.
_LABEL = re.compile(r"[xX]*+[^-~|0-4xX]")
_INPUT_SYNONYMS = str.maketrans("2xX", "---")
_OUTPUT_SYNONYMS = str.maketrans("2xX43", "---1~")
_CELLS = {
    **dict.fromkeys(["0", "false", "f", "no"], "0"),
    **dict.fromkeys(["1", "true", "t", "yes"], "1"),
    **dict.fromkeys(["-", "*", "x", "d", "?"], "-"),
}


class Cube(NamedTuple):
    inputs: str
    outputs: str
    line: int | None


def _system(
    cubes: Iterable[Cube],
    inputs: Sequence[str],
    outputs: Sequence[str],
    kind: str,
    reading: Mapping[str, object],
) -> RuleSystem:
    """`kind` says which sets the cubes list: f for the 1s, r for the 0s, d for the don't-cares."""
    terms = [{bit: Term(name, (bit,)) for bit in "01"} for name in inputs]
    masks = {
        letter: str.maketrans({mark: "01"[mark == wanted and letter in kind] for mark in "01-~"})
        for letter, wanted in zip("frd", "10-", strict=True)
    }
    rules, effects = [], []
    for given, result, line in cubes:
        ones, zeros, free = (int(result.translate(mask), 2) for mask in masks.values())
        effects.append((ones, zeros, free))
        conditions = [term[bit] for term, bit in zip(terms, given, strict=True) if bit != "-"]
        rules.append(Rule(conditions, int(result) if result in ("0", "1") else result, line=line))
    unlisted = "1" if "f" not in kind else "-" if "r" in kind else "0"
    about = {"notes": [f"an answer's bits are {', '.join(outputs)}"]} if outputs[1:] else {}
    return RuleSystem(
        rules,
        [Feature(name, ("0", "1")) for name in inputs],
        task=LogicFunction(tuple(effects), len(outputs), unlisted),
        reading={**reading, "outputs": list(outputs), **about},
    )


def parse_pla(text: str, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    allow_only(options, "a PLA file", "decision")
    said: dict[str, list[str]] = {}
    rows: list[tuple[int, str]] = []
    keyword = ""
    for number, raw in numbered_lines(text):
        words = raw.partition("#")[0].split()
        with located(line=number):
            if words and words[0].startswith("."):
                if (keyword := words[0].lower()) in (".e", ".end"):
                    said.pop(".p", None)  # The count only serves to show a file that is cut short.
                    break
                _declare(said, keyword, words[1:])
            elif keyword in (".ilb", ".ob") and not rows and words and _LABEL.match(words[0]):
                said[keyword] += words
            elif words:
                rows.append((number, "".join(words).replace("|", "")))
                limits.require_at_most(len(rows), limits.MAX_RULES, "cubes")
    inputs, outputs = _names(said, ".i", ".ilb", "x"), _names(said, ".o", ".ob", "y")
    cubes = _cubes(rows, len(inputs), len(outputs))
    if ".p" in said and len(cubes) < int(said[".p"][0]):
        raise InputError(f".p promises {said['.p'][0]} cubes, and the file ends after {len(cubes)}")
    if "decision" in options:
        if not (chosen := find_names(str(options["decision"]), outputs, "output")):
            raise InputError("--decision names no output")
        places = [outputs.index(name) for name in chosen]
        cubes = [
            cube._replace(outputs="".join(cube.outputs[at] for at in places)) for cube in cubes
        ]
        outputs = chosen
    return _system(cubes, inputs, outputs, said.get(".type", ["fd"])[0].lower(), reading)


def _declare(said: dict[str, list[str]], keyword: str, words: list[str]) -> None:
    given = " ".join(words)
    if keyword in (".i", ".o", ".p"):
        if not re.fullmatch("[0-9]{1,9}", given) or (keyword != ".p" and not int(given)):
            raise InputError(f"{keyword} needs a count, not {excerpt(given)}")
        if keyword != ".p":
            limits.require_at_most(int(given), limits.MAX_FEATURES, "inputs or outputs")
    elif keyword == ".type":
        if given.lower() not in _TYPES:
            raise InputError(f"the type {excerpt(given)} is none of {', '.join(_TYPES)}")
    elif keyword not in (".ilb", ".ob", ".phase", ".pair", ".model"):
        raise InputError(f"{excerpt(keyword)} is not supported, only binary inputs and outputs")
    if said.setdefault(keyword, words) != words:
        raise InputError(f"{keyword} is given twice")


def _names(said: Mapping[str, list[str]], count: str, labels: str, letter: str) -> list[str]:
    if count not in said:
        raise InputError(f"the line {count}, with a count, is missing")
    size = int(said[count][0])
    names = said.get(labels, [f"{letter}{index + 1}" for index in range(size)])
    if len(set(names)) != size or len(names) != size:
        raise InputError(f"{labels} must list {size} different names")
    return names


def _cubes(rows: list[tuple[int, str]], inputs: int, outputs: int) -> list[Cube]:
    """A long cube may go on over several lines."""
    cubes = []
    start, marks = 0, ""
    for number, row in rows:
        if marks and len(marks + row) > inputs + outputs:
            break
        start, marks = start if marks else number, marks + row
        if len(marks) == inputs + outputs:
            given = marks[:inputs].translate(_INPUT_SYNONYMS)
            result = marks[inputs:].translate(_OUTPUT_SYNONYMS)
            if stray := given.strip("01-") or result.strip("01-~"):
                raise InputError(f"{stray[0]!r} in a cube is not 0, 1 or -", line=number)
            cubes.append(Cube(given, result, start))
            marks = ""
    if marks:
        shape = f"{inputs} inputs and {outputs} outputs"
        cause = f"the cube {excerpt(marks)} has {len(marks)} marks for {shape}"
        raise InputError(cause, line=start)
    return cubes


def parse_truth_table(text: str, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    """A function's values from input 0…0 to 1…1, with x1 as the highest bit."""
    allow_only(options, "a truth table")
    values = re.sub(r"#.*|\s+", "", text).translate(str.maketrans("xX*", "---"))
    limits.require_at_most(len(values), limits.MAX_RULES, "values in a truth table")
    if stray := values.strip("01-"):
        raise InputError(f"{stray[0]!r} in a truth table is not 0, 1 or -")
    width = len(values).bit_length() - 1
    if width < 1 or len(values) != 1 << width:
        raise InputError(f"a truth table has 2, 4, 8, … values, and this has {len(values)}")
    cubes = (
        Cube(f"{at:0{width}b}", value, None) for at, value in enumerate(values) if value != "0"
    )
    return _system(cubes, [f"x{index + 1}" for index in range(width)], ["y1"], "fd", reading)


def sheet_truth_table(
    sheet: Sheet, options: ReadOptions, reading: Mapping[str, object]
) -> RuleSystem:
    """An input that no row lists is free, unless the rows list only where the function is 1."""
    refuse(options, "a truth table", "numeric", "integer", "categorical", "ordinal", "decimal")
    refuse(options, "a truth table", "conflicts", "weights", "k")
    conditions, decision, _, set_aside = assign_roles(sheet, options)
    limits.require_at_most(len(sheet), limits.MAX_RULES, "rows in a truth table")
    columns = []
    for column in (*conditions, decision):
        marks = [_CELLS.get(identity(value).lower(), "") for value in column.values]
        for value, mark in zip(column.values, marks, strict=True):
            if not mark:
                cause = f"{excerpt(value)} in column {column.name} is not 0, 1 or -"
                raise sheet.error_at(column, value, cause)
        columns.append([marks[code] for code in column.codes.tolist()])
    rows = zip(*columns, sheet.row_lines(), strict=True)
    cubes = [Cube("".join(given), result, line) for *given, result, line in rows]
    about = {**reading, "set_aside": set_aside, "notes": sheet.notes}
    kind = "fr" if "0" in columns[-1] else "fd"
    return _system(cubes, [column.name for column in conditions], [decision.name], kind, about)
