"""`diff`: the inputs on which two tables, rule systems or trees give different decisions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple, Unpack, cast

from exactree.api.results import BaseResult
from exactree.api.tree import as_tree
from exactree.checker.changes import ChangeChecker
from exactree.engines.changes.comparisons import comparison_of
from exactree.engines.changes.merging import merged
from exactree.engines.changes.sides import has_one_path
from exactree.io.arguments import ProblemLike
from exactree.io.files import file_of, is_tree_file
from exactree.io.options import ReadOptions, UnusedOptionError, checked, refuse
from exactree.io.problems import as_problem, read_problem
from exactree.io.rules.rule_files import parse_rules
from exactree.io.rules.rule_writer import term_text
from exactree.io.summary import amount, problem_text
from exactree.io.trees.rule_list import rule_list
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.alignment import SIDES, JointInputs, never_missing, some
from exactree_models.errors import InputError
from exactree_models.features import Value
from exactree_models.keys import Key
from exactree_models.outcomes import ChangedRegion, Source, Spelling, single, with_compared_task
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import NAMING_RULES, TaskLike
from exactree_models.terms import term_allowing
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, answer_text, printable, written

#: Past so many boxes, and two more for each rule or row, the changes are not all listed.
MOST_BOXES, MOST_ROWS = 10_000, 50_000
#: Nor are they past so many boxes times features.
MOST_CELLS = 5_000_000
#: So many of the largest are then.
LARGEST_BOXES = 100
SHOWN_CHANGES, SHOWN_FEATURES = 10, 10


class Change(NamedTuple):
    """Every input that meets the conditions had the answer `old`, and now has `new`."""

    conditions: tuple[str, ...]
    old: Answer
    new: Answer
    input: dict[str, Value]
    #: How many inputs meet the conditions, or None where a domain is infinite.
    inputs: int | None

    def __str__(self) -> str:
        where = " & ".join(self.conditions) or "every input"
        count = "" if self.inputs is None else f" ({amount(self.inputs, 'input')})"
        return f"{where}: {answer_text(self.old)} -> {answer_text(self.new)}{count}"


@dataclass(frozen=True, kw_only=True)
class Difference(BaseResult):
    """What `diff` returns.

    Attributes
    ----------
    same
        True if it is proved that no input has changed, False if one has, and otherwise None.
    changed_inputs
        How many have changed. None where a domain is infinite, or if the count was stopped.
    changes
        Disjoint regions, largest first. Each has its `conditions`, the `old` and the `new` answer,
        one `input`, and its number of `inputs`.
    more_changes
        Whether there may be changed inputs outside the listed regions.
    notes
        How the features, their values or the rows of the two sides differ.
    old, new
        How each side was read.
    """

    json_keys = ("same", "changed_inputs", "changes", "more_changes", "notes", "old", "new")

    changed_inputs: int | None
    changes: tuple[Change, ...]
    more_changes: bool
    notes: tuple[str, ...]
    old: Mapping[str, object]
    new: Mapping[str, object]

    @property
    def same(self) -> bool | None:
        return False if self.changes else None if self.more_changes else True

    def __str__(self) -> str:
        lines = [*self.notes]
        for change in self.changes[:SHOWN_CHANGES]:
            lines.append(str(change))
            if change.inputs is None and len(change.input) <= SHOWN_FEATURES:
                values = (f"{name} = {answer_text(value)}" for name, value in change.input.items())
                lines.append(f"  such as {', '.join(values)}")
        lines += ["… (--json lists more)"] * (len(self.changes) > SHOWN_CHANGES)
        sides = [f"old: {_side_text(self.old)}", f"new: {_side_text(self.new)}"]
        return "\n".join([*sides, *map(printable, lines), self._verdict()])

    def _verdict(self) -> str:
        if self.same is not False:
            return "same" if self.same else f"undecided: {self.stopped}"
        regions = amount(len(self.changes), "region")
        if self.more_changes:
            regions = f"the {regions} listed and more"
        if self.changed_inputs is not None:
            return f"different: {amount(self.changed_inputs, 'input')} in {regions}"
        stopped = "" if self.stopped is Stop.FINISHED else f"; stopped: {self.stopped}"
        return f"different: {regions}{stopped}"


def _side_text(description: Mapping[str, Any]) -> str:
    if description["kind"] != "tree":
        return problem_text(description)
    file = f"{description['file']}: " if description["file"] else ""
    return printable(f"{file}a tree of {amount(description['nodes'], 'node')}")


def diff(
    old: ProblemLike | Tree,
    new: ProblemLike | Tree,
    *,
    task: TaskLike | None = None,
    time_limit: float | None = None,
    **options: Unpack[ReadOptions],
) -> Difference:
    """Finds the inputs to which two tables, rule systems or trees give different decisions.

    Parameters
    ----------
    old, new
        Each is a table, a rule system or a tree, or its file. A tree's file ends in .json.
    task
        What the rule systems among them answer. By default each has its own task. One that
        answers with rules, as "all-rules" does, is compared as "decisions".
    time_limit
        Seconds after which to return what has been found.
    **options
        How to read the files, as in `read`. Each option goes to the files that it applies to.

    Returns
    -------
    Difference
        Whether they are the `same`, and if not, the regions of `changes`.

    Examples
    --------
    >>> import exactree
    >>> old = exactree.parse_rules("age >= 18 -> adult\\nelse -> minor")
    >>> new = exactree.parse_rules("age < 21 -> minor\\nelse -> adult")
    >>> print(exactree.diff(old, new).changes[0])
    age in [18..21): adult -> minor
    """
    given = _sources([old, new], checked(options), task)
    deadline = Deadline(time_limit)
    work = _ChangeSearch(given, deadline)
    is_finished = bool(deadline.run(work.run))
    listed = work.changes  # It is read once, as work that is left running may yet set it.
    return Difference(
        changed_inputs=0 if listed == () else work.count,
        changes=work.largest_changes() if listed is None else listed,
        more_changes=listed is None,
        notes=tuple(work.notes),
        old=_description(given[0], old),
        new=_description(given[1], new),
        timing=deadline.timing(finished=is_finished),
    )


def _sources(given: Sequence[Any], options: ReadOptions, task: TaskLike | None) -> list[Source]:
    refuse(options, "diff", "given", "samples")
    sources: list[Source] = []
    unused = dict(options)
    for source in given:
        own = dict(options)
        if isinstance(source, Tree) or is_tree_file(source):
            sources.append(as_tree(source))
            continue
        while not isinstance(source, Table | RuleSystem | Key):
            try:
                source = read_problem(source, cast("ReadOptions", own))
                unused = {name: value for name, value in unused.items() if name not in own}
            except UnusedOptionError as error:
                del own[error.option]
        sources.append(as_problem(source, task if isinstance(source, RuleSystem) else None))
    refuse(cast("ReadOptions", unused), "either side", *unused)
    if task is not None and not any(isinstance(source, RuleSystem) for source in sources):
        raise InputError("a task applies to rules, and neither side has any")
    return sources


def _names_rules(tree: Source, system: Source) -> bool:
    if not (isinstance(tree, Tree) and isinstance(system, RuleSystem)):
        return False
    answers = [node.answer for node in tree.stored if isinstance(node, Leaf)]
    if not isinstance(system.task, NAMING_RULES) or not all(type(a) is tuple for a in answers):
        return False
    named = {member for answer in answers for member in cast("tuple[Answer, ...]", answer)}
    # An edit may have dropped a decision or a rule, so the better fit counts.
    return len(named - {*system.names}) < len(named - {*system.decisions})


def _description(source: Source, given: object) -> Mapping[str, object]:
    if isinstance(source, Tree):
        return {"kind": "tree", "file": file_of(given), "nodes": source.nodes}
    return source.describe()


def _comparable(source: Source, other: Source) -> Source:
    if isinstance(source, RuleSystem):
        return with_compared_task(source)
    if isinstance(source, Tree) and not has_one_path(source, never_missing(other)):
        return parse_rules(rule_list(source))
    return source


class _ChangeSearch:
    """Each attribute is set once it is known, so that a stopped run has what it had found."""

    def __init__(self, given: Sequence[Source], deadline: Deadline) -> None:
        self._given, self._deadline = given, deadline
        self._found: list[ChangedRegion] = []
        self.notes = _unshared_features(given)
        if _names_rules(*given) or _names_rules(*given[::-1]):
            advice = "diff needs a tree of --task decisions, and verify checks this one"
            self.notes.append(f"the tree seems to answer with rules, not decisions: {advice}")
        #: All the changes.
        self.changes: tuple[Change, ...] | None = None
        self.count: int | None = None

    def run(self) -> bool:
        old, new = sources = list(map(_comparable, self._given, self._given[::-1]))
        spellings = Spelling(old, new), Spelling(new, old)
        sizes = (len(s) if isinstance(s, Table) else len(getattr(s, "rules", ())) for s in sources)
        width = max(1, *(len(source.features) for source in sources))
        most = min(MOST_BOXES + 2 * min(max(sizes), MOST_ROWS), MOST_CELLS // width)
        self._checker = ChangeChecker(sources, spellings)
        comparison = comparison_of(sources, spellings, self._deadline, most + 1)
        self._space = space = comparison.space
        self.notes += comparison.notes
        self._found.extend(islice(comparison.regions(), most + 1))
        if len(self._found) <= most and comparison.lists_all:
            if space.is_finite and self._found:
                self.count = sum(space.volume(region.box) for region in self._found)
            regions = self._checked(self._found)
            self._checker.check_complete(space, regions)
            self.changes = tuple(_changes(space, regions))
        elif space.is_finite:
            try:
                self.count = comparison.count()
            except RecursionError:
                self._deadline.stop(Stop.SIZE_LIMIT)
                return False
        return True

    def largest_changes(self) -> tuple[Change, ...]:
        if not self._found:
            return ()
        largest = nlargest(LARGEST_BOXES, self._found, key=lambda r: self._space.volume(r.box))
        self._deadline = Deadline()
        return tuple(_changes(self._space, self._checked(largest)))

    def _checked(self, regions: Iterable[ChangedRegion]) -> list[ChangedRegion]:
        space = self._space
        joined = sorted(merged(regions, self._deadline.check), key=lambda r: -space.volume(r.box))
        self._checker.check(space, joined)
        return joined


def _unshared_features(sources: Sequence[Source]) -> list[str]:
    names = [dict.fromkeys(feature.name for feature in source.features) for source in sources]
    has_table = any(isinstance(source, Table) for source in sources)
    if has_table and names[0].keys().isdisjoint(names[1]):
        old, new = (some(list(own)) for own in names)
        raise InputError(f"the two share no feature: the old has {old}, and the new {new}")
    return [
        f"features that only {side} has: {some(alone)}"
        for side, (own, other) in zip(SIDES, (names, names[::-1]), strict=True)
        if (alone := [name for name in own if name not in other])
    ]


def _changes(space: JointInputs, regions: Iterable[ChangedRegion]) -> Iterator[Change]:
    @cache
    def condition(at: int, codes: int) -> str:
        return term_text(term_allowing(space.features[at], codes))

    for box, old, new in regions:
        yield Change(
            tuple([condition(at, codes) for at, codes in box.items() if codes != space.whole[at]]),
            single(old.answers),
            single(new.answers),
            {name: written(value) for name, value in space.example(box).items()},
            space.volume(box) if space.is_finite else None,
        )
