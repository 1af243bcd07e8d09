import csv
import re
import shutil
import subprocess

import pytest

import exactree
from exactree.experiments.batch.claims import Findings
from exactree.experiments.batch.suites import plan
from exactree.experiments.report.page import write_report
from exactree.experiments.report.worst import saved_copy
from tests.browser import chromium_command
from tests.experiments.samples import bounded, job, solved

MARKUP = '<img src=x onerror="document.title=1">&_%.rules'
RECORDS = [
    bounded("a.rules", 2, 2, 2),
    bounded("b.rules", 2, 4, 5),
    bounded(MARKUP, 2, 4, 6),
    solved("sat", 2, 2, instance="a.rules"),
    solved("sat", 3, 5, instance="b.rules"),
    job("=1+1.csv").record(stopped="bad-input", error="line 2: too few cells"),
]
# Runs in the browser, and leaves what it saw in the page's title.
PROBE = """<script>onload = () => document.title = JSON.stringify([
    [...document.querySelectorAll("figure svg")].filter(s => s.getBBox().width > 100).length,
    performance.getEntriesByType("resource").length,
    document.images.length,
    document.documentElement.scrollWidth <= innerWidth,
])</script>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_report(RECORDS, Findings(RECORDS), path := tmp_path_factory.mktemp("report"))
    return path


def rows(folder, name):
    return list(csv.reader((folder / f"{name}.csv").read_text().splitlines()))[1:]


def test_the_tables_hold_the_right_figures(folder):
    assert rows(folder, "greedy") == [
        ["all", "depth", "algorithm U", "3", "33.3", "1.25", "0.25", "1.5", MARKUP, ""]
    ]
    assert rows(folder, "slack") == [
        ["all", "h^d <= (h^a)^2", "3", "66.7", "0.0", "0.667", "1.155", "0.833", "0.289", "1.0"]
    ]
    assert rows(folder, "depths") == [
        ["all", "rules", "2", "2", "1"],
        ["all", "rules", "2", "4", "2"],
    ]
    assert rows(folder, "engines")[2] == ["all", "depth", "sat", "2", "1", "0", "0.5", "0.5"]


def test_users_text_stays_text(folder):
    assert rows(folder, "jobs")[0][0] == "'=1+1.csv"
    unbroken = (folder / "instances.tex").read_text().replace(r"\newline ", "")
    assert r"$>$\&\_\%.rules" in unbroken
    assert "<img" not in (folder / "report.html").read_text()


def test_latex_sets_a_guarantee_as_a_formula(folder):
    assert r"$h^d \le (h^a)^2$ & 3 & 66.7 & 0.667 & 1.155 &" in (folder / "slack.tex").read_text()


def test_the_page_needs_nothing_else(folder):
    page = (folder / "report.html").read_text()
    assert "://" not in page
    assert "<script" not in page
    assert page.count("<svg") == 4


def test_each_instance_has_a_row_with_aligned_decimals(folder):
    assert rows(folder, "instances")[2] == [
        "all",
        "b.rules",
        "depth",
        "algorithm U",
        "5",
        "4",
        "1.25",
    ]
    ratios = re.findall(r"& ([\d.]+) \\\\", (folder / "instances.tex").read_text())
    assert ratios == ["1.50", "1.00", "1.25"]


def test_charts_embed_real_fonts(folder):
    for name in ("greedy", "slack", "depths", "engines"):
        content = (folder / f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content


def test_groups_have_their_own_panels(tmp_path):
    records = [bounded(f"{group}.rules", 2, 4, 5) | {"group": group} for group in ("$x^$", "big")]
    write_report(records, Findings(records), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.count("$x^$</text>") == page.count("big</text>") == 4


def test_latex_fits_an_article(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    records = [bounded(f"some/long/folder/{MARKUP}-{n}" * 2, 2, 4, 4 + n) for n in range(40)]
    write_report(records, Findings(records), tmp_path)
    inputs = "\n\n".join(rf"\input{{{path.name}}}" for path in tmp_path.glob("*.tex"))
    paper = rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300, check=True)
    assert b"Overfull" not in log.stdout


def test_the_worst_instance_is_saved(tmp_path):
    table = exactree.Table(["a00", "b01", "b10", "c11", "c01", "b00"], "011010")
    exactree.bench([table], tmp_path, measures=["heuristics", "nodes"], workers=1)
    saved = {row[-1] for row in rows(tmp_path, "greedy")} - {""}
    assert [len(exactree.read(tmp_path / path)) for path in saved] == [len(table)]


def test_a_key_in_memory_has_no_file_to_save(tmp_path):
    key = exactree.Key([({"petal": "white"}, "daisy"), ({"petal": "pink"}, "rose")])
    assert saved_copy("flowers", plan([], {}, {"flowers": key}), tmp_path) is None


def test_a_report_of_nothing(tmp_path):
    write_report([], Findings(), tmp_path)
    assert (tmp_path / "report.html").read_text().count("nothing to show") == 6


def test_a_browser_draws_the_page(folder, tmp_path):
    (page := tmp_path / "probed.html").write_text((folder / "report.html").read_text() + PROBE)
    command = [*chromium_command(tmp_path / "profile"), "--dump-dom", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert re.search("<title>(.*?)</title>", shown.stdout)[1] == "[4,0,0,true]"
