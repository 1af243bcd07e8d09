"""The optima of the reference tables, where that folder lies beside the checkout."""

import csv

import exactree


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
