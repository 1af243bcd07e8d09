"""A formula as text for other solvers: DIMACS CNF, WCNF and CP-SAT's text format."""

from collections.abc import Iterable, Iterator, Mapping

from exactree_models.encodings.formula import Clause, Formula, Limit

CP_VARIABLE = "variables { domain: [0, 1] }\n"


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
    yield CP_VARIABLE * formula.variables
    yield from map(cp_clause, formula.clauses)
    yield from map(cp_limit, formula.limits)
    yield cp_objective(formula.objective)


def cp_literals(literals: Iterable[int]) -> list[int]:
    """CP-SAT writes the negation of index i as -i - 1."""
    return [literal - 1 if literal > 0 else literal for literal in literals]


def cp_clause(clause: Clause) -> str:
    return f"constraints {{ bool_or {{ literals: {cp_literals(clause)} }} }}\n"


def cp_limit(limit: Limit) -> str:
    weights, bound = limit
    if bound == 1 == max(weights.values()):
        return f"constraints {{ at_most_one {{ literals: {cp_literals(weights)} }} }}\n"
    # A sum takes variables, not literals, so w·¬x becomes w - w·x.
    constant = sum(weight for literal, weight in weights.items() if literal < 0)
    domain = [-constant, bound - constant]
    return f"constraints {{ linear {{ {_cp_sum(weights)} domain: {domain} }} }}\n"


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
