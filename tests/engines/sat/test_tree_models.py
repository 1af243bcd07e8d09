import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree.checker.trees import checker_for
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.tree_models import PlaceModel, RowModel
from exactree.runtime.budget import completed
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName
from exactree_models.costs import Cost, Goal
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import list_table
from tests.engines.sat.test_engine import engines, orders
from tests.oracle import front
from tests.strategies import tables


@engines
@pytest.mark.parametrize("model", ["rows", "places"])
@given(tables(max_rows=9), orders, st.randoms())
def test_each_model_decides_caps_at_the_edge(engine, model, table, costs, random):
    sets, backend = RowSets(list_table(table)), Backend.of(EngineName(engine), Deadline())
    if sets.is_settled(sets.everything):
        return
    edge = random.choice(front(table, costs))
    for tighter in (None, *costs):
        caps = {Cost(c): cap - (c == tighter) for c, cap in zip(costs, edge, strict=True)}
        if model == "rows":
            plan = completed(RowModel(sets, backend).decide(caps))
        else:
            places = completed(backend.explore(Places(sets, caps.get(Cost.DEPTH))))
            plan = completed(PlaceModel(places, caps, backend).decide())
        assert (plan is None) == (tighter is not None)
        if plan is not None:
            verdict = checker_for(table)(sets.tree(plan))
            assert verdict.valid and Goal(caps=caps).admits(verdict.costs)
