"""Writes docs/classes.md and its plot: how the three depths grow in the four classes.

python benchmarks/classes.py
"""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

import exactree

DOCS = Path(__file__).resolve().parent.parent / "docs"
# For each family: its largest n, its attributes, and the growth of the three depths in its class.
CLASSES = {
    "u1": (12, "all functions", ("n", "n", "n")),
    "u2": (30, "p_i and l_(2^i)", ("n", "Θ(log n)", "Ω(log n / log log n), O(log n)")),
    "u3": (16, "p_i", ("n", "O(1)", "O(1)")),
    "u4": (40, "l_i", ("Θ(log n)", "Θ(log n)", "Ω(log n / log log n), O(log n)")),
}
DEPTHS = {
    "attributes": {"label": "h(1), attributes", "marker": "s", "markersize": 6, "mfc": "none"},
    "hypotheses": {"label": "h(2), hypotheses", "marker": "o", "markersize": 4, "mfc": "none"},
    "both": {"label": "h(3), both", "marker": ".", "markersize": 3},
}
PAGE = """\
# The four classes of information systems

An infinite binary information system falls into one of four classes, by how the least depths of
its problems of n attributes grow in the worst case. Each class has an example over the natural
numbers, made of p_i(j) = [j = i] and l_i(j) = [j > i].

| class | system | attributes | h^(1) | h^(2) | h^(3) |
|---|---|---|---|---|---|
{growth}

![The three depths against n, in each of the four classes](classes.svg)

Each point is the proved optimum of `exactree generate u1 --n N` to `u4` ([families](families.md))
under `--queries attributes`, `hypotheses` and `both` ([hypotheses](hypotheses.md)). That is one
problem for each n, so it bounds the worst case from below. In U2 half of the attributes are p_i,
which force h^(1) to grow linearly, and half are l_(2^i), which force the logarithm on h^(2).

| system | largest n | h^(1) | h^(2) | h^(3) |
|---|---|---|---|---|
{largest}

`python benchmarks/classes.py` writes this page and its plot.
"""


def least_depth(family, n, queries):
    result = exactree.solve(exactree.generate(family, n=n), queries=queries)
    if result.status != "optimal":
        raise SystemExit(f"{family} with n = {n} and {queries} was not proved")
    return result.value


def table(rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def main():
    figure = Figure(figsize=(9, 6.4), layout="constrained")
    growth, largest = [], []
    charts = figure.subplots(2, 2).flat
    for chart, (family, (most, attributes, orders)) in zip(charts, CLASSES.items(), strict=True):
        sizes, last = range(1, most + 1), []
        for queries, style in DEPTHS.items():
            depths = [least_depth(family, n, queries) for n in sizes]
            chart.plot(sizes, depths, linewidth=0.8, **style)
            last.append(depths[-1])
        system, name = family.upper(), f"V{family[1]}"
        chart.set(title=f"{name}: {system}, {attributes}", xlabel="n", ylabel="depth", ylim=0)
        for axis in (chart.xaxis, chart.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
        chart.spines[["top", "right"]].set_visible(False)
        growth.append([name, system, attributes, *orders])
        largest.append([system, most, *last])
    figure.axes[0].legend(frameon=False)
    with rc_context({"svg.hashsalt": "exactree", "svg.fonttype": "none"}):
        figure.savefig(DOCS / "classes.svg", metadata={"Date": None, "Creator": None})
    (DOCS / "classes.md").write_text(
        PAGE.format(growth=table(growth), largest=table(largest)), encoding="utf-8"
    )


if __name__ == "__main__":
    main()
