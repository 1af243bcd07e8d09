"""A tree's JSON from a networkx graph, so that the loader checks it as it checks a file."""

from typing import TYPE_CHECKING, Any

from exactree.io.trees.documents import test_to_json
from exactree_models.errors import InputError
from exactree_models.features import Condition
from exactree_models.values import answer_to_json

if TYPE_CHECKING:
    import networkx as nx


def graph_document(graph: "nx.DiGraph[Any]") -> dict[str, object]:
    """An edge has `conditions` as in `Tree.graph`, or the keys of an edge in a saved tree."""
    if not graph.is_directed():
        raise InputError("a tree's graph must be directed")
    ids = {node: node if type(node) in (int, str) else repr(node) for node in graph}
    nodes = []
    for node, attributes in graph.nodes(data=True):
        fields: dict[str, Any] = {
            key: attributes[key] for key in ("ask", "hypothesis") if key in attributes
        }
        if "answer" in attributes:
            fields["answer"] = answer_to_json(attributes["answer"])
        for _, child, edge in graph.out_edges(node, data=True):
            fields.setdefault("edges", []).append({**_test(edge, attributes), "to": ids[child]})
            if edge.get("otherwise"):
                fields["otherwise"] = ids[child]
        nodes.append({"id": ids[node], **fields})
    roots = graph.graph.get("roots") or [node for node in graph if not graph.in_degree(node)]
    document = {"roots": [ids.get(root, root) for root in roots], "nodes": nodes}
    return document | {key: graph.graph[key] for key in ("ordinal",) if key in graph.graph}


def _test(edge: dict[str, Any], node: dict[str, Any]) -> dict[str, object]:
    if "conditions" not in edge:
        keys = ("values", "op", "threshold", "feature", "confirmed")
        return {key: edge[key] for key in keys if key in edge}
    match edge["conditions"]:
        case [Condition(feature, test)] if feature == node.get("ask"):
            return test_to_json(test)
        case [*conditions] if "hypothesis" in node and all(
            isinstance(each, Condition) for each in conditions
        ):
            replies = [{"feature": feature, **test_to_json(test)} for feature, test in conditions]
            guess = node["hypothesis"].items()
            if replies == [{"feature": feature, "values": [value]} for feature, value in guess]:
                return {"confirmed": True}
            if len(replies) == 1:
                return replies[0]
    raise InputError(
        f"an edge's conditions do not answer its node's question: {edge['conditions']}"
    )
