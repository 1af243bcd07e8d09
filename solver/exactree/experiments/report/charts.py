"""The report's charts, as SVG to stand inside HTML. A chart with no data is empty text."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from exactree.experiments.batch.jobs import Record
from exactree.experiments.report.tables import Ratio, Slack, engine_runs, grouped, proof_seconds

MOST_PANELS_IN_A_ROW = 3
SHORTEST_SECONDS = 1e-4
# Okabe and Ito's colours, which colour-blind readers tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")
_DASHES = ("-", "--", "-.", ":")


def greedy_chart(samples: Sequence[Ratio]) -> str:
    by_measure = grouped((sample.measure, sample) for sample in samples)
    figure, panels = _panels(len(by_measure))
    styles = _line_styles(sample.heuristic for sample in samples)
    for panel, (measure, found) in zip(panels, by_measure.items(), strict=True):
        end = 1.03 * max(sample.ratio for sample in found)
        for heuristic, ratios in grouped((s.heuristic, s.ratio) for s in found).items():
            xs = np.array(sorted({1.0, *ratios, end}))
            within = 100 * np.searchsorted(sorted(ratios), xs, side="right") / len(ratios)
            panel.step(xs, within, where="post", **styles[heuristic])
        panel.set(title=measure, xlabel="greedy / optimal", ylabel="% of instances within")
        panel.set_ylim(0, 103)
        panel.legend(frameon=False, loc="lower right")
    return _svg(figure)


def slack_chart(samples: Sequence[Slack]) -> str:
    used = grouped((sample.guarantee, sample.used) for sample in samples)
    figure, panels = _panels(int(bool(used)), 8, 1 + 0.35 * len(used))
    for panel in panels:
        panel.boxplot(
            list(used.values()),
            tick_labels=list(used),
            orientation="horizontal",
            whis=(0, 100),
            widths=0.5,
            patch_artist=True,
            boxprops={"facecolor": "#CFE3F3", "edgecolor": _COLOURS[0]},
            medianprops={"color": _COLOURS[0], "linewidth": 2},
        )
        panel.axvline(1, color=_COLOURS[4], linewidth=1, zorder=0)
        panel.set(xlabel="share of the bound that is used (left side / right side)", xlim=(0, None))
        panel.invert_yaxis()
    return _svg(figure)


def depths_chart(pairs: Counter[tuple[str, int, int]]) -> str:
    kinds = grouped((kind, (ndt, ddt, count)) for (kind, ndt, ddt), count in pairs.items())
    figure, panels = _panels(len(kinds), 4.8, 4)
    for panel, (kind, points) in zip(panels, kinds.items(), strict=True):
        ndt, ddt, counts = np.array(points).T
        xs = np.linspace(1, max(ndt.max(), 2) + 0.5, 60)
        panel.fill_between(xs, xs, xs**2, color="#EEF2F7")
        panel.plot(xs, xs**2, "--", color=_COLOURS[4], label="$h^d = (h^a)^2$")
        panel.plot(xs, xs, color=_COLOURS[2], label="$h^d = h^a$")
        areas = 14 + 300 * counts / max(counts.max(), 10)
        panel.scatter(ndt, ddt, areas, _COLOURS[0], alpha=0.65, linewidths=0, zorder=3)
        title = "rule systems" if kind == "rules" else "tables"
        panel.set(
            title=title, xlabel="$h^a$", ylabel="$h^d$", ylim=(-0.3, 1.15 * max(ddt.max(), 4) + 1)
        )
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.yaxis.set_major_locator(MaxNLocator(integer=True))
        panel.legend(frameon=False, loc="lower right")
    return _svg(figure)


def engines_chart(records: Sequence[Record]) -> str:
    times = {key: proof_seconds(runs) for key, runs in engine_runs(records).items()}
    by_measure = grouped((m, (engine, found)) for (m, engine), found in times.items() if found)
    figure, panels = _panels(len(by_measure))
    styles = _line_styles(engine for _, engine in times)
    for panel, (measure, engines) in zip(panels, by_measure.items(), strict=True):
        end = max(10 * SHORTEST_SECONDS, *(2 * seconds[-1] for _, seconds in engines))
        xs = np.geomspace(SHORTEST_SECONDS, end, 200)
        for engine, seconds in engines:
            panel.step(xs, np.searchsorted(seconds, xs, "right"), where="post", **styles[engine])
        panel.set(title=measure, xlabel="seconds", ylabel="instances proved", xscale="log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
        panel.yaxis.set_major_locator(MaxNLocator(integer=True))
        panel.legend(frameon=False, loc="upper left")
    return _svg(figure)


def _line_styles(names: Iterable[str]) -> dict[str, dict[str, str]]:
    return {
        name: {"label": name, "color": colour, "linestyle": dashes}
        for name, colour, dashes in zip(sorted(set(names)), cycle(_COLOURS), cycle(_DASHES))
    }


def _panels(count: int, width: float = 3.7, height: float = 3) -> tuple[Figure, list[Any]]:
    rows = max(1, -(-count // MOST_PANELS_IN_A_ROW))
    columns = max(1, -(-count // rows))
    figure = Figure(figsize=(width * columns, height * rows))
    figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def _svg(figure: Figure) -> str:
    if not figure.axes:
        return ""
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "exactree"}):
        figure.savefig(
            out, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    drawing = out.getvalue()
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", drawing[drawing.index("<svg") :])
