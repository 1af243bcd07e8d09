"""Boolean functions with don't-cares: Espresso PLA files and truth tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from exactree.formats.hit_policies import forbidden_overlap
from exactree.formats.options import Options, find_names
from exactree.formats.sheet import Sheet, assign_roles
from exactree.formats.text import excerpt, located, numbered_lines
from exactree_models import limits
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.rules import Rule, RuleSystem, Term
from exactree_models.tasks import Task
from exactree_models.values import Answer

MAX_FREE_OUTPUTS = 12

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
# Labels may go on over several lines.
_LABEL = re.compile(r"[xX]*+[^-~|0-4xX]")
_INPUT_SYNONYMS = str.maketrans("2xX", "---")
_OUTPUT_SYNONYMS = str.maketrans("2xX43", "---1~")
_CELLS = {
    **dict.fromkeys(["0", "false", "f", "no"], "0"),
    **dict.fromkeys(["1", "true", "t", "yes"], "1"),
    **dict.fromkeys(["-", "*", "x", "d", "?", ""], "-"),
}

# The outputs that are set to 1, set to 0, and left free, with the first output as the highest bit.
Outputs: TypeAlias = tuple[int, int, int]


class Cube(NamedTuple):
    inputs: str
    outputs: str
    line: int | None


class LogicFunction(Task):
    """As in Espresso, a don't-care frees an output that a cube sets to 1, but not one set to 0."""

    name = "outputs"
    start = (0, 0, 0)
    skips_rules = True

    def __init__(self, effects: Sequence[Outputs], width: int, unlisted: str) -> None:
        self.effects, self.width = effects, width
        #: The value of an output about which no cube says anything: "0", "1" or "-".
        self.unlisted = unlisted
        self.has_free_choices = unlisted == "-" or any(free for _, _, free in effects)

    def add(self, system: RuleSystem, summary: Outputs, rule: int) -> Outputs:
        ones, zeros, free = (a | b for a, b in zip(summary, self.effects[rule], strict=True))
        return ones, zeros, free

    def answers(self, system: RuleSystem, summary: Outputs) -> tuple[Answer, ...]:
        ones, zeros, free = summary
        if ones & zeros:
            raise self._contradiction(system)
        bits = [1 << place for place in reversed(range(self.width))]
        marks = [
            "0" if b & zeros else "-" if b & free else "1" if b & ones else self.unlisted
            for b in bits
        ]
        what, advice = "free outputs of one input", "pick fewer outputs with --decision"
        limits.require_at_most(marks.count("-"), MAX_FREE_OUTPUTS, what, advice)
        choices = map("".join, product(*("01" if mark == "-" else mark for mark in marks)))
        return tuple(map(int, choices)) if self.width == 1 else tuple(choices)

    def contradict(self, first: int, second: int) -> bool:
        (ones, zeros, _), (other_ones, other_zeros, _) = self.effects[first], self.effects[second]
        return bool(ones & other_zeros or zeros & other_ones)

    def _contradiction(self, system: RuleSystem) -> InputError:
        pairs = ((a, b) for b in range(len(self.effects)) for a in range(b))
        clash = next(
            pair for pair in pairs if self.contradict(*pair) and system.box(pair) is not None
        )
        return forbidden_overlap(system, clash, "and set an output to both 0 and 1")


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


def parse_pla(text: str, options: Options, reading: Mapping[str, object]) -> RuleSystem:
    options.allow_only("a PLA file", "decision", "read_as")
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
    if options.decision is not None:
        if not (chosen := find_names([options.decision], outputs, "output")):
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


def parse_truth_table(text: str, options: Options, reading: Mapping[str, object]) -> RuleSystem:
    """A function's values from input 0…0 to 1…1, with x1 as the highest bit."""
    options.allow_only("a truth table", "read_as")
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


def sheet_truth_table(sheet: Sheet, options: Options, reading: Mapping[str, object]) -> RuleSystem:
    """An input that no row lists is free, unless the rows list only where the function is 1."""
    options.refuse(
        "a truth table", "numeric", "categorical", "conflicts", "weights", "k", "decimal"
    )
    conditions, decision, _, set_aside = assign_roles(sheet, options)
    limits.require_at_most(len(decision.codes), limits.MAX_RULES, "rows in a truth table")
    columns = []
    for column in (*conditions, decision):
        for value in column.values:
            if value.lower() not in _CELLS:
                cause = f"{excerpt(value)} in column {column.name} is not 0, 1 or -"
                raise sheet.error_at(column, value, cause)
        marks = [_CELLS[value.lower()] for value in column.values]
        columns.append([marks[code] for code in column.codes.tolist()])
    rows = zip(*columns, sheet.row_lines(), strict=True)
    cubes = [Cube("".join(given), result, line) for *given, result, line in rows]
    about = {**reading, "set_aside": set_aside, "notes": sheet.notes}
    kind = "fr" if "0" in columns[-1] else "fd"
    return _system(cubes, [column.name for column in conditions], [decision.name], kind, about)
