"""Results whose bounds the checker accepts. With no brute force, the tables can be long."""

from pathlib import Path
from tempfile import TemporaryDirectory

import exactree
from tests.differential import drawing
from tests.differential.trial import SECONDS, SHAPES

COSTS = (*SHAPES, "average-depth", "cost", "average-cost")


def long_table(rng, most_cells=600):
    """50 to 500 rows whose decisions follow a random tree, but for a few."""
    sizes, cells = [], 1
    while (cells := cells * (size := rng.choice([2, 2, 2, 3, 3, 4, 6]))) <= most_cells:
        sizes.append(size)
    pools = [[*range(size - 1), rng.choice([size, size, "?"])] for size in sizes]
    rows = [list(map(rng.choice, pools)) for _ in range(rng.randint(50, 500))]
    classes, noise = range(rng.choice([2, 2, 3, 6])), rng.choice([0, 0.003, 0.01, 0.04])
    depth, asked, answers = rng.randint(2, 4), {}, {}

    def decision(row):
        path = ()
        while len(path) < depth:
            cell = row[asked.setdefault(path, rng.randrange(len(row)))]
            path += (cell in (0, 2),)
        planted = answers.setdefault(path, rng.choice(classes))
        return rng.choice(classes) if rng.random() < noise else planted

    table = exactree.Table(
        rows,
        list(map(decision, rows)),
        numeric=[f"f{at}" for at in rng.sample(range(1, len(sizes) + 1), rng.choice([0, 0, 1, 2]))],
        conflicts=rng.choice(["set", "majority", "any"]),
        weights=rng.choice([None, [1, *rng.choices([0, 1, 2, 9], k=len(rows) - 1)]]),
    )
    return drawing.priced(rng, table)


def tree(draw, trial):
    rng = trial.rng
    trial.problem = problem = draw(rng)
    has_averages = isinstance(problem, exactree.Table) or (
        (problem.samples or problem.is_uniform) and not any(f.is_number for f in problem.features)
    )
    costs = [cost for cost in COSTS if has_averages or "average" not in cost]
    minimize, caps = ",".join(rng.sample(costs, rng.choice([1, 1, 2]))), {}
    if capped := [name for name in SHAPES if rng.random() < 0.1]:
        good = exactree.solve(problem, rng.choice(capped), time_limit=SECONDS)
        caps = {name: max(0, good.cost(name) + rng.choice([-1, 0, 0, 1, 2])) for name in capped}
    options = {"engine": rng.choice(["auto"] * 9 + ["greedy"]), "workers": rng.choice([1, 1, 2])}
    trial.facts |= {"minimize": minimize, "caps": caps, **options}
    options |= {f"max_{name}": cap for name, cap in caps.items()}
    _certify(trial, exactree.solve, minimize=minimize, **options)


def reduct(trial):
    rng, width, count = trial.rng, trial.rng.randint(8, 24), trial.rng.randint(50, 500)
    values = rng.choice(["01", "0001", "012", "0123"])
    rows = [rng.choices(values, k=width) for _ in range(count)]
    table = exactree.Table(rows, rng.choices(rng.choice(["ab", "aaaaab", "abc"]), k=count))
    trial.problem = drawing.priced(rng, table) if rng.random() < 0.5 else table
    forced = rng.sample(table.names, rng.choice([0, 0, 2, 6]))
    trial.facts |= {"include": forced[:1], "exclude": forced[1:]}
    trial.facts["preserve"] = rng.choice(
        ["discernibility", "positive-region", "generalized-decision"]
    )
    _certify(trial, exactree.reduct, **trial.facts)


def _certify(trial, find, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "bound.proof") if trial.rng.random() < 0.2 else None
        result = find(trial.problem, certify=path or True, time_limit=4 * SECONDS, **options)
        is_stopped = result.stopped != "finished" or "stopped" in (result.uncertified or "")
        trial.is_proved = not is_stopped
        assert result.certified or is_stopped, result.uncertified
        if path and result.certified:
            verdict = exactree.verify(trial.problem, path)
            assert verdict.valid, verdict.reason
            assert (verdict.value, verdict.lower_bound) == (result.value, result.lower_bound)
            assert verdict.status == result.status or is_stopped
