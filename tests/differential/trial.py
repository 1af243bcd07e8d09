"""One instance: its random choices, and the comparison of a result with the optimum."""

from dataclasses import dataclass, field
from random import Random

import exactree

SHAPES = ("depth", "nodes", "leaves")
SOLVERS = ("sat", "cpsat")
SEARCHES = ("auto", "auto", "search", "search", "greedy")
# A run that this stops is not a fault, if its bounds are true. It is counted as unproved.
SECONDS = 5


@dataclass
class Trial:
    rng: Random
    #: What the trial used, to be counted and, after a fault, shown.
    facts: dict = field(default_factory=dict)
    problem: object = None
    is_proved: bool = True

    def settings(self):
        chosen = {"memory": self.rng.choice([1, 2048, 2048]), "seed": self.rng.randrange(3)}
        chosen["workers"] = self.rng.choice([1, 1, 1, 1, 2])
        self.facts |= chosen
        return chosen

    def goal(self, front, costs, cappable, pairs=0.4):
        """The costs to minimize, caps near those of a good tree, and the optimum or None."""
        order = self.rng.sample(costs, 1 + (len(costs) > 1 and self.rng.random() < pairs))
        capped = [name for name in cappable if self.rng.random() < 0.45 / len(cappable)]
        names = tuple(dict.fromkeys(order + capped))
        points = [dict(zip(names, vector, strict=True)) for vector in front(names)]
        caps = {}
        for name in capped:
            near = self.rng.choice(points)[name] + self.rng.choice([-1, 0, 0, 0, 1, 2])
            caps[name] = max(0, int(near) if name in SHAPES else near)
        within = [point for point in points if all(point[name] <= caps[name] for name in caps)]
        self.facts |= {"minimize": ",".join(order), "caps": caps}
        return order, caps, min((tuple(p[name] for name in order) for p in within), default=None)

    def solve(self, problem, goal, engine, plain=None, **options):
        order, caps, expected = goal
        self.problem, self.facts = problem, self.facts | {"engine": engine, **options}
        options |= {f"max_{name}": cap for name, cap in caps.items()} | self.settings()
        options.setdefault("time_limit", SECONDS)
        result = exactree.solve(problem, ",".join(order), engine=engine, **options)
        seen = f"{result.status} {result.bounds}, stopped {result.stopped}, expected {expected}"
        if result.status == "optimal":
            assert tuple(bounds.value for bounds in result.bounds) == expected, seen
        elif result.status == "infeasible":
            assert expected is None, seen
        else:
            assert engine == "greedy" or result.stopped != "finished", seen
            self.is_proved = engine == "greedy"
            for bounds, optimum in zip(result.bounds, expected or (), strict=False):
                assert bounds.lower_bound <= optimum, seen
        if result.value is not None:
            assert expected is not None, seen
            assert tuple(bounds.value for bounds in result.bounds) >= expected, seen
        if tree := result.tree:
            assert (tree.depth, tree.nodes, tree.leaves) == tuple(map(result.cost, SHAPES))
            assert all(result.cost(name) <= cap for name, cap in caps.items())
            if plain:
                assert_answers(tree, plain)
        return result


def assert_answers(tree, plain):
    for row, given, right in zip(plain.rows, tree.predict(plain.rows), plain.answers, strict=True):
        assert given in right, f"the tree answers {given} for {row}, not one of {right}"


def projected(points):
    """A function from names to vectors, for points that are given by name."""
    return lambda names: [tuple(point[name] for name in names) for point in points]
