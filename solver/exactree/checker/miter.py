"""Finds an input on which two sides differ, or proves by SAT that there is none.

Each side is a circuit whose outputs, its *marks*, settle its answer. Sides with the same marks
agree, so the solver looks for an input where the marks differ. If the answers agree there after
all, the cause of that is ruled out and the search goes on. Equal gates are one variable, so what an
edit left alone costs little.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import TypeAlias

from exactree.checker.regions import check_deadline
from exactree.checker.unknowns import UnknownInput
from exactree_models.alignment import JointInputs, edge_term
from exactree_models.bitmasks import members
from exactree_models.forests import MeanVote
from exactree_models.hit_policies import CollectCount, CollectSum, LogicFunction, Ordered
from exactree_models.outcomes import Source, Spelling
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.tasks import AnyRule, Count, Decisions, First, Majority, Task
from exactree_models.tree import Ask, Leaf, Tree

#: For each mark, literals of which any one sets it.
_Marks: TypeAlias = defaultdict[Hashable, list[int]]

# Under these, the answer is a function of the applicable rules' decisions.
_TALLIES: dict[type[Task], type[Task]] = {
    CollectCount: Count,
    **{task: task for task in (Count, CollectSum, Majority, MeanVote, Ordered)},
}
# The mark of a rule whose decision is None, which a set of decisions shows.
_NULL = object()


class _Circuit(UnknownInput):
    def __init__(self, space: JointInputs) -> None:
        super().__init__(space.features)
        self.space, self._gates = space, dict[frozenset[int], int]()
        self.always = self.all_of([])

    def all_of(self, literals: Iterable[int]) -> int:
        if len(inputs := frozenset(literals)) == 1:
            return min(inputs)
        if inputs not in self._gates:
            check_deadline()
            self._gates[inputs] = gate = self.variable()
            self.require([gate, *(-literal for literal in inputs)])
            for literal in inputs:
                self.require([-gate, literal])
        return self._gates[inputs]

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of(-literal for literal in literals)

    def as_found(self, literals: Iterable[int]) -> list[int]:
        """Each literal or its negation, whichever holds at the input that was found."""
        return [literal if literal in self.true else -literal for literal in literals]

    def inside(self, box: Box) -> int:
        return self.all_of(map(self.within, box, box.values()))


class _Side:
    def __init__(self, circuit: _Circuit, side: int, source: Source, spelling: Spelling) -> None:
        self._circuit, self._side, self._source, self._key = circuit, side, source, spelling.key
        #: Where each rule is a mark of its own: its index, in the order that the answer has.
        self.tallied: dict[Hashable, int] = {}
        #: Under `first`, each rule's decision and whether it applies. The default comes last.
        self.listed: list[tuple[Hashable, int]] = []
        self.is_ordered = isinstance(source, RuleSystem) and _is_ordered(source.task)
        marks: _Marks = defaultdict(list)
        if isinstance(source, Tree):
            self._mark_leaves(source, marks)
        elif isinstance(source, RuleSystem):
            self._mark_rules(source, marks)
        # Outside its ranges a side has no answer, and that is no mark.
        marks.pop(None, None)
        limits = {at: codes for own, at, codes in circuit.space.limits if own == side}
        self.allowed = allowed = circuit.inside(limits)
        self.marks = {m: circuit.all_of([allowed, circuit.any_of(marks[m])]) for m in marks}

    def _mark_leaves(self, tree: Tree, marks: _Marks) -> None:
        circuit, space = self._circuit, self._circuit.space
        ways = defaultdict(list, {tree.roots[0]: [circuit.always]})
        for at, node in reversed(list(enumerate(tree.stored))):
            reached = circuit.any_of(ways[at])
            if isinstance(node, Leaf):
                marks[self._key(node.answer)].append(reached)
                continue
            assert isinstance(node, Ask)
            feature, masks = space.positions[node.feature], space.masks[self._side]
            tests = [masks[edge_term(node.feature, test)] for test, _ in node.edges]
            passes = [circuit.within(feature, codes) for codes in tests]
            for passed, child in zip(passes, node.children, strict=True):
                ways[child].append(circuit.all_of([reached, passed]))
            if node.otherwise is not None:
                ways[node.otherwise].append(circuit.all_of([reached, -circuit.any_of(passes)]))

    def _mark_rules(self, system: RuleSystem, marks: _Marks) -> None:
        circuit, task = self._circuit, system.task
        assert isinstance(task, Task)
        applies = [circuit.inside(circuit.space.box(self._side, r.terms)) for r in system.rules]
        if isinstance(task, LogicFunction):
            marks[task.name, task.width, task.unlisted].append(circuit.always)
            for applied, effect in zip(applies, task.effects, strict=True):
                for kind, outputs in enumerate(effect):
                    for output in members(outputs):
                        marks[LogicFunction, kind, output].append(applied)
            return
        decisions, default = self._decisions(system, task)
        rules = list(zip(decisions, applies, strict=True))
        marks[default].append(-circuit.any_of(applies))
        if isinstance(task, First):
            self.listed, is_open = [*rules, (default, circuit.always)], circuit.always
            for decision, applied in rules:
                marks[decision].append(circuit.all_of([is_open, applied]))
                is_open = circuit.all_of([is_open, -applied])
        elif isinstance(task, AnyRule):
            marks[self._key(True)] += applies
        elif isinstance(task, Decisions):
            for decision, applied in rules:
                marks[_NULL if decision is None else decision].append(applied)
        else:
            # Of any other task nothing is known, so its marks are never the other side's.
            tally = _TALLIES.get(type(task), self), self.is_ordered
            places = task.places if isinstance(task, Ordered) else range(len(rules))
            times = Counter[Hashable]()
            for rule in sorted(range(len(rules)), key=places.__getitem__):
                times[rules[rule]] += 1
                marks[mark := (tally, rules[rule], times[rules[rule]])].append(applies[rule])
                self.tallied[mark] = rule

    def _decisions(self, system: RuleSystem, task: Task) -> tuple[list[Hashable], Hashable]:
        """What each rule gives, and what is left where none applies, in words of both sides."""
        if isinstance(task, MeanVote):
            classes = tuple(map(self._key, task.forest.classes))
            return [(classes, *votes) for votes in task.forest.votes.tolist()], None
        keys = list(map(self._key, system.distinct_decisions))
        is_known = isinstance(task, (First, AnyRule, Decisions, *_TALLIES))
        default = self._key(task.answers(system, task.start)[0]) if is_known else self
        return [keys[rank] for rank in system.ranks], default

    def cause(self) -> list[int]:
        """Literals that alone give this side its answer at the input that was found."""
        true, marks = self._circuit.true, list(self.marks)
        if self.tallied and self.allowed in true:
            system, task = self._system_and_task()
            hits, idle = self.hits(self.tallied), list[int]()
            summary, marks = task.summary(system, hits), []
            for mark, rule in self.tallied.items():
                if rule not in hits and task.is_settled(system, summary, [*idle, rule]):
                    idle.append(rule)
                else:
                    marks.append(mark)
        return self._circuit.as_found([self.allowed, *map(self.marks.__getitem__, marks)])

    def hits(self, marks: Iterable[Hashable]) -> list[int]:
        return [self.tallied[mark] for mark in marks if self.marks[mark] in self._circuit.true]

    def tally(self, marks: Iterable[Hashable]) -> object:
        """What these rules add to any others at the input that was found, if that can be said."""
        system, task = self._system_and_task()
        if not (hits := self.hits(marks)):
            return None
        if isinstance(task, Majority) or task.name == "collect":
            return task.name, Counter(self._key(system.decisions[rule]) for rule in hits)
        if isinstance(task, CollectSum):
            return task.name, task.summary(system, hits)
        return len(hits) if isinstance(task, Count | CollectCount) else None

    def _system_and_task(self) -> tuple[RuleSystem, Task]:
        assert isinstance(self._source, RuleSystem) and isinstance(self._source.task, Task)
        return self._source, self._source.task


class Miter:
    """A table is no side here: its outcome is given with each row."""

    def __init__(
        self, sources: Sequence[Source], spellings: Sequence[Spelling], space: JointInputs
    ) -> None:
        self._circuit = circuit = _Circuit(space)
        self._sides = [
            _Side(circuit, side, source, spellings[side])
            for side, source in enumerate(sources)
            if isinstance(source, RuleSystem | Tree)
        ]
        #: What is ruled out for one outcome of a table holds only while its variable is assumed.
        self._assuming = defaultdict[Hashable, int](circuit.variable)
        circuit.require([circuit.inside(space.whole)])
        if len(self._sides) == 2 and _list_alike(*self._sides):
            self._require_unlike(*self._sides)

    def _require_unlike(self, old: _Side, new: _Side) -> None:
        circuit, never = self._circuit, -self._circuit.always
        marks = old.marks | new.marks
        pairs = [(old.marks.get(mark, never), new.marks.get(mark, never)) for mark in marks]
        unequal = [pair for a, b in pairs if a != b for pair in ([a, -b], [-a, b])]
        circuit.require([never, *map(circuit.all_of, unequal)])
        if old.listed and new.listed:
            # Two lists agree where both answer, and only rules that they have in one order apply.
            edited = [-old.allowed, -new.allowed]
            matcher = SequenceMatcher(None, old.listed, new.listed, autojunk=False)
            for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
                if tag != "equal":
                    rules = old.listed[start:stop] + new.listed[new_start:new_stop]
                    edited += [applied for _, applied in rules]
            circuit.require(edited)

    def change(
        self,
        box: Box,
        outside: Iterable[Box],
        differs: Callable[[Box], bool],
        given: Hashable = None,
    ) -> Box | None:
        """An input in the box and outside the others that `differs`, or None if there is none."""
        circuit, assuming = self._circuit, self._assuming[given]
        assumed = [assuming, *map(circuit.within, box, box.values())]
        assumed.append(-circuit.any_of(map(circuit.inside, outside)))
        while (codes := circuit.codes(assumed)) is not None:
            if differs(point := {at: 1 << code for at, code in enumerate(codes)}):
                return point
            circuit.require([-assuming, *(-literal for literal in self._cause())])
        return None

    def _cause(self) -> list[int]:
        """Literals that alone make the sides agree, as they do at the input that was found."""
        if len(self._sides) == 2 and all(side.tallied for side in self._sides):
            old, new = self._sides
            these, those = old.tallied.keys() - new.tallied, new.tallied.keys() - old.tallied
            if (tally := old.tally(these)) and tally == new.tally(those):
                edited = [*map(old.marks.__getitem__, these), *map(new.marks.__getitem__, those)]
                return self._circuit.as_found(edited)
        return [literal for side in self._sides for literal in side.cause()]


def _is_ordered(task: object) -> bool:
    """Whether the rules' order shows in the answer, as it may in a sum of floats."""
    return isinstance(task, MeanVote) or (isinstance(task, Ordered) and task.name != "collect")


def _list_alike(old: _Side, new: _Side) -> bool:
    """Whether the rules that both sides have come in one order, where that shows in the answer."""
    these = [mark for mark in old.tallied if mark in new.tallied]
    those = [mark for mark in new.tallied if mark in old.tallied]
    return these == those or not old.is_ordered
