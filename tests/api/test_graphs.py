import networkx as nx
import pytest

import exactree
from exactree import InputError, Table

BITS = exactree.generate("u4", n=3)
RISKS = Table(
    [["low"], ["mid"], ["high"]], "abc", names=["r"], ordinal={"r": ["low", "mid", "high"]}
)


@pytest.mark.parametrize(
    ("problem", "settings"),
    [
        (BITS, {}),
        (BITS, {"tree": "ndt"}),
        (BITS, {"queries": "hypotheses"}),
        (RISKS, {}),
        (Table([[0.5], [1.5], [None]], "aba"), {"splits": "binary"}),
        (exactree.generate("random-rules", n=4, rules=3), {}),
    ],
)
def test_a_graph_and_a_dict_get_the_verdict_of_their_tree(problem, settings):
    tree = exactree.solve(problem, **settings).tree
    for form in (tree.graph, tree.to_json()):
        verdict = exactree.verify(problem, form)
        assert verdict.valid and verdict.costs == exactree.verify(problem, tree).costs


def test_an_edited_graph_is_checked_as_it_is_now():
    graph = exactree.solve(BITS).tree.graph.copy()
    graph.nodes[next(node for node in graph if not graph[node])]["answer"] = 9
    assert exactree.verify(BITS, graph).valid is False


def test_a_graph_made_by_hand():
    table, graph = Table([["sun"], ["rain"]], ["swim", "read"], names=["sky"]), nx.DiGraph()
    graph.add_node("top", ask="sky")
    for value, answer in [("sun", "swim"), ("rain", "read")]:
        graph.add_node(("top", value), answer=answer)
        graph.add_edge("top", ("top", value), values=[value])
    assert exactree.verify(table, graph).valid
    with pytest.raises(InputError, match="directed"):
        exactree.verify(table, graph.to_undirected())
    graph.add_edge("top", "top", values=["fog"])
    with pytest.raises(InputError):
        exactree.verify(table, graph)
