import pytest

import exactree

TABLE = exactree.Table([[0.5], [0.5], [0.5], [1.5], [2.5], [3.5], [4.5]], "aababba")


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
@pytest.mark.parametrize(
    ("minimize", "options", "value"),
    [
        ("errors", {}, 1),
        ("errors", {"max_nodes": 4}, 2),
        ("errors", {"min_leaf": 4}, 3),
        ("errors", {"leaf_price": 0.5}, 2.5),
        ("depth", {"max_errors": 1}, 2),
        ("leaves", {"max_errors": 2}, 2),
        ("leaves", {"max_errors": 0}, None),
    ],
)
def test_a_table_solved_by_hand(engine, minimize, options, value):
    result = exactree.solve(TABLE, minimize, engine=engine, **options)
    assert (result.status, result.value) == ("infeasible" if value is None else "optimal", value)


def test_what_has_no_model_is_refused(tmp_path):
    with pytest.raises(exactree.InputError, match="does not handle"):
        exactree.solve(TABLE, "nodes", engine="sat", uncertainty="me", alpha=0.5)
    with pytest.raises(exactree.InputError, match="proofs are for trees without errors"):
        exactree.solve(TABLE, "nodes", max_errors=2, proof=tmp_path)
    with pytest.raises(exactree.InputError, match="depth, nodes and leaves"):
        exactree.encode(TABLE, tmp_path / "model.wcnf", "errors")
