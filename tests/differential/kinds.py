"""The kinds of instance, and how often each is drawn."""

from functools import partial
from random import Random

from tests.differential import (
    boxes,
    certified,
    changes,
    covers,
    drawing,
    engines,
    errors,
    intervals,
    keys,
    numbers,
    preparations,
    reducts,
    symmetry,
    tree_sets,
    trees,
    variants,
)
from tests.differential.trial import SEARCHES, SOLVERS, Trial

#: Each kind's share of the instances, and its trial. Slow kinds have small shares.
TRIALS = {
    "table": (150, partial(trees.deterministic, drawing.small_table, SEARCHES)),
    "table, sat": (30, partial(trees.deterministic, drawing.tiny_table, ["sat"])),
    "table, cpsat": (15, partial(trees.deterministic, drawing.tiny_table, ["cpsat"])),
    "table, binary splits": (40, trees.binary_splits),
    "table, ordered columns": (30, trees.ordered),
    "table in disguise": (50, trees.in_disguise),
    "64 or 128 rows": (20, partial(trees.deterministic, drawing.tall_table, SEARCHES)),
    "64 or 128 columns": (15, partial(trees.deterministic, drawing.wide_table, SEARCHES)),
    "table of 20 to 36 rows": (
        30,
        partial(trees.deterministic, drawing.medium_table, SEARCHES, pairs=0.7),
    ),
    "table, price and size": (25, trees.price_and_size),
    "table, tiny cache": (30, partial(engines.against_brute_force, drawing.medium_table)),
    "table, engine against engine": (25, partial(engines.against_each_other, drawing.large_table)),
    "depth of numbers": (60, boxes.against_brute_force),
    "depth of numbers, engine against engine": (20, boxes.against_bitsets),
    "numbers": (90, numbers.against_brute_force),
    "numbers, against bitsets": (20, numbers.against_bitsets),
    "certified numbers": (30, numbers.certified),
    "symmetric": (40, partial(symmetry.against_brute_force, symmetry.symmetric_table)),
    "symmetric search, any table": (20, partial(symmetry.against_brute_force, drawing.small_table)),
    "symmetric, against witnesses": (10, symmetry.against_witnesses),
    "errors": (120, partial(errors.least, errors.small, SEARCHES)),
    "errors, sat and cpsat": (20, partial(errors.least, errors.tiny, SOLVERS)),
    "errors on numbers": (60, partial(errors.least, errors.numeric, SEARCHES, tuned=1)),
    "errors on bits": (60, partial(errors.least, errors.bits, SEARCHES, tuned=1)),
    "errors on a core": (30, errors.on_a_core),
    "errors, 32 or 64 rows": (20, partial(errors.least, errors.word_sized, SEARCHES, tuned=0.8)),
    "errors, engine against engine": (15, errors.against_each_other),
    "errors, pareto": (30, errors.pareto),
    "rules": (120, partial(trees.deterministic, drawing.small_system, SEARCHES)),
    "rules with samples": (60, trees.over_samples),
    "rules in other words": (60, trees.in_other_words),
    "rules, sat and cpsat": (10, partial(trees.deterministic, drawing.tiny_system, SOLVERS)),
    "rules, each engine": (80, partial(engines.against_brute_force, drawing.small_system)),
    "rules, engine against engine": (10, partial(engines.against_each_other, drawing.large_system)),
    "64 or 128 rules": (8, partial(engines.against_brute_force, drawing.long_system)),
    "64 or 128 features of rules": (2, trees.side_by_side),
    "ndt depth": (50, partial(trees.ndt_depth, drawing.any_small, SEARCHES)),
    "ndt depth, sat and cpsat": (15, partial(trees.ndt_depth, drawing.any_tiny, SOLVERS)),
    "ndt depth, 20 to 36 rows": (
        8,
        partial(trees.ndt_depth, drawing.medium_table, SEARCHES + SOLVERS),
    ),
    "ndt depth, 64 or 128": (4, partial(trees.ndt_depth, drawing.any_edge, SEARCHES)),
    "ndt size": (15, trees.ndt_size),
    "ndt cost": (30, partial(variants.ndt_cost, drawing.any_small, SEARCHES)),
    "ndt cost, sat and cpsat": (10, partial(variants.ndt_cost, drawing.any_tiny, SOLVERS)),
    "ndt cost, unlisted": (10, variants.ndt_cost_unlisted),
    "free tasks": (40, partial(variants.any_goal, variants.free_system)),
    "many-valued": (40, partial(variants.any_goal, variants.many_valued_table)),
    "many-valued reducts": (
        30,
        partial(reducts.compare, variants.with_reducts, SEARCHES + SOLVERS),
    ),
    "before and setup": (80, partial(preparations.least, drawing.any_small)),
    "before and setup, samples": (15, partial(preparations.least, drawing.sampled_system)),
    "before and setup, 64 or 128 rows": (6, partial(preparations.least, drawing.tall_table)),
    "before, by plain bounds": (40, preparations.by_plain_bounds),
    "before and setup, errors": (30, preparations.with_errors),
    "before and setup, pareto": (15, preparations.pareto),
    "setup, binary splits": (10, preparations.binary_splits),
    "key": (60, keys.least),
    "key, before and setup": (25, partial(keys.least, prepared=True)),
    "key, pareto": (10, keys.pareto),
    "key, against its table": (10, keys.against_expansion),
    "worth": (25, preparations.worth),
    "ask, don't know": (30, preparations.dont_know),
    "restricted": (40, variants.restricted),
    "diff": (90, changes.compare),
    "hypotheses": (80, trees.hypotheses),
    "pareto": (60, partial(trees.pareto, drawing.any_small)),
    "pareto with samples": (20, partial(trees.pareto, drawing.sampled_system)),
    "pareto, 20 to 36 rows": (8, partial(trees.pareto, drawing.medium_table)),
    "pareto, 64 or 128": (5, partial(trees.pareto, drawing.any_edge)),
    "three stages and more": (25, trees.many_stages),
    "sets of trees": (40, tree_sets.of_table),
    "sets of smallest trees": (20, tree_sets.smallest),
    "sets of trees with fewest errors": (20, tree_sets.fewest_errors),
    "sets of trees with errors": (25, tree_sets.with_errors),
    "sets of trees for rules": (20, tree_sets.of_rules),
    "bounds, certificate and ask": (30, trees.one_input),
    "certified, 50 to 500 rows": (30, partial(certified.tree, certified.long_table)),
    "certified, small": (30, partial(certified.tree, drawing.any_small)),
    "certified reducts": (15, certified.reduct),
    "fewest rules, table": (50, partial(covers.fewest, covers.table, SEARCHES)),
    "fewest rules, system": (30, partial(covers.fewest, covers.system, SEARCHES)),
    "fewest rules, logic": (40, partial(covers.fewest, covers.logic, SEARCHES + SOLVERS)),
    "fewest rules, by regions": (
        40,
        partial(covers.fewest, covers.system, SEARCHES, limits=covers.BY_REGIONS),
    ),
    "fewest rules, unlisted": (
        30,
        partial(covers.fewest, covers.system, SEARCHES, limits=covers.UNLISTED),
    ),
    "rule of each row": (30, partial(covers.each, covers.table)),
    "rule of each input": (10, partial(covers.each, covers.system)),
    "reducts": (110, partial(reducts.compare, reducts.small, SEARCHES)),
    "reducts, sat and cpsat": (20, partial(reducts.compare, reducts.small, SOLVERS)),
    "reducts of 8 to 12 columns": (
        15,
        partial(reducts.compare, reducts.medium, SEARCHES + SOLVERS),
    ),
    "reducts, 64 or 128 rows": (3, partial(reducts.compare, reducts.tall, SEARCHES + SOLVERS)),
    "reducts, 64 or 128 columns": (8, partial(reducts.compare, reducts.wide, SEARCHES + SOLVERS)),
}
TRIALS |= {
    f"intervals, {name}": (share, partial(intervals.on_intervals, kind))
    for name, share, kind in [
        ("table", 30, partial(trees.deterministic, intervals.table, SEARCHES)),
        ("binary splits", 5, trees.binary_splits),
        ("errors", 15, partial(errors.least, intervals.table, SEARCHES, tuned=0)),
        ("before and setup", 20, partial(preparations.least, intervals.table)),
        ("before and setup, errors", 5, preparations.with_errors),
        ("pareto", 10, partial(trees.pareto, intervals.table)),
        ("pareto, before and errors", 5, preparations.pareto),
        ("sets of trees", 20, tree_sets.of_numbers),
        ("sets of trees with errors", 5, tree_sets.with_errors),
        (
            "sets of trees with fewest errors",
            10,
            partial(tree_sets.fewest_errors, draw=intervals.table),
        ),
    ]
}
TRIALS |= {
    f"tries, {name}": (5, partial(intervals.with_tries, kind))
    for name, kind in [
        ("before and setup", partial(preparations.least, intervals.table)),
        ("pareto", partial(trees.pareto, intervals.table)),
        ("sets of trees", tree_sets.of_numbers),
    ]
}


def drawn(seed, index, kinds=TRIALS):
    """A run's instance: its kind, and a trial that `TRIALS[kind]` has yet to fill."""
    shares = [TRIALS[kind][0] for kind in kinds]
    (kind,) = Random(f"kind {seed} {index}").choices(list(kinds), shares)
    return kind, Trial(Random(f"{seed} {index}"))
