import csv
import os
import re
import shutil
import subprocess

import pytest

from exactree.experiments.batch.claims import Findings
from exactree.experiments.report.page import write_report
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
        ["all", "depth", "algorithm U", "3", "33.3", "1.25", "1.5", MARKUP]
    ]
    assert rows(folder, "slack") == [
        ["all", "h^d <= (h^a)^2", "3", "66.7", "0.0", "0.667", "0.833", "1.0"]
    ]
    assert rows(folder, "depths") == [["rules", "2", "2", "1"], ["rules", "2", "4", "2"]]
    assert rows(folder, "engines")[2] == ["depth", "sat", "2", "1", "0", "0.5", "0.5"]


def test_users_text_stays_text(folder):
    assert rows(folder, "jobs")[0][0] == "'=1+1.csv"
    assert r"$>$\&\_\%.rules \\" in (folder / "greedy.tex").read_text()
    assert "<img" not in (folder / "report.html").read_text()


def test_latex_sets_a_guarantee_as_a_formula(folder):
    assert r"all & $h^d \le (h^a)^2$ & 3 & 66.7 &" in (folder / "slack.tex").read_text()


def test_the_page_needs_nothing_else(folder):
    page = (folder / "report.html").read_text()
    assert "://" not in page
    assert "<script" not in page
    assert page.count("<svg") == 4


def test_a_report_of_nothing(tmp_path):
    write_report([], Findings(), tmp_path)
    assert (tmp_path / "report.html").read_text().count("nothing to show") == 5


def test_a_browser_draws_the_page(folder, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    (page := tmp_path / "probed.html").write_text((folder / "report.html").read_text() + PROBE)
    flags = ["--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path}/profile"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, "--dump-dom", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert re.search("<title>(.*?)</title>", shown.stdout)[1] == "[4,0,0,true]"
