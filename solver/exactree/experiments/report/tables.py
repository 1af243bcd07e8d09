"""The report's figures, as samples for its charts and as tables for HTML, CSV and LaTeX."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from tabulate import tabulate

from exactree.api.results import Status
from exactree.experiments.batch.claims import Findings
from exactree.experiments.batch.jobs import HEURISTICS, Record, measure_with_options
from exactree.runtime.deadline import Stop
from exactree_models.values import printable

T = TypeVar("T")
K = TypeVar("K")

_JOB_COLUMNS = (
    *("instance", "group", "measure", "engine", "task", "status", "stopped", "value"),
    *("lower_bound", "ndt_depth", "ddt_depth", "greedy_depth", "seconds", "memory_mb", "error"),
    "heuristic",
)
_LATEX = str.maketrans(
    {
        **{char: f"\\{char}" for char in "#$%&_{}"},
        # After the \\ that ends a row, these two would be read as its options.
        **{char: f"{{{char}}}" for char in "[*"},
        **{char: f"${char}$" for char in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
    }
)
_MATH = {
    "<=": r"\\le",
    r"\^\((\d)\)": r"^{(\1)}",
    "log2": r"\\log_2",
    r"\b(ln|gamma)\b": r"\\\1",
    r"\b(greedy|halving)\b": r"\\mathrm{\1}",
}


class ReportTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Ratio(NamedTuple):
    """A greedy tree's cost over the proved optimum."""

    group: str
    measure: str
    heuristic: str
    ratio: float
    instance: str


class Slack(NamedTuple):
    """The two sides of a guarantee `left ≤ right` on one instance."""

    group: str
    guarantee: str
    left: float
    right: float

    @property
    def used(self) -> float:
        return self.left / self.right


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return dict(sorted(groups.items(), key=lambda group: str(group[0])))


def ratios(findings: Findings) -> list[Ratio]:
    found = []
    for optimum in (each for optima in findings.optima.values() for each in optima.values()):
        if best := optimum.proved:
            costs = {c.by: c.upper for c in optimum.claims if c.is_greedy and c.upper is not None}
            group, instance = optimum.about["group"], optimum.about["instance"]
            found += [
                Ratio(group, optimum.measure, by, float(cost / best), instance)
                for by, cost in costs.items()
            ]
    return found


def slacks(records: Iterable[Record]) -> list[Slack]:
    """The guarantees with both sides proved, but for the 0 ≤ 0 of a constant answer."""
    return [
        Slack(record["group"], check["name"], check["left"], check["right"])
        for record in records
        for check in record.get("checks", ())
        if check.get("left") is not None and check.get("right")
    ]


def depth_pairs(findings: Findings) -> Counter[tuple[str, int, int]]:
    """How many instances of each kind have each h^a and h^d."""
    pairs: Counter[tuple[str, int, int]] = Counter()
    for optima in findings.optima.values():
        if optima.keys() >= {"ndt:depth", "depth"}:
            ndt, ddt = optima["ndt:depth"].proved, optima["depth"].proved
            if ndt is not None and ddt is not None:
                kind = optima["depth"].about.get("kind") or optima["ndt:depth"].about.get("kind")
                pairs["table" if kind == "table" else "rules", int(ndt), int(ddt)] += 1
    return pairs


def engine_runs(records: Iterable[Record]) -> dict[tuple[str, str], list[Record]]:
    """The records of the jobs that can prove something, by measure and engine."""
    exact = (record for record in records if record["measure"] != HEURISTICS)
    return grouped(
        ((measure_with_options(run), run.get("heuristic") or run["engine"] or "auto"), run)
        for run in exact
    )


def proof_seconds(runs: Iterable[Record]) -> list[float]:
    return sorted(run["seconds"] for run in runs if run["status"] == Status.OPTIMAL)


def greedy_table(samples: Iterable[Ratio]) -> ReportTable:
    rows = []
    for key, found in grouped((sample[:3], sample) for sample in samples).items():
        worst = max(found, key=lambda sample: (sample.ratio, sample.instance))
        optimal = _percent([sample.ratio == 1 for sample in found])
        mean = round(fmean(sample.ratio for sample in found), 3)
        witness = worst.instance if worst.ratio > 1 else None
        rows.append((*key, len(found), optimal, mean, round(worst.ratio, 3), witness))
    figures = ("instances", "optimal %", "mean ratio", "worst ratio", "worst instance")
    return ReportTable(("group", "measure", "heuristic", *figures), rows)


def slack_table(samples: Iterable[Slack]) -> ReportTable:
    rows = []
    for key, found in grouped((sample[:2], sample) for sample in samples).items():
        gaps, used = [s.right - s.left for s in found], [s.used for s in found]
        figures = (min(gaps), fmean(gaps), fmean(used), max(used))
        tight = _percent([gap == 0 for gap in gaps])
        rows.append((*key, len(found), tight, *(round(float(x), 3) for x in figures)))
    names = ("instances", "tight %", "least slack", "mean slack", "mean used", "most used")
    return ReportTable(("group", "guarantee", *names), rows)


def depths_table(pairs: Counter[tuple[str, int, int]]) -> ReportTable:
    rows = [(*key, count) for key, count in sorted(pairs.items())]
    return ReportTable(("kind", "h^a", "h^d", "instances"), rows)


def engines_table(records: Iterable[Record]) -> ReportTable:
    rows = []
    for key, runs in engine_runs(records).items():
        seconds = proof_seconds(runs)
        times = [round(f(seconds), 4) if seconds else None for f in (median, max)]
        failed = sum(run["error"] is not None for run in runs)
        rows.append((*key, len(runs), len(seconds), failed, *times))
    names = ("jobs", "proved", "failed", "median seconds", "most seconds")
    return ReportTable(("measure", "engine", *names), rows)


def jobs_table(records: Iterable[Record]) -> ReportTable:
    """Every job, with those that failed first and then those that were stopped."""

    def order(record: Record) -> tuple[object, ...]:
        names = (record[key] or "" for key in ("instance", "measure", "engine"))
        return not record["error"], record["stopped"] == Stop.FINISHED, *names

    named = (record | {"measure": measure_with_options(record)} for record in records)
    rows = [[record.get(key) for key in _JOB_COLUMNS] for record in sorted(named, key=order)]
    return ReportTable(_JOB_COLUMNS, rows)


def _percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / len(flags), 1)


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}".rstrip("0").removesuffix(".")
    return "" if cell is None else printable(str(cell))


def _alignment(table: ReportTable) -> list[str]:
    """Numbers stand to the right."""
    columns = range(len(table.header))
    has_text = (any(isinstance(row[column], str) for row in table.rows) for column in columns)
    return ["left" if is_text else "right" for is_text in has_text]


def html(table: ReportTable, most_rows: int) -> str:
    """A `table` element with the first rows. tabulate escapes their text."""
    cells = [list(map(cell_text, row)) for row in table.rows[:most_rows]]
    return tabulate(cells, table.header, "html", disable_numparse=True, colalign=_alignment(table))


def latex(table: ReportTable) -> str:
    """A `tabular` that needs no package. tabulate is too slow for the table of every job."""
    titles = [_math(title) if "^" in title else _escaped(title) for title in table.header]
    writers = [_math if title == "guarantee" else _escaped for title in table.header]
    cells = ([write(c) for write, c in zip(writers, row, strict=True)] for row in table.rows)
    header, *rows = (" & ".join(row) + r" \\" for row in (titles, *cells))
    alignment = "".join(side[0] for side in _alignment(table))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _escaped(cell: object) -> str:
    return cell_text(cell).translate(_LATEX)


def _math(formula: object) -> str:
    text = str(formula)
    for pattern, replacement in _MATH.items():
        text = re.sub(pattern, replacement, text)
    return f"${text}$"
