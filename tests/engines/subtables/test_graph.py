from random import Random

import numpy as np
import pytest

from exactree.engines.subtables.graph import Subtables
from exactree.engines.subtables.layout import FIRST_LEAF
from exactree.runtime.bitsets import unpack
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stopped
from exactree_models.listing import list_table
from exactree_models.table import Table
from tests.oracle import right_answers, table_questions


def random_table(rows, values, numeric=()):
    rng, cells = Random(rows), set()
    while len(cells) < rows:
        cells.add(tuple(rng.choice([*range(count - 1), "?"]) for count in values))
    ordered = sorted(cells, key=str)
    names = [f"f{index}" for index in range(len(values))]
    categorical = set(names) - set(numeric)
    decisions = [rng.choice("aaab") for _ in ordered]
    return Table(ordered, decisions, names, numeric=numeric, categorical=categorical)


def plain_sizes(table):
    """The sizes of the subtables that need a question."""
    answers, questions = right_answers(table), [replies for _, replies in table_questions(table)]
    seen = {frozenset(range(len(table)))}
    waiting, sizes = list(seen), []
    for rows in waiting:
        if not set.intersection(*(answers[row] for row in rows)):
            sizes.append(len(rows))
            for replies in questions:
                for reply in {replies[row] for row in rows}:
                    if (part := frozenset(r for r in rows if replies[r] == reply)) not in seen:
                        seen.add(part)
                        waiting.append(part)
    return sorted(sizes)


def listed(table, memory_bytes=2**28, deadline=None):
    subtables = Subtables(list_table(table), deadline or Deadline(), memory_bytes)
    list(subtables.rounds())
    return subtables


@pytest.mark.parametrize("keyed_by_rows", [False, True])
@pytest.mark.parametrize(
    ("rows", "values", "numeric"),
    [
        *[(rows, [4, 4, 4, 3], ()) for rows in (1, 63, 64, 65, 128, 129)],
        (100, [40, 30, 2], ()),
        (60, [60, 60, 5, 4, 3], ()),
        (257, [8, 8, 6], ("f0", "f2")),
        (40, [20, 18, 3], ("f0", "f1")),
        (400, [32, 32], ()),
        (400, [32, 31, 2], ()),
    ],
)
def test_each_subtable_is_listed_once_and_each_edge_leads_to_its_rows(
    monkeypatch, rows, values, numeric, keyed_by_rows
):
    monkeypatch.setattr(
        "exactree.engines.subtables.graph.LITERAL_KEY_BONUS", -9 if keyed_by_rows else 9
    )
    table = random_table(rows, values, numeric)
    subtables = listed(table)
    graph, labels = subtables.graph, subtables.listing.labels
    inner = np.flatnonzero(graph.answer[: len(subtables)] < 0)
    assert sorted(graph.size[inner]) == plain_sizes(table)
    rows_in = {subtable: subtables.rows_of(subtable) for subtable in inner}
    for subtable in inner:
        for edge in range(graph.first[subtable], graph.last[subtable]):
            part = rows_in[subtable] & subtables.literals.rows[graph.literal[edge]]
            if (child := graph.child[edge]) in rows_in:
                assert part.tolist() == rows_in[child].tolist()
            else:
                assert set(labels[unpack(part, len(labels))]) == {child - FIRST_LEAF}


def test_the_graph_stays_under_its_memory_cap():
    subtables = Subtables(list_table(random_table(200, [2] * 30)), Deadline(), 2**22)
    with pytest.raises(OutOfRoom):
        list(subtables.rounds())
    assert 2**20 < subtables.nbytes <= 2**22


def test_a_passed_deadline_stops_the_listing():
    with pytest.raises(Stopped):
        listed(random_table(200, [2] * 30), deadline=Deadline(0))
