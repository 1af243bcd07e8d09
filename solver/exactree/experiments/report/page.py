"""report.html, which needs no other file or script, its tables as CSV and LaTeX, and its charts."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, partial
from pathlib import Path

from exactree.api.results import Status
from exactree.experiments.batch.claims import Findings
from exactree.experiments.batch.jobs import HEURISTICS, Record, problem_key
from exactree.experiments.batch.journal import REPORT
from exactree.experiments.batch.suites import PlannedJob
from exactree.experiments.report import tables
from exactree.experiments.report.latex import latex
from exactree.experiments.report.worst import saved_copy
from exactree.io.files import write_atomically
from exactree.io.tables.delimited import save_rows
from exactree.runtime.extras import needs

with needs("bench"):
    import jinja2

    from exactree.experiments.report import charts

MOST_SHOWN_ROWS = 500


def write_report(
    records: Sequence[Record],
    findings: Findings,
    folder: Path,
    planned: Collection[PlannedJob] = (),
) -> None:
    """The instances that it names as the worst are saved, if they are among the `planned`."""
    save = cache(partial(saved_copy, planned=planned, folder=folder))
    ratios, slacks = tables.ratios(findings), tables.slacks(records)
    pairs = tables.depth_pairs(findings)
    sections = {
        "greedy": (tables.greedy_table(ratios, save), charts.greedy_chart(ratios)),
        "instances": (tables.instances_table(findings), None),
        "slack": (tables.slack_table(slacks), charts.slack_chart(slacks)),
        "depths": (tables.depths_table(pairs), charts.depths_chart(pairs)),
        "engines": (tables.engines_table(records), charts.engines_chart(records)),
        "jobs": (tables.jobs_table(records), None),
    }
    for name, (table, chart) in sections.items():
        save_rows(folder / f"{name}.csv", [table.header, *table.rows])
        write_atomically(folder / f"{name}.tex", latex(table))
        if chart and chart.axes:
            write_atomically(folder / f"{name}.pdf", charts.pdf(chart))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"cell": tables.cell_text, "html": tables.html, "svg": charts.svg}
    versions = {pair for record in records for pair in record.get("versions", {}).items()}
    page = templates.get_template("page.html.jinja").render(
        sections=sections,
        most_rows=MOST_SHOWN_ROWS,
        faults=findings.faults,
        instances=len({problem_key(record)[:2] for record in records}),
        jobs=len(records),
        statuses=Counter(map(_outcome, records)),
        failed=sum(record["error"] is not None for record in records),
        versions=sorted(versions),
    )
    write_atomically(folder / REPORT, page)


def _outcome(record: Record) -> str:
    """A heuristic never sets out to prove, so its `feasible` is not counted as an open job."""
    is_done = record["measure"] == HEURISTICS and record["status"] == Status.FEASIBLE
    return "of heuristics" if is_done else str(record["status"])
