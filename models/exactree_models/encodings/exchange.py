"""A formula as text for other solvers: DIMACS CNF, WCNF and CP-SAT's text format."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from exactree_models.encodings.formula import Clause, Formula, Inequality, Limit, Minimum

CP_INFINITY = 2**63 - 1


class Extent(NamedTuple):
    variables: int = 0
    clauses: int = 0
    limits: int = 0
    arithmetic: int = 0

    @classmethod
    def of(cls, formula: Formula) -> "Extent":
        counts = len(formula.clauses), len(formula.limits), len(formula.arithmetic)
        return cls(formula.variables, *counts)


def cnf_lines(formula: Formula, comments: Iterable[str] = ()) -> Iterator[str]:
    """DIMACS CNF, without the objective."""
    formula.lower_limits()
    yield from _comment_lines("c", comments)
    yield f"p cnf {formula.variables} {len(formula.clauses)}\n"
    yield from map(_dimacs, formula.clauses)


def wcnf_lines(formula: Formula, comments: Iterable[str] = ()) -> Iterator[str]:
    """WCNF with a header, in which the hard clauses carry the top weight."""
    formula.lower_limits()
    top = sum(formula.objective.values()) + 1
    yield from _comment_lines("c", comments)
    yield f"p wcnf {formula.variables} {len(formula.clauses) + len(formula.objective)} {top}\n"
    yield from (_dimacs([top, *clause]) for clause in formula.clauses)
    yield from (_dimacs([weight, -variable]) for variable, weight in formula.objective.items())


def cp_lines(formula: Formula, comments: Iterable[str] = ()) -> Iterator[str]:
    """A CpModelProto as text. Variable v of the formula has the index v - 1."""
    yield from _comment_lines("#", comments)
    yield from cp_additions(formula, Extent())
    yield cp_objective(formula.objective)


def cp_additions(formula: Formula, known: Extent) -> Iterator[str]:
    """The variables and constraints that a formula has gained since it had the `known` extent."""
    for variable in range(known.variables + 1, formula.variables + 1):
        least, most = formula.ranges.get(variable, (0, 1))
        yield f"variables {{ domain: [{least}, {most}] }}\n"
    yield from map(cp_clause, formula.clauses[known.clauses :])
    yield from map(_cp_limit, formula.limits[known.limits :])
    for constraint in formula.arithmetic[known.arithmetic :]:
        yield (
            _cp_minimum(constraint)
            if isinstance(constraint, Minimum)
            else _cp_inequality(constraint)
        )


def _cp_literals(literals: Iterable[int]) -> list[int]:
    """CP-SAT writes the negation of index i as -i - 1."""
    return [literal - 1 if literal > 0 else literal for literal in literals]


def cp_clause(clause: Clause) -> str:
    return f"constraints {{ bool_or {{ literals: {_cp_literals(clause)} }} }}\n"


def _cp_limit(limit: Limit) -> str:
    weights, bound = limit
    if bound == 1 == max(weights.values()):
        return f"constraints {{ at_most_one {{ literals: {_cp_literals(weights)} }} }}\n"
    # A sum takes variables, not literals, so w·¬x becomes w - w·x.
    constant = sum(weight for literal, weight in weights.items() if literal < 0)
    domain = [-constant, bound - constant]
    return f"constraints {{ linear {{ {_cp_sum(weights)} domain: {domain} }} }}\n"


def _cp_inequality(inequality: Inequality) -> str:
    smaller, larger, when = inequality
    terms = _cp_sum(dict.fromkeys([*larger.integers, *(-v for v in smaller.integers)], 1))
    linear = f"linear {{ {terms} domain: {[smaller.constant - larger.constant, CP_INFINITY]} }}"
    return f"constraints {{ enforcement_literal: {_cp_literals(when)} {linear} }}\n"


def _cp_minimum(minimum: Minimum) -> str:
    """CP-SAT has only the maximum, so both sides are negated."""
    sums = " ".join(
        f"exprs {{ {_cp_sum({-v: 1 for v in integers})} offset: {-constant} }}"
        for constant, integers in minimum.sums
    )
    return f"constraints {{ lin_max {{ target {{ {_cp_sum({-minimum.target: 1})} }} {sums} }} }}\n"


def cp_objective(objective: Mapping[int, int]) -> str:
    return f"objective {{ {_cp_sum(objective)} }}\n" if objective else ""


def _cp_sum(weights: Mapping[int, int]) -> str:
    signed = [weight if literal > 0 else -weight for literal, weight in weights.items()]
    return f"vars: {[abs(literal) - 1 for literal in weights]} coeffs: {signed}"


def _dimacs(numbers: Iterable[int]) -> str:
    return " ".join([*map(str, numbers), "0\n"])


def _comment_lines(mark: str, comments: Iterable[str]) -> Iterator[str]:
    """Line breaks in a user's names must not end the comment."""
    return (f"{mark} {' '.join(comment.split())}\n" for comment in comments)
