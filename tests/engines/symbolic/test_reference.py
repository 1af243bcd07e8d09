"""The optima of the reference rule systems, where that folder lies beside the checkout."""

import csv
import json

from click.testing import CliRunner

from exactree.cli.main import cli


def test_every_rule_system_optimum(reference_data):
    with open(reference_data / "expected.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("rules/")]
    assert len(rows) >= 20
    for row in rows:
        command, *options = row["command"].split()
        arguments = [command, str(reference_data / row["file"]), *options, "--json"]
        result = json.loads(CliRunner().invoke(cli, arguments).stdout)
        assert (result["status"], result[row["key"]]) == ("optimal", int(row["expected"])), row
