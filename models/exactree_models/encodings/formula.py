"""A formula that any back end can take: clauses, linear limits and an objective.

Variables count from 1 and a negative literal is a negation, as in DIMACS. A formula only grows, so
a solver keeps up with one by reading what was added since its last call.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

Clause: TypeAlias = Sequence[int]
# The variables that are true.
Model: TypeAlias = frozenset[int]

WATCH_EVERY_LITERALS = 20_000
# Past this mean weight, a sum is written in binary rather than counted one by one.
LARGEST_UNARY_WEIGHT = 16


class Limit(NamedTuple):
    """The weights of the true literals add up to at most `bound`. Weights are positive."""

    weights: Mapping[int, int]
    bound: int


class LinearSum(NamedTuple):
    constant: int
    integers: Sequence[int] = ()


class Inequality(NamedTuple):
    """`smaller` is at most `larger`, if the literals in `when` are true."""

    smaller: LinearSum
    larger: LinearSum
    when: Sequence[int] = ()


class Minimum(NamedTuple):
    """An integer variable equals the least of some sums."""

    target: int
    sums: Sequence[LinearSum]


class Formula:
    """`watch` is called now and then as it grows, and may raise to end the building."""

    def __init__(self, watch: Callable[["Formula"], object] | None = None) -> None:
        self.variables = 0
        self.clauses: list[Clause] = []
        self.limits: list[Limit] = []
        #: The positive weight of each variable that costs something when it is true.
        self.objective: dict[int, int] = {}
        #: The integer variables' ranges, and the constraints on them. These are for CP-SAT only.
        self.ranges: dict[int, tuple[int, int]] = {}
        self.arithmetic: list[Inequality | Minimum] = []
        #: How many literals the clauses and limits hold.
        self.size = 0
        self._watch = watch
        self._watched_size = 0

    def variable(self) -> int:
        self.variables += 1
        return self.variables

    def several(self, count: int) -> range:
        self.variables += count
        return range(self.variables - count + 1, self.variables + 1)

    def true_variable(self) -> int:
        self.add([variable := self.variable()])
        return variable

    def define_any(self, literal: int, reasons: Sequence[int]) -> int:
        """Makes the literal true exactly where one of the reasons is, and returns it."""
        self.add([-literal, *reasons])
        self.extend([-reason, literal] for reason in reasons)
        return literal

    def integer(self, least: int, most: int) -> int:
        self.ranges[self.variable()] = least, most
        return self.variables

    def require(self, constraint: Inequality | Minimum) -> None:
        self.arithmetic.append(constraint)
        sums = constraint.sums if isinstance(constraint, Minimum) else constraint[:2]
        self._grow(sum([1 + len(integers) for _, integers in sums]))

    def add(self, clause: Clause) -> None:
        self.clauses.append(clause)
        self._grow(len(clause))

    def extend(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            self.add(clause)

    def at_most(self, literals: Iterable[int] | Mapping[int, int], bound: int) -> None:
        """Limits how many distinct literals are true, or with a mapping their total weight."""
        given = literals if isinstance(literals, Mapping) else dict.fromkeys(literals, 1)
        weights = {literal: weight for literal, weight in given.items() if weight}
        if bound < 0:
            self.add([])
        elif sum(weights.values()) > bound:
            self.limits.append(Limit(weights, bound))
            self._grow(len(weights))

    def cost(self, model: Model) -> int:
        return sum(weight for variable, weight in self.objective.items() if variable in model)

    def _grow(self, literals: int) -> None:
        self.size += literals
        if self.size - self._watched_size >= WATCH_EVERY_LITERALS and self._watch:
            self._watched_size = self.size
            self._watch(self)

    def lower_limits(self) -> None:
        """Replaces each limit by clauses, for a back end that takes nothing else."""
        if self.arithmetic:
            raise ValueError("a formula with integers has no CNF")
        limits, self.limits = self.limits, []
        for weights, bound in limits:
            self.extend([-literal] for literal, weight in weights.items() if weight > bound)
            light = {literal: weight for literal, weight in weights.items() if weight <= bound}
            if sum(light.values()) <= bound:
                continue
            if bound == 1:
                self._at_most_one(list(light))
            elif sum(light.values()) <= LARGEST_UNARY_WEIGHT * len(light):
                self._count(light, bound)
            else:
                self._add_in_binary(light, bound)

    def _at_most_one(self, literals: list[int]) -> None:
        from pysat.card import CardEnc, EncType

        counter = CardEnc.atmost(literals, 1, top_id=self.variables, encoding=EncType.seqcounter)
        self.variables = max(self.variables, counter.nv)
        self.extend(counter.clauses)

    def _count(self, weights: Mapping[int, int], bound: int) -> None:
        """A totalizer: each node has a literal for every sum that its inputs can reach.

        `pysat.card` takes no weights, and could not be stopped at the deadline or the memory cap.
        """
        nodes = deque({weight: literal} for literal, weight in weights.items())
        while len(nodes) > 1:
            left, right = nodes.popleft(), nodes.popleft()
            sums: dict[int, int] = defaultdict(self.variable)
            for (a, first), (b, second) in product(
                [(0, 0), *left.items()], [(0, 0), *right.items()]
            ):
                causes = [-literal for literal in (first, second) if literal]
                if a + b > bound:
                    self.add(causes)
                elif causes and nodes:
                    self.add([*causes, sums[a + b]])
            nodes.append(sums)

    def _add_in_binary(self, weights: Mapping[int, int], bound: int) -> None:
        """A network of adders, whose output is compared with the bound digit by digit."""
        false = -self.true_variable()
        digits: list[int] = []
        carries: list[int] = []
        while carries or len(digits) < bound.bit_length():
            column = deque([*(x for x, w in weights.items() if w >> len(digits) & 1), *carries])
            carries = []
            while len(column) > 1:
                inputs = [column.popleft() if column else false for _ in range(3)]
                digit, carry = self.several(2)
                for values in product((0, 1), repeat=3):
                    unless = [-x if value else x for x, value in zip(inputs, values, strict=True)]
                    self.add([*unless, digit if sum(values) & 1 else -digit])
                    self.add([*unless, carry if sum(values) > 1 else -carry])
                column.append(digit)
                carries.append(carry)
            digits.append(column[0] if column else false)
        for place, digit in enumerate(digits):
            if not bound >> place & 1:
                higher = [-d for at, d in enumerate(digits) if at > place and bound >> at & 1]
                self.add([-digit, *higher])
