import pytest

from exactree.checker.trees import checker_for
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.lns import improve
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Cost, Goal
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import list_table
from tests.engines.sat.test_engine import engines, random_bits


@engines
@pytest.mark.parametrize("cost", [Cost.DEPTH, Cost.NODES])
def test_improving_mends_a_poor_tree(engine, cost):
    table = random_bits(30, 12)
    sets = RowSets(list_table(table))
    poor = sets.listing.grow(lambda _, path: len(path))
    run = Run(Goal(cost), checker_for(table), Deadline())
    for _ in improve(sets, sets.plan(poor), {}, run, Backend.of(EngineName(engine), Deadline())):
        if run.best and run.upper < getattr(poor, cost) - 1:
            return
    pytest.fail("the tree never got better")
