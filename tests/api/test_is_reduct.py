from hypothesis import given
from hypothesis import strategies as st

from exactree import Table, is_reduct
from tests.engines.reducts.samples import stop_at_check
from tests.oracle import KINDS, all_reducts, kept_by
from tests.strategies import symbol_tables


@given(symbol_tables(), st.sampled_from(KINDS), st.randoms(use_true_random=True))
def test_is_reduct_says_why_not(table, kind, random):
    columns = [column for column in range(len(table.names)) if random.random() < 0.7]
    names = tuple(table.names[column] for column in columns)
    whole = kept_by(table, range(len(table.names)), kind)
    verdict = is_reduct(table, names, preserve=kind)
    assert bool(verdict) == (names in all_reducts(table, kind))
    assert (verdict.counterexample is None) == (kept_by(table, columns, kind) == whole)
    if verdict.counterexample:
        one, other = (table.row(row - 1) for row in verdict.counterexample.rows)
        assert one != other
        assert all(one[name] == other[name] for name in names)
    elif not verdict:
        columns.remove(table.names.index(verdict.spare))
        assert kept_by(table, columns, kind) == whole


def test_a_stopped_run_says_neither_yes_nor_no(monkeypatch):
    stop_at_check(monkeypatch, 0)
    verdict = is_reduct(Table(["00", "11"], "ab"), ["f1"])
    assert (verdict.valid, verdict.stopped) == (None, "time-limit")
