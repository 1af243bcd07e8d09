"""The optima of the reference tables, where that folder lies beside the checkout."""

import csv
import json

from click.testing import CliRunner

import exactree
from exactree.cli.main import cli


def test_every_table_optimum(reference_data):
    with open(reference_data / "expected.csv") as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if row["file"].startswith(("tables/", "binary/"))
            and row["command"].startswith("solve --minimize")
        ]
    assert len(rows) >= 80
    problems = {
        name: exactree.read(reference_data / name) for name in {row["file"] for row in rows}
    }
    for row in rows:
        result = exactree.solve(problems[row["file"]], row["command"].split()[2], time_limit=60)
        found = result.status, result.to_json()[row["key"]]
        assert found == ("optimal", int(row["expected"])), row


def is_quick(row):
    """Reading the larger files alone would take longer than all the other tests of errors."""
    name = row["file"].removesuffix(".gz").removesuffix(".csv")
    if name.startswith("tables/"):
        return True
    is_small = name in ("noisy/anneal", "noisy/german-credit")
    return is_small and any(f"--max-depth {depth}" in row["command"] for depth in (2, 3))


def test_the_optima_with_errors(reference_data):
    with open(reference_data / "expected-errors.csv") as file:
        rows = list(filter(is_quick, csv.DictReader(file)))
    assert len(rows) >= 28
    for row in rows:
        command, *options = row["command"].split()
        arguments = [command, str(reference_data / row["file"]), *options, "--json"]
        answer = json.loads(CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout)
        found = answer[row["key"]]
        if row["key"] == "points":
            found = " ".join(f"{point['nodes']}:{point['errors']}" for point in found)
        assert (answer["status"], str(found)) == ("optimal", row["expected"]), row
