import pickle
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import Table, generate, load_tree, solve, verify
from exactree.checker.packed import accept_packed
from exactree.checker.rows import ListedInputs, check_rows
from exactree.engines.subtables.graph import Subtables
from exactree.engines.subtables.hypothesis_game import Player
from exactree.runtime.deadline import Deadline
from exactree_models.columns import Column
from exactree_models.costs import Cost, Queries
from exactree_models.listing import list_table
from exactree_models.packed import NO_LEAF
from tests.strategies import tables

categorical_tables = tables(max_rows=20, numbers=False, priced=True).filter(
    lambda table: not list_table(table).common_answers(slice(None))
)
# Over 64 values, so that a path takes two words.
wide_tables = st.integers(0, 99).map(
    lambda seed: generate("random-table", seed=seed, rows=8, n=24, k=5, decisions=8)
)


def packed_case(table, queries):
    listing = list_table(table)
    player = Player(Subtables(listing, Deadline(), 2**28), queries, Cost.DEPTH)
    tree = player.tree(player.sizes, listing=True)
    columns = {
        feature.name: Column(feature.name, feature.values, codes)
        for feature, codes in zip(listing.features, listing.codes.T, strict=True)
    }
    weights, unit = listing.weights, table.weight_unit
    return ListedInputs(columns, listing.labels, listing.choices, weights, unit, table.prices), tree


@settings(max_examples=100)
@given(categorical_tables | wide_tables, st.sampled_from(list(Queries)))
def test_the_quick_check_agrees_with_the_general_one(table, queries):
    inputs, tree = packed_case(table, queries)
    assert replace(accept_packed(inputs, tree, queries), check="rows") == check_rows(inputs, tree)


@settings(max_examples=400)
@given(categorical_tables | wide_tables, st.sampled_from(list(Queries)), st.randoms())
def test_a_damaged_tree_is_accepted_only_if_it_is_still_right(table, queries, rng):
    inputs, tree = packed_case(table, queries)
    packed, answers = tree.packed, len(tree.answers)
    query, edge = rng.randrange(len(packed.start)), rng.randrange(len(packed.to))
    feature = rng.randrange(len(tree.features))
    array, at, value = rng.choice(
        [
            (packed.to, edge, rng.randrange(-answers, len(packed.start))),
            (packed.literal, edge, rng.randrange(sum(f.size for f in tree.features))),
            (packed.guess, (query, feature), rng.randrange(tree.features[feature].size)),
            (packed.confirmed, query, rng.randrange(NO_LEAF, answers)),
            (packed.end, query, max(packed.start[query] + 1, packed.end[query] - 1)),
            (packed.is_guess, query, not packed.is_guess[query]),
        ]
    )
    array[at] = value
    if verdict := accept_packed(inputs, tree, None):
        assert replace(verdict, check="rows") == check_rows(inputs, tree)


def test_other_kinds_of_query_are_not_accepted():
    table = generate("random-table", rows=12, n=6)
    for queries, allowed in [
        (Queries.HYPOTHESES, ["hypotheses", "both"]),
        (Queries.ATTRIBUTES, ["attributes", "both", "both-proper"]),
    ]:
        inputs, tree = packed_case(table, queries)
        assert [kind for kind in Queries if accept_packed(inputs, tree, kind)] == allowed


def test_a_packed_tree_saves_predicts_and_pickles_like_any_other(tmp_path):
    table = generate("sorting", n=4)
    result = solve(table, "nodes", queries="hypotheses")
    tree = result.tree
    assert result.verdict.check == "row-sets"
    assert not verify(Table(table.columns, ["a<b<c<d"] * 24), tree).valid
    assert pickle.loads(pickle.dumps(tree)) == tree
    tree.save(tmp_path / "tree.json")
    assert verify(table, load_tree(tmp_path / "tree.json")).costs["nodes"] == tree.nodes
    assert tree.predict([[1] * 6]) == ["a<b<c<d"]
