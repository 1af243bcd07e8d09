"""The report's charts, with a panel for each group. A chart with no data has no panels."""

import io
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from exactree.experiments.batch.jobs import Record
from exactree.experiments.report.tables import (
    DepthPairs,
    Ratio,
    Slack,
    engine_runs,
    grouped,
    proof_seconds,
)
from exactree_models.values import printable

MOST_PANELS_IN_A_ROW = 3
TITLE_CHARACTERS = 34
SHORTEST_SECONDS = 1e-4
# Okabe and Ito's colours, which colour-blind readers tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")
_DASHES = ("-", "--", "-.", ":")


def greedy_chart(samples: Sequence[Ratio]) -> Figure:
    by_measure = grouped(((sample.group, sample.measure), sample) for sample in samples)
    figure, panels = _panels(len(by_measure))
    styles = _line_styles(sample.heuristic for sample in samples)
    for panel, (key, found) in zip(panels, by_measure.items(), strict=True):
        end = 1.03 * max(sample.ratio for sample in found)
        for heuristic, ratios in grouped((s.heuristic, s.ratio) for s in found).items():
            xs = np.array(sorted({1.0, *ratios, end}))
            within = 100 * np.searchsorted(sorted(ratios), xs, side="right") / len(ratios)
            panel.step(xs, within, where="post", **styles[heuristic])
        panel.set(title=_title(*key), xlabel="greedy / optimal", ylabel="% of instances within")
        panel.set_ylim(0, 103)
        panel.legend(loc="lower right", edgecolor="none")
    return figure


def slack_chart(samples: Sequence[Slack]) -> Figure:
    groups = grouped((sample.group, sample) for sample in samples)
    height = 1.2 + 0.35 * len({sample.guarantee for sample in samples})
    figure, panels = _panels(len(groups), 8, height, most_columns=1)
    for panel, (group, found) in zip(panels, groups.items(), strict=True):
        used = grouped((sample.guarantee, sample.used) for sample in found)
        panel.set_title(_title(group))
        panel.boxplot(
            list(used.values()),
            tick_labels=list(map(_literal, used)),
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
    return figure


def depths_chart(pairs: DepthPairs) -> Figure:
    kinds = grouped((key[:2], (*key[2:], count)) for key, count in pairs.items())
    figure, panels = _panels(len(kinds), 4.8, 4)
    for panel, ((group, kind), points) in zip(panels, kinds.items(), strict=True):
        ndt, ddt, counts = np.array(points).T
        xs = np.linspace(1, max(ndt.max(), 2) + 0.5, 60)
        panel.fill_between(xs, xs, xs**2, color="#EEF2F7")
        panel.plot(xs, xs**2, "--", color=_COLOURS[4], label="$h^d = (h^a)^2$")
        panel.plot(xs, xs, color=_COLOURS[2], label="$h^d = h^a$")
        areas = 14 + 300 * counts / max(counts.max(), 10)
        panel.scatter(ndt, ddt, areas, _COLOURS[0], alpha=0.65, linewidths=0, zorder=3)
        title = _title(group, "rule systems" if kind == "rules" else "tables")
        panel.set(
            title=title, xlabel="$h^a$", ylabel="$h^d$", ylim=(-0.3, 1.15 * max(ddt.max(), 4) + 1)
        )
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.yaxis.set_major_locator(MaxNLocator(integer=True))
        panel.legend(frameon=False, loc="lower right")
    return figure


def engines_chart(records: Sequence[Record]) -> Figure:
    times = {key: proof_seconds(runs) for key, runs in engine_runs(records).items()}
    by_measure = grouped((key[:2], (key[2], found)) for key, found in times.items() if found)
    figure, panels = _panels(len(by_measure))
    styles = _line_styles(engine for *_, engine in times)
    for panel, (key, engines) in zip(panels, by_measure.items(), strict=True):
        end = max(10 * SHORTEST_SECONDS, *(2 * seconds[-1] for _, seconds in engines))
        xs = np.geomspace(SHORTEST_SECONDS, end, 200)
        for engine, seconds in engines:
            panel.step(xs, np.searchsorted(seconds, xs, "right"), where="post", **styles[engine])
        panel.set(title=_title(*key), xlabel="seconds", ylabel="instances proved", xscale="log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
        panel.yaxis.set_major_locator(MaxNLocator(integer=True))
        panel.legend(frameon=False, loc="upper left")
    return figure


def _literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return printable(text).replace("$", r"\$")


def _title(*names: str) -> str:
    return "\n".join(textwrap.fill(_literal(name), TITLE_CHARACTERS) for name in names)


def _line_styles(names: Iterable[str]) -> dict[str, dict[str, str]]:
    return {
        name: {"label": _literal(name), "color": colour, "linestyle": dashes}
        for name, colour, dashes in zip(sorted(set(names)), cycle(_COLOURS), cycle(_DASHES))
    }


def _panels(
    count: int, width: float = 3.7, height: float = 3, most_columns: int = MOST_PANELS_IN_A_ROW
) -> tuple[Figure, list[Any]]:
    rows = max(1, -(-count // most_columns))
    columns = max(1, -(-count // rows))
    figure = Figure(figsize=(width * columns, height * rows))
    figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def pdf(figure: Figure) -> bytes:
    """With TrueType fonts embedded. Many publishers refuse the default, Type 3."""
    out = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(out, format="pdf", metadata={"CreationDate": None})
    return out.getvalue()


def svg(figure: Figure | None) -> str:
    """To stand inside HTML."""
    if not (figure and figure.axes):
        return ""
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "exactree"}):
        figure.savefig(
            out, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    drawing = out.getvalue()
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", drawing[drawing.index("<svg") :])
