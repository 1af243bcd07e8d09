"""The report's figures, as samples for its charts and as tables for HTML and CSV."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean, median, stdev
from typing import NamedTuple, TypeAlias, TypeVar

from tabulate import tabulate

from exactree.api.results import Status
from exactree.experiments.batch.claims import Findings, Optimum
from exactree.experiments.batch.jobs import HEURISTICS, Record, measure_with_options
from exactree.runtime.deadline import Stop
from exactree_models.values import Exact, printable

T = TypeVar("T")
K = TypeVar("K")

_JOB_COLUMNS = (
    *("instance", "group", "measure", "engine", "task", "status", "stopped", "value"),
    *("lower_bound", "ndt_depth", "ddt_depth", "greedy_depth", "seconds", "memory_mb", "error"),
    "heuristic",
)
_PRINTED_JOB_COLUMNS = (
    "instance",
    "measure",
    "engine",
    "status",
    "value",
    "lower_bound",
    "seconds",
)

#: How many instances have each group, kind, h^a and h^d.
DepthPairs: TypeAlias = Counter[tuple[str, str, int, int]]


class ReportTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    #: The columns for a printed page, if it has no room for all.
    printed: Sequence[str] = ()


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


def _greedy_costs(findings: Findings) -> Iterator[tuple[Optimum, str, Exact]]:
    """Each optimum, with each heuristic that has a tree for it, and that tree's cost."""
    for optima in findings.optima.values():
        for optimum in optima.values():
            costs = {c.by: c.upper for c in optimum.claims if c.is_greedy and c.upper is not None}
            yield from ((optimum, by, cost) for by, cost in costs.items())


def ratios(findings: Findings) -> list[Ratio]:
    return [
        Ratio(each.about["group"], each.measure, by, float(cost / best), each.about["instance"])
        for each, by, cost in _greedy_costs(findings)
        if (best := each.proved)
    ]


def slacks(records: Iterable[Record]) -> list[Slack]:
    """The guarantees with both sides proved, but for the 0 ≤ 0 of a constant answer."""
    return [
        Slack(record["group"], check["name"], check["left"], check["right"])
        for record in records
        for check in record.get("checks", ())
        if check.get("left") is not None and check.get("right")
    ]


def depth_pairs(findings: Findings) -> DepthPairs:
    pairs: DepthPairs = Counter()
    for optima in findings.optima.values():
        if optima.keys() >= {"ndt:depth", "depth"}:
            ndt, ddt = optima["ndt:depth"].proved, optima["depth"].proved
            if ndt is not None and ddt is not None:
                kind = optima["depth"].about.get("kind") or optima["ndt:depth"].about.get("kind")
                group = optima["depth"].about["group"]
                pairs[group, "table" if kind == "table" else "rules", int(ndt), int(ddt)] += 1
    return pairs


def engine_runs(records: Iterable[Record]) -> dict[tuple[str, str, str], list[Record]]:
    """The records of the jobs that can prove something, by group, measure and engine."""

    def key(run: Record) -> tuple[str, str, str]:
        method = run.get("heuristic") or run["engine"] or "auto"
        return run["group"], measure_with_options(run), method

    return grouped((key(run), run) for run in records if run["measure"] != HEURISTICS)


def proof_seconds(runs: Iterable[Record]) -> list[float]:
    return sorted(run["seconds"] for run in runs if run["status"] == Status.OPTIMAL)


def greedy_table(samples: Iterable[Ratio], save: Callable[[str], str | None]) -> ReportTable:
    """`save` keeps a copy of an instance, and says where."""
    rows = []
    for key, found in grouped((sample[:3], sample) for sample in samples).items():
        worst = max(found, key=lambda sample: (sample.ratio, sample.instance))
        optimal = _percent([sample.ratio == 1 for sample in found])
        spread = _mean_and_deviation([sample.ratio for sample in found])
        witness = (worst.instance, save(worst.instance)) if worst.ratio > 1 else (None, None)
        rows.append((*key, len(found), optimal, *spread, round(worst.ratio, 3), *witness))
    first = ("group", "measure", "heuristic", "instances", "optimal %", "mean ratio")
    header = (*first, "sd ratio", "worst ratio", "worst instance", "saved as")
    return ReportTable(header, rows, header[:-2])


def instances_table(findings: Findings) -> ReportTable:
    """Each heuristic's cost on each instance, beside the optimum if that is proved."""
    rows = []
    for optimum, by, cost in _greedy_costs(findings):
        key, best = (optimum.about["group"], optimum.about["instance"]), optimum.proved
        ratio = round(float(cost / best), 3) if best else None
        rows.append((*key, optimum.measure, by, _number(cost), _number(best), ratio))
    header = ("group", "instance", "measure", "heuristic", "value", "optimum", "ratio")
    return ReportTable(header, sorted(rows, key=lambda row: row[:4]), header[1:])


def slack_table(samples: Iterable[Slack]) -> ReportTable:
    rows = []
    for key, found in grouped((sample[:2], sample) for sample in samples).items():
        gaps, used = [s.right - s.left for s in found], [s.used for s in found]
        tight = _percent([gap == 0 for gap in gaps])
        least, most = round(float(min(gaps)), 3), round(max(used), 3)
        spreads = (*_mean_and_deviation(gaps), *_mean_and_deviation(used))
        rows.append((*key, len(found), tight, least, *spreads, most))
    first = ("group", "guarantee", "instances", "tight %")
    header = (*first, "least slack", "mean slack", "sd slack", "mean used", "sd used", "most used")
    return ReportTable(header, rows, (*first, "mean slack", "sd slack", "most used"))


def depths_table(pairs: DepthPairs) -> ReportTable:
    rows = [(*key, count) for key, count in sorted(pairs.items())]
    return ReportTable(("group", "kind", "h^a", "h^d", "instances"), rows)


def engines_table(records: Iterable[Record]) -> ReportTable:
    rows = []
    for key, runs in engine_runs(records).items():
        seconds = proof_seconds(runs)
        times = [round(f(seconds), 4) if seconds else None for f in (median, max)]
        failed = sum(run["error"] is not None for run in runs)
        rows.append((*key, len(runs), len(seconds), failed, *times))
    names = ("jobs", "proved", "failed", "median seconds", "most seconds")
    return ReportTable(("group", "measure", "engine", *names), rows)


def jobs_table(records: Iterable[Record]) -> ReportTable:
    """Every job, with those that failed first and then those that were stopped."""

    def order(record: Record) -> tuple[object, ...]:
        names = (record[key] or "" for key in ("instance", "measure", "engine"))
        return not record["error"], record["stopped"] == Stop.FINISHED, *names

    named = (record | {"measure": measure_with_options(record)} for record in records)
    rows = [[record.get(key) for key in _JOB_COLUMNS] for record in sorted(named, key=order)]
    return ReportTable(_JOB_COLUMNS, rows, _PRINTED_JOB_COLUMNS)


def _percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / len(flags), 1)


def _mean_and_deviation(values: Sequence[float]) -> tuple[float, float | None]:
    """The sample's standard deviation, which one value does not have."""
    return round(fmean(values), 3), round(stdev(values), 3) if len(values) > 1 else None


def _number(value: Exact | None) -> float | None:
    if value is None:
        return None
    return int(value) if value.denominator == 1 else round(float(value), 4)


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}".rstrip("0").removesuffix(".")
    return "" if cell is None else printable(str(cell))


def is_text(table: ReportTable, column: int) -> bool:
    return any(isinstance(row[column], str) for row in table.rows)


def cell_texts(table: ReportTable, column: int) -> list[str]:
    """A column's numbers all get the same decimals, so that they line up to the right."""
    cells = [row[column] for row in table.rows]
    if is_text(table, column):
        return list(map(cell_text, cells))
    decimals = max((len(cell_text(cell).partition(".")[2]) for cell in cells), default=0)
    return ["" if cell is None else f"{cell:.{decimals}f}" for cell in cells]


def html(table: ReportTable, most_rows: int) -> str:
    """A `table` element with the first rows. tabulate escapes their text."""
    shown, columns = table._replace(rows=table.rows[:most_rows]), range(len(table.header))
    cells = zip(*(cell_texts(shown, column) for column in columns), strict=True)
    sides = ["left" if is_text(shown, column) else "right" for column in columns]
    return tabulate(cells, table.header, "html", disable_numparse=True, colalign=sides)
