"""A front as a picture."""

from collections.abc import Sequence
from pathlib import Path

from exactree.fronts.staircase import Staircase
from exactree.io.files import Location, replacing, require_writable
from exactree.runtime.extras import needs
from exactree_models.errors import InputError

SUFFIXES = (".svg", ".png", ".pdf")
MOST_NUMBERED_POINTS = 30
INK = "#1f5fa8"


def require_plot_path(path: Location, source: Location | None = None) -> None:
    """Refuses what would make the plot fail. Call it before long work."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"a plot's file must end in {', '.join(SUFFIXES)}", str(path))
    require_writable(path, source)
    with needs("pictures"):
        import matplotlib  # noqa: F401


def plot_front(front: Staircase, axes: Sequence[str], title: str, path: Location) -> None:
    require_plot_path(path)
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    chart = figure.subplots()
    xs, ys = ([float(corner[axis]) for corner in front.corners] for axis in (0, 1))
    chart.step(xs, ys, where="post", color=INK, alpha=0.4)
    chart.plot(xs, ys, "o", color=INK, markersize=5)
    if len(xs) <= MOST_NUMBERED_POINTS:
        for number, place in enumerate(zip(xs, ys, strict=True), 1):
            chart.annotate(str(number), place, (2, 4), textcoords="offset points", fontsize=7)
    for axis, cost, values in zip((chart.xaxis, chart.yaxis), axes, (xs, ys), strict=True):
        axis.set_label_text(cost.replace("-", " "))
        if all(value.is_integer() for value in values):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    chart.ticklabel_format(useOffset=False)
    chart.set_title(title, loc="left", fontsize=11)
    chart.spines[["top", "right"]].set_visible(False)
    chart.grid(alpha=0.25)
    with replacing(path) as draft:
        figure.savefig(draft, format=Path(path).suffix[1:].lower(), dpi=150)
