"""Random identification keys: python benchmarks/keys.py [--size 40x40] [--values 2-4] [COST…]

Each feature has a number of values drawn from --values. A share --several of the cells allow two or
more of them. A share --ranges of the features are numbers, whose cells are ranges from 1 to 10 long
that start between 0 and 20, to one decimal. Priors are from 1 to 20 and prices from 1 to 10.
"""

import argparse
import time
from random import Random

import exactree
from harness import print_header, print_row


def random_key(candidates, features, values, several, seed, ranges=0):
    rng = Random(seed)
    sizes = {
        f"f{at}": 0 if ranges and rng.random() < ranges else rng.randint(*values)
        for at in range(features)
    }

    def cell(size):
        if not size:
            low = round(rng.uniform(0, 20), 1)
            high = round(low + rng.uniform(1, 10), 1)
            return exactree.Between(exactree.Compare(">=", low), exactree.Compare("<=", high))
        return rng.sample(range(size), rng.randint(2, size) if rng.random() < several else 1)

    rows = [({name: cell(size) for name, size in sizes.items()}, at) for at in range(candidates)]
    key = exactree.Key(rows, weights=[rng.randint(1, 20) for _ in rows])
    return key.priced({name: rng.randint(1, 10) for name in sizes})


def pair(separator):
    return lambda text: tuple(map(int, text.split(separator)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("costs", nargs="*", default=["depth", "average-cost"])
    parser.add_argument("--size", type=pair("x"), default=(40, 40))
    parser.add_argument("--values", type=pair("-"), default=(2, 4))
    parser.add_argument("--several", type=float, default=1 / 3)
    parser.add_argument("--ranges", type=float, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--time-limit", type=float, default=30)
    given = parser.parse_args()
    exactree.solve(random_key(3, 3, (2, 2), 0, 0))  # Loads the kernels.
    print_header("seed", "cost", "status", "value", "lower bound", "nodes", "CPU seconds")
    for seed in range(given.seeds):
        key = random_key(*given.size, given.values, given.several, seed, given.ranges)
        for cost in given.costs:
            started = time.process_time()
            result = exactree.solve(key, cost, time_limit=given.time_limit)
            seconds = f"{time.process_time() - started:.2f}"
            bounds = (f"{float(each or 0):.5g}" for each in (result.value, result.lower_bound))
            print_row(seed, cost, result.status, *bounds, result.nodes, seconds)


if __name__ == "__main__":
    main()
