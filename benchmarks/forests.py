"""Times the search on boxes: python benchmarks/forests.py DATA [--larger SECONDS]

DATA/forests holds the forests of Vidal and Schiffer as rules. With --larger, it times instead
forests of 20 trees or of depth 4, fitted to the data sets that come with scikit-learn.
"""

import argparse
from pathlib import Path

import exactree
from harness import in_child, print_header, print_row, warm_up

COSTS = ("depth", "leaves")
LIMIT = 60
# (data set, trees, depth). Each feature is first put into BINS bins.
LARGER = [(name, *shape) for name in ("iris", "diabetes") for shape in ((20, 3), (10, 4), (20, 4))]
BINS = 5


def saved(path):
    return exactree.read(path).with_task("majority")


def fitted(name, trees, depth):
    from sklearn import datasets
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.preprocessing import KBinsDiscretizer

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X = KBinsDiscretizer(BINS, encode="ordinal", strategy="uniform").fit_transform(X)
    model = RandomForestClassifier(trees, max_depth=depth, max_features=0.5, random_state=0)
    model.fit(X, y > y.mean() if name == "diabetes" else y)
    return exactree.from_sklearn(model)


def prepare(make, arguments, cost, limit):
    system = make(*arguments)
    warm_up(system, cost)

    def work():
        result = exactree.solve(system, cost, time_limit=limit)
        proved = result.status == "optimal"
        return result.value if proved else f"{result.lower_bound} to {result.value}"

    return work


def measure(label, make, arguments, limit):
    cuts = sum(len(feature.cuts) for feature in make(*arguments).features)
    cells = []
    for cost in COSTS:
        seconds, value = in_child(prepare, make, arguments, cost, limit, limit=limit + 5)
        cells += [value, seconds]
    print_row(label, cuts, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--larger", type=float, metavar="SECONDS", help="the time limit for each")
    options = parser.parse_args()
    print_header("forest", "thresholds", "depth", "seconds", "leaves", "seconds")
    if options.larger:
        for shape in LARGER:
            measure("{}, {} trees of depth {}".format(*shape), fitted, shape, options.larger)
    else:
        for path in sorted((options.data / "forests").glob("*.rules")):
            measure(path.stem, saved, (path,), LIMIT)


if __name__ == "__main__":
    main()
