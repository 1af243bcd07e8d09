"""Trials of free choices, many-valued decisions, restrictions, and prices on certificates."""

import exactree
from exactree.api.goals import new_run
from exactree.engines.certificates import engine as certificates
from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.encodings.answers import can_encode
from tests.differential import drawing, trees
from tests.differential.trial import SEARCHES, projected
from tests.oracle import COSTS, Plain, all_reducts
from tests.strategies import FREE_TASKS, random_system


def free_system(rng):
    while True:
        system = random_system(rng, 4, 7, 2, numbers=rng.choice([0, 0, 0.4]), tasks=FREE_TASKS)
        system = system.extended() if rng.random() < 0.5 else system
        if system.input_count <= 54:
            return drawing.priced(
                rng, system.weighted([system.example([0] * len(system.features))])
            )


def many_valued_table(rng):
    width, values = rng.randint(1, 5), rng.choice(["01", "01", "012", "0001"])
    rows = [rng.choices(values, k=width) for _ in range(rng.randint(1, 12))]
    sizes = rng.choice([[1], [1, 1, 2], [1, 2, 2, 3, 3], [2, 3]])
    sets = [set(rng.sample("wxyz", rng.choice(sizes))) for _ in rows]
    decisions = [min(each) if len(each) == 1 and rng.random() < 0.5 else each for each in sets]
    return drawing.priced(rng, exactree.Table(rows, decisions, conflicts="any"))


def with_reducts(rng, options):
    table = many_valued_table(rng)
    table = table.priced(dict.fromkeys(table.names, 1))
    forced = {}
    if len(table.names) > 1 and rng.random() < 0.3:
        kept, dropped = rng.sample(table.names, 2)
        forced = {"include": [kept], "exclude": [dropped][: rng.randrange(2)]}
    options |= {"preserve": "discernibility", **forced}
    return table, set(map(frozenset, all_reducts(table, **forced)))


def any_goal(draw, trial):
    luck = trial.rng.random()
    if luck < 0.05:
        trees.deterministic(draw, ["sat"], trial)
    elif luck < 0.1:
        trees.pareto(draw, trial)
    elif luck < 0.5:
        trees.deterministic(draw, SEARCHES, trial)
    elif luck < 0.65:
        trees.ndt_depth(draw, SEARCHES, trial)
    elif luck < 0.8:
        ndt_cost(draw, SEARCHES, trial)
    else:
        problem = trial.problem = draw(trial.rng)
        plain, bounds = Plain.of(problem), exactree.bounds(problem)
        assert (bounds.ndt_depth, bounds.ddt_depth) == (plain.ndt_depth(), *plain.optimum("depth"))
        assert not bounds.broken
        for row, right in zip(plain.rows[:8], plain.answers, strict=False):
            assert exactree.ask(problem, row).answer in right


def ndt_cost(draw, engines, trial):
    problem, engine = draw(trial.rng), trial.rng.choice(engines)
    plain = Plain.of(problem)
    goal = trial.goal(projected([{"cost": plain.ndt_cost()}]), ["cost"], [])
    trial.solve(problem, goal, engine, plain, tree="ndt")
    row = trial.rng.randrange(len(plain.rows))
    found = exactree.certificate(problem, plain.rows[row], minimize="cost", engine=engine)
    assert found.lower_bound <= plain.certificate_cost(row) <= found.value
    assert found.answer in plain.answers[row]
    assert engine == "greedy" or found.status == "optimal"


def ndt_cost_unlisted(trial):
    """`solve` would list the inputs of so small a system."""
    while not can_encode(system := drawing.small_system(trial.rng, 36)):
        pass
    trial.problem = system
    run = new_run(system, Goal(Cost.COST, kind=TreeKind.NDT), Deadline())
    run.deadline.run(lambda: certificates.SEARCH.run(system, run))
    assert run.lower == run.upper == Plain.of(system).ndt_cost()


def restricted(trial):
    """The oracle drops the inputs of the whole problem that break the equations."""
    rng = trial.rng
    problem = drawing.any_small(rng)
    whole = Plain.of(problem)
    heaviest = whole.rows[whole.weights.index(max(whole.weights))]
    given = {name: value for name, value in heaviest.items() if rng.random() < 0.4}
    plain = whole.restricted(
        [at for at, row in enumerate(whole.rows) if given.items() <= row.items()]
    )
    trial.facts["given"] = given
    if rng.random() < 0.3:
        tree, goal = "ndt", trial.goal(projected([{"depth": plain.ndt_depth()}]), ["depth"], [])
    else:
        tree, goal = "ddt", trial.goal(plain.front, COSTS, [])
    trial.solve(problem.restricted(given), goal, rng.choice(SEARCHES), plain, tree=tree)
