"""The checker must refuse every derivation of a false claim, however that came about."""

import os
from bisect import bisect
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from random import Random

import numpy as np
import pytest

import exactree
from exactree.checker.bound_proofs import flaw
from exactree.engines.witness.front_prover import derive_by_fronts
from exactree.engines.witness.logbook import problem_numbers
from exactree.engines.witness.prover import derive
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree_models.bound_proofs import BoundClaim, Derivation
from exactree_models.costs import Cost
from exactree_models.listing import list_table
from tests.differential.drawing import small_table
from tests.oracle import Plain

PARITY = exactree.Table(["00", "01", "10", "11"], "abba")
COSTS = [cost for cost in Cost if not cost.counts_errors]
STORED = Path(__file__).with_name("version-1")


def judged(table, claim, derivation, memory=2**26):
    return flaw(table, claim, derivation, Budget(Deadline(), memory=memory))


def written(steps, measures, slots=None):
    """A step is (slot, paid, caps, rows, cited)."""
    numbers = [
        number
        for slot, paid, caps, rows, cited in steps
        for number in (slot, paid, len(rows), len(cited), *caps, *rows, *cited)
    ]
    return Derivation(slots or len(steps), [np.array(numbers, np.int64)], measures)


def steps_of(derivation):
    numbers, caps = np.concatenate(derivation.blocks).tolist(), len(derivation.measures)
    steps, at = [], 0
    while at < len(numbers):
        slot, paid, named, cited = numbers[at : at + 4]
        rest = numbers[at + 4 : at + 4 + caps + named + cited]
        steps.append([slot, paid, rest[:caps], rest[caps:][:named], rest[caps + named :]])
        at += 4 + len(rest)
    return steps


def by_hand(last=(2, 0, [1], [], [0, 1]), first=(0, 0, [0], [0, 1], [])):
    return written([first, (1, 0, [0], [0, 2], []), last], [{Cost.DEPTH: 1}], slots=4)


def test_accepts_a_proof_written_by_hand():
    assert judged(PARITY, BoundClaim({Cost.DEPTH: 1}), by_hand()) is None


@pytest.mark.parametrize(
    ("derivation", "step"),
    [
        pytest.param(by_hand((2, 0, [2], [], [0, 1])), 3, id="higher cap"),
        pytest.param(by_hand((2, 0, [2**62], [], [0, 1])), 3, id="huge cap"),
        pytest.param(by_hand((2, 0, [1], [], [0])), 3, id="citation dropped"),
        pytest.param(by_hand((2, 0, [1], [], [0, 0])), 3, id="citation repeated"),
        pytest.param(by_hand((2, 0, [1], [], [0, 2])), 3, id="cites itself"),
        pytest.param(by_hand((2, 0, [1], [], [0, 3])), 3, id="cites an empty slot"),
        pytest.param(by_hand((2, 0, [1], [], [0, 1, 4])), 3, id="cites past the slots"),
        pytest.param(by_hand((2, 0, [1], [], [0, -3])), 3, id="cites below the slots"),
        pytest.param(by_hand((2, 0, [1], [], [])), 3, id="no reasons"),
        pytest.param(by_hand((4, 0, [1], [], [0, 1])), 3, id="kept past the slots"),
        pytest.param(by_hand((-1, 0, [1], [], [0, 1])), 3, id="kept below the slots"),
        pytest.param(by_hand(first=(0, 0, [0], [0, 3], [])), 1, id="rows with one answer"),
        pytest.param(by_hand(first=(0, 0, [0], [0, 0], [])), 1, id="row repeated"),
        pytest.param(by_hand(first=(0, 0, [0], [0, 4], [])), 1, id="row past the table"),
        pytest.param(by_hand(first=(0, 0, [0], [0, -3], [])), 1, id="row below the table"),
        pytest.param(by_hand(first=(0, 0, [0], [2, 0], [])), 3, id="another pair"),
        pytest.param(by_hand(first=(0, 0, [-1], [0, 1], [])), 3, id="cited cap lowered"),
    ],
)
def test_names_a_damaged_step(derivation, step):
    found = judged(PARITY, BoundClaim({Cost.DEPTH: 1}), derivation)
    assert found == f"step {step} does not follow"


def test_refuses_every_shortened_derivation():
    whole = by_hand()
    for length in range(len(whole.blocks[0])):
        cut = replace(whole, blocks=[whole.blocks[0][:length]])
        assert judged(PARITY, BoundClaim({Cost.DEPTH: 1}), cut)


@pytest.mark.parametrize(
    "measures",
    [
        [],
        [{Cost.NODES: 1}],
        [{Cost.DEPTH: -1}],
        [{Cost.DEPTH: 2**62}],
        [{Cost.DEPTH: 1, Cost.COST: 1}],
        [{Cost.DEPTH: 1}] * 7,
    ],
)
def test_refuses_a_measure_that_is_none_of_the_claim(measures):
    found = judged(PARITY, BoundClaim({Cost.DEPTH: 1}), replace(by_hand(), measures=measures))
    assert found == "its measures do not suit it"


@pytest.mark.parametrize("measure", [{}, {Cost.ERRORS: 1}, {Cost.DEPTH: 0}])
def test_a_measure_of_nothing_proves_nothing(measure):
    claim = BoundClaim({Cost.DEPTH: 1, Cost.ERRORS: 0})
    assert judged(PARITY, claim, replace(by_hand(), measures=[measure]))
    assert judged(PARITY, claim, written([(0, 0, [-1], [0, 1], [])], [measure]))


def test_refuses_a_true_derivation_of_something_else():
    assert "less than" in judged(PARITY, BoundClaim({Cost.DEPTH: 2}), by_hand())
    paid = written([(0, 1, [0], [0, 1], [])], [{Cost.DEPTH: 1}])
    assert "whole trees" in judged(PARITY, BoundClaim({Cost.DEPTH: 0}), paid)
    other = exactree.Table(["00", "01", "10", "11"], "aabb")
    assert judged(other, BoundClaim({Cost.DEPTH: 1}), by_hand())


@pytest.mark.parametrize("cost", [Cost.LEAVES, Cost.AVERAGE_DEPTH])
def test_a_row_or_an_answer_that_is_named_twice_counts_once(cost):
    table = exactree.Table(["0", "1", "2"], "aba")
    derivation = written([(0, 0, [3], [0, 1, 2, 0, 1, 2], [])], [{cost: 1}])
    assert judged(table, BoundClaim({cost: 0}), derivation) == "step 1 does not follow"


def test_a_number_is_paid_once_on_a_path():
    table = exactree.Table([[0.5], [1.5], [2.5]], "aba")
    pairs = [(0, 0, [0, 9], [0, 1], []), (1, 0, [0, 9], [1, 2], [])]
    measures, claim = [{Cost.COST: 1}, {Cost.NODES: 1}], BoundClaim({Cost.COST: 1, Cost.NODES: 9})
    derivation = written([*pairs, (2, 0, [1, 9], [], [0, 1])], measures)
    assert judged(table, claim, derivation) == "step 3 does not follow"


def test_equal_rows_with_two_decisions_are_no_conflict():
    table = exactree.Table(["0", "0"], "ab")
    derivation = written([(0, 0, [0], [0, 1], [])], [{Cost.DEPTH: 1}])
    assert judged(table, BoundClaim({Cost.DEPTH: 0}), derivation)


def test_many_ways_to_exceed_the_nogoods_are_not_tried_one_by_one():
    """Each of 40 branches needs 2 leaves or 3 nodes, which gives 2^40 ways."""
    rows = [(f"v{value}", bit) for value in range(40) for bit in "xy"]
    table = exactree.Table(rows, [value + bit for value, bit in rows])
    pairs = [(at, 0, [1, 2], [2 * at, 2 * at + 1], []) for at in range(40)]
    halves = [(40 + at, 0, [39, 99], list(range(at, 80, 2)), []) for at in range(2)]
    measures, cited = [{Cost.LEAVES: 1}, {Cost.NODES: 1}], list(range(42))
    # At most 29 branches can take the leaves, so the root and the other 11 need 34 nodes.
    for nodes, follows in ((33, True), (34, False)):
        derivation = written([*pairs, *halves, (42, 0, [59, nodes], [], cited)], measures)
        found = judged(table, BoundClaim({Cost.LEAVES: 59, Cost.NODES: nodes}), derivation)
        assert (found is None) == follows


def test_keeps_to_the_memory_cap():
    with pytest.raises(OutOfRoom):
        judged(PARITY, BoundClaim({Cost.DEPTH: 1}), replace(by_hand(), slots=10**12))


def damaged(rng, steps, rows):
    """Higher caps, which is what a false proof needs, and then any other change."""
    steps = [[slot, paid, *map(list, lists)] for slot, paid, *lists in steps]
    share = rng.choice([0, 0.1, 0.5, 1])
    for step in steps:
        step[2] = [cap + (rng.random() < share) * rng.choice([0, 1, 1, 2]) for cap in step[2]]
    for step in rng.choices(steps, k=rng.choice([0, 1, 3])):
        step[1] ^= rng.choice([0, 0, 1, 2, 15])
        step[3] += rng.choices(range(rows), k=rng.choice([0, 1, 2 * rows]))
        step[4] += [rng.choice(steps)[0] for _ in range(rng.choice([0, 0, 2]))]
    return steps


@pytest.mark.parametrize("seed", range(60))
def test_no_damage_proves_that_a_tree_which_exists_does_not(seed):
    rng = Random(seed)
    table, budget = small_table(rng), Budget(Deadline(), memory=2**26)
    costs = rng.sample(COSTS, rng.choice([1, 1, 2, 3]))
    best = dict(zip(costs, min(Plain.of(table).front(costs)), strict=True))
    listing, true, false = list_table(table), BoundClaim(best, costs[-1]), BoundClaim(best)
    derivation = derive(listing, true, None, budget)
    assert judged(table, true, derivation) is None
    assert derive(listing, false, None, budget) is None
    steps = steps_of(derivation)
    for _ in range(30):
        changed = damaged(rng, steps, len(table))
        changed[-1][2] = [cap + rng.choice([0, 1, 1, 10**6]) for cap in changed[-1][2]]
        assert judged(table, false, written(changed, derivation.measures, derivation.slots))


@pytest.mark.parametrize("seed", range(20))
def test_fronts_derive_exactly_the_caps_that_no_tree_fits(seed):
    rng = Random(seed)
    table, budget = small_table(rng), Budget(Deadline(), memory=2**26)
    costs, listing = [Cost.DEPTH, Cost.NODES, Cost.LEAVES], list_table(table)
    front = Plain.of(table).front(costs)
    for point in product(*({cost - 1, cost} for cost in min(front))):
        caps = dict(zip(costs, point, strict=True))
        if min(point) > 0:
            derivation = derive_by_fronts(listing, problem_numbers(listing), caps, budget)
            fits = any(all(a <= b for a, b in zip(tree, point, strict=True)) for tree in front)
            assert (derivation is None) == fits
            assert fits or judged(table, BoundClaim(caps), derivation) is None


def strongest(table, measure, steps, paid, rows):
    """The step on these rows with the highest cap that follows from the steps on fewer rows."""
    cited = [step[0] for step in steps if set(step[3]) < set(rows)]
    claim = BoundClaim(dict.fromkeys(measure, 0))

    def fails(cap):
        tried = written([*steps, (len(steps), paid, [cap], rows, cited)], [measure])
        return "follow" in (judged(table, claim, tried) or "")

    return len(steps), paid, [bisect(range(255), False, key=fails) - 1], rows, cited


MEASURES = [
    *({cost: 1} for cost in COSTS),
    {Cost.DEPTH: 1, Cost.COST: 2},
    {Cost.NODES: 1, Cost.AVERAGE_COST: 1},
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", 16))))
def test_the_most_that_steps_can_prove_is_the_optimum(seed):
    rng, measure = Random(seed), MEASURES[seed % len(MEASURES)]
    table = exactree.Table(
        rng.choices(list(product([0, 1, 2, "?"], repeat=2)), k=5),
        rng.choices("abc", k=5),
        numeric=["f1", "f2"][: rng.randint(0, 2)],
        conflicts="any",
        weights=rng.choices([1, 1, 2], k=5),
    ).priced({"f1": rng.randint(1, 2), "f2": rng.randint(0, 3)})
    steps, paid_sets = [], [3, 2, 1, 0] if len(measure) > 1 else [0]
    for size in range(2, 6):
        for rows, paid in product(combinations(range(5), size), paid_sets):
            steps.append(strongest(table, measure, steps, paid, rows))
    derivation, last = written(steps, [measure]), list(measure)[-1]
    front = [dict(zip(measure, tree, strict=True)) for tree in Plain.of(table).front(list(measure))]
    assert all("less than" in judged(table, BoundClaim(tree), derivation) for tree in front)
    assert any(judged(table, BoundClaim(tree, last), derivation) is None for tree in front)


@pytest.mark.parametrize("size", [255, 256, 257, 65_535, 65_536, 65_537])
def test_the_last_codes_of_a_type_are_told_apart(size):
    """The two greatest numbers and a missing one need one question, and the next one a second."""
    rows = [[size - 2], [size - 3], ["?"], *([value] for value in reversed(range(size - 3)))]
    table = exactree.Table(rows, "abc".ljust(size, "a"))
    for depth, named in enumerate([(0, 1, 2), (0, 1, 2, 3)]):
        for cap, follows in ((depth, True), (depth + 1, False)):
            pairs = [(0, 0, [0], [0, 1], []), (1, 0, [0], [1, named[-1]], [])]
            derivation = written([*pairs, (2, 0, [cap], named, [0, 1])], [{Cost.DEPTH: 1}])
            assert (judged(table, BoundClaim({Cost.DEPTH: cap}), derivation) is None) == follows


@pytest.mark.parametrize("path", sorted(STORED.glob("*.proof")), ids=lambda path: path.stem)
def test_a_certificate_of_version_1_stays_valid(path):
    table = exactree.read(STORED / "table.csv", numeric=["size", "age"])
    verdict = exactree.verify(table.priced({"size": 2, "age": 3}), path)
    assert verdict.valid
    assert verdict.status == ("infeasible" if path.stem == "infeasible" else "optimal")
