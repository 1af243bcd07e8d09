import json
import os
import shutil
import subprocess
from datetime import date, datetime
from math import inf, nan

import pytest

from exactree.io.trees import languages
from exactree_models.values import answer_to_json
from tests.io.trees.cases import BIG, FOREST, READINGS, cases, one_question, rows_for
from tests.io.trees.samples import answer_of, parity, staircase

# Tried on every feature of READINGS.
SPELLINGS = [
    *("2e0", "+2", "2.", "02", ".25e1", "-0", "0.0", "1E-6", "2.0000000000000000000001", "1_0"),
    *("0x2", "tRuE", "n/a", "#DIV/0!", "-inf", "1e999", "2024-03-01 00:00", "2024-02-30", "."),
    *("2024-03-01T00:00:00.000", "2024-03-01T00:00Z", f"{BIG}.0", "1.152921504606846977e18"),
    *(nan, inf, float(BIG), True),
]

RUNNER = """
for (const [file, rows] of CASES) {
  const { predict } = await import(file);
  const outcome = (row) => {
    try {
      return predict(row);
    } catch (error) {
      if (error instanceof RangeError) return "no branch";
      throw error;
    }
  };
  const forms = (cells) => [Object.fromEntries(cells), new Map(cells), cells.map((c) => c[1])];
  const exact = (_, value) => (typeof value === "bigint" ? `<${value}>` : value);
  const json = JSON.stringify(rows.map((cells) => forms(cells).map(outcome)), exact);
  console.log(json.replace(/"<(\\d+)>"/g, "$1"));
}
"""


def script(cell):
    if isinstance(cell, datetime):
        return f"new Date({cell.year}, {cell.month - 1}, {cell.day}, {cell.hour})"
    if isinstance(cell, date):
        return f'new Date("{cell}")'
    return json.dumps(cell) + "n" * (isinstance(cell, int) and abs(cell) >= 2**53)


def assert_answers_as_predict(folder, named):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    (folder / "package.json").write_text('{"type": "module"}')
    listed = []
    for at, (tree, rows) in enumerate(named.values()):
        tree.save(folder / f"{at}.js")
        cells = [",".join(f"[{script(k)}, {script(v)}]" for k, v in row.items()) for row in rows]
        listed.append(f'["./{at}.js", [[{"], [".join(cells)}]]]')
    (folder / "run.js").write_text(f"const CASES = [{', '.join(listed)}];{RUNNER}")
    zone = os.environ | {"TZ": "Asia/Kolkata"}
    printed = subprocess.check_output(["node", "run.js"], cwd=folder, env=zone, timeout=300)
    for (name, (tree, rows)), line in zip(named.items(), printed.splitlines(), strict=True):
        for row, found in zip(rows, json.loads(line), strict=True):
            assert repr(found) == repr([answer_to_json(answer_of(tree, row))] * 3), (name, row)


def test_javascript_answers_as_predict_does(tmp_path):
    assert_answers_as_predict(tmp_path, cases() | {"forest": (FOREST, rows_for(FOREST))})


def test_javascript_reads_every_spelling_as_predict_does(tmp_path):
    rows = [{"x": cell} for cell in SPELLINGS]
    named = {name: (one_question(feature), rows) for name, (feature, _) in READINGS.items()}
    assert_answers_as_predict(tmp_path, named)


def test_javascript_walks_a_tree_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(languages, "MOST_UNFOLDED_NODES", 0)
    named = {name: case for name, case in cases().items() if name.startswith("random")}
    named["deep"] = staircase(2000), [{"x": 1998.5}]
    named["shared"] = parity(101), [{f"b{bit}": 1 for bit in range(101)}]
    assert_answers_as_predict(tmp_path, named)
