"""Draws docs/images/classes.svg: how the three depths grow in the four classes of systems.

python benchmarks/classes.py
"""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

import exactree
from harness import print_header, print_row

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "classes.svg"
# For each family: its largest n, and its attributes.
CLASSES = {
    "u1": (12, "all functions"),
    "u2": (30, "p_i and l_(2^i)"),
    "u3": (16, "p_i"),
    "u4": (40, "l_i"),
}
DEPTHS = {
    "attributes": {"label": "h(1), attributes", "marker": "s", "markersize": 6, "mfc": "none"},
    "hypotheses": {"label": "h(2), hypotheses", "marker": "o", "markersize": 4, "mfc": "none"},
    "both": {"label": "h(3), both", "marker": ".", "markersize": 3},
}


def least_depth(family, n, queries):
    result = exactree.solve(exactree.generate(family, n=n), queries=queries)
    if result.status != "optimal":
        raise SystemExit(f"{family} with n = {n} and {queries} was not proved")
    return result.value


def main():
    figure = Figure(figsize=(9, 6.4), layout="constrained")
    print_header("system", "largest n", "h(1)", "h(2)", "h(3)")
    charts = figure.subplots(2, 2).flat
    for chart, (family, (most, attributes)) in zip(charts, CLASSES.items(), strict=True):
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
        print_row(system, most, *last)
    figure.axes[0].legend(frameon=False)
    with rc_context({"svg.hashsalt": "exactree", "svg.fonttype": "none"}):
        figure.savefig(PICTURE, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
