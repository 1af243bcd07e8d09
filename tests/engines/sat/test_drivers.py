from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree.engines.sat.cpsat_driver import CpSat
from exactree.engines.sat.drivers import watched_formula
from exactree.engines.sat.pysat_driver import Sat
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.deadline import Deadline, Stop, Stopped
from exactree.runtime.run import Settings
from exactree_models.encodings.formula import Formula
from exactree_models.errors import WrongAnswerError

VARIABLES = 8
backends = pytest.mark.parametrize("backend", [Sat, CpSat])
literals = st.integers(-VARIABLES, VARIABLES).filter(bool)
weights = st.sampled_from([st.just(1), st.integers(0, 5), st.integers(1, 10**7)])


@st.composite
def limits(draw):
    terms = draw(st.dictionaries(literals, draw(weights), min_size=1, max_size=12))
    return terms, draw(st.just(1) | st.integers(-1, sum(terms.values())))


class Countdown(Deadline):
    """Passes once it has been looked at so many times, whatever the clock says."""

    def __init__(self, looks):
        super().__init__()
        self.looks = looks

    @property
    def expired(self):
        self.looks -= 1
        if self.looks < 0:
            self.stop(Stop.TIME_LIMIT)
        return super().expired


def pigeons(holes):
    formula = Formula()
    places = [formula.several(holes) for _ in range(holes + 1)]
    formula.extend(places)
    for hole in zip(*places, strict=True):
        formula.extend([-a, -b] for a, b in combinations(hole, 2))
    return formula


@backends
@given(
    st.lists(st.lists(literals, min_size=1, max_size=4), max_size=8),
    st.lists(limits(), max_size=2),
    st.dictionaries(st.integers(1, VARIABLES), st.integers(1, 9)),
)
def test_a_growing_formula_matches_brute_force(backend, clauses, sums, objective):
    formula = Formula()
    formula.several(VARIABLES)
    formula.objective = objective
    driver = backend(formula, Deadline())
    formula.extend(clauses[:3])
    driver.minimize()
    driver.hint([1, -3])
    formula.extend(clauses[3:])
    for terms, bound in sums:
        formula.at_most(terms, bound)
    models = [
        true
        for true in map(set, product(*[(v, -v) for v in range(1, VARIABLES + 1)]))
        if all(true.intersection(clause) for clause in clauses)
        and all(sum(terms.get(x, 0) for x in true) <= bound for terms, bound in sums)
    ]
    assert (driver.solve([1, -2]) is not None) == any({1, -2} <= true for true in models)
    bounds = []
    best = driver.minimize(on_bound=bounds.append)
    if not models:
        assert best is None
    else:
        assert {v if v in best else -v for v in range(1, VARIABLES + 1)} in models
        assert formula.cost(best) == min(map(formula.cost, models)) == max(bounds)


@given(limits())
def test_a_limit_keeps_its_meaning_as_clauses(limit):
    formula = Formula()
    formula.several(VARIABLES)
    formula.at_most(*limit)
    sat = Sat(formula, Deadline())
    for true in product(*[(v, -v) for v in range(1, VARIABLES + 1)]):
        assert sat.holds(true) == (sum(limit[0].get(x, 0) for x in true) <= limit[1])


def hard(backend, deadline):
    if backend is Sat:
        return Sat(pigeons(14), deadline)
    return CpSat(pigeons(14), deadline, cp_model_presolve=False, symmetry_level=0)


@backends
def test_running_out_is_never_taken_for_a_proof(backend):
    with pytest.raises(Stopped):
        hard(backend, Countdown(4)).solve()
    with pytest.raises(OutOfEffort):
        hard(backend, Deadline()).solve(effort=0.01)


@backends
def test_an_error_in_a_callback_reaches_the_caller(backend):
    formula = Formula()
    formula.add(formula.several(2))
    formula.objective = {1: 1, 2: 2}
    with pytest.raises(ZeroDivisionError):
        backend(formula, Deadline()).minimize(on_model=lambda _: 1 / 0)


def test_building_stops_at_the_memory_cap():
    deadline = Deadline()
    formula = watched_formula(deadline, Settings(memory=1))
    with pytest.raises(Stopped):
        formula.extend([1, 2] for _ in range(10**6))
    assert deadline.reason is Stop.MEMORY_LIMIT


def test_a_formula_with_a_model_gets_no_refutation():
    formula = Formula()
    formula.add(formula.several(2))
    with pytest.raises(WrongAnswerError):
        Sat(formula, Deadline(), with_proof=True).refutation()
