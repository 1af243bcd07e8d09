"""Damaged files, and files past the limits. FUZZ_ROUNDS=20000 makes the fuzzing long."""

import gzip
import os
import random
import re

import pytest

from exactree.io.rules import safe_xml
from exactree.io.tables import grid, xlsx
from exactree_models import limits
from exactree_models.errors import InputError, LimitError
from exactree_models.expansion import expand
from tests.io.samples import read_text, refusal

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
PIECES = [
    *(mark.encode() for mark in "\"',;|\t\n\r\0 {}[]()<>=-*?%@#^\\.01é−²"),
    *(
        b"\n\n",
        b"1e999",
        b"9" * 5000,
        b"null",
        b"not(",
        b"..",
        b"\xff",
        b"Total",
        b"1,5",
        b"\\ud800",
    ),
]
SAMPLES = [
    ("loans.csv", {}),
    ("loans.csv", {"weights": "id", "numeric": "income"}),
    ("loans.tab", {}),
    ("loans.arff", {}),
    ("shipping.csv", {"read_as": "rules"}),
    ("digits.pla", {}),
    ("majority.tt", {}),
    ("jrip.txt", {}),
    ("wittgenstein.txt", {}),
    ("delivery.dmn", {}),
]


def damaged(data, choose):
    parts = re.split(rb"(\W)", data)
    for _ in range(choose.randint(1, 4)):
        at, length = choose.randrange(len(parts)), choose.choice([0, 1, 1, 2, 8, 60])
        parts[at : at + length] = [
            choose.choice([b"", choose.choice(parts), *choose.sample(PIECES, 2)])
        ]
    return b"".join(parts)


@pytest.mark.parametrize(("name", "options"), SAMPLES)
def test_a_damaged_file_is_read_or_refused(instances, tmp_path, name, options):
    data, choose = (instances / "formats" / name).read_bytes(), random.Random(name)
    refused = 0
    for _ in range(ROUNDS):
        try:
            problem = read_text(tmp_path, damaged(data, choose), name, **options)
            assert len(problem.describe()["domains"]) == len(problem.features)
            if hasattr(problem, "rules") and problem.input_count < 1000:
                expand(problem.with_task("decisions") if name.endswith("dmn") else problem)
        except InputError:
            refused += 1
    assert 0 < refused < ROUNDS


def lines(count, line):
    return "".join(line.format(number) + "\n" for number in range(count))


@pytest.mark.parametrize(
    ("module", "limit", "text", "name"),
    [
        (limits, "MAX_FILE_BYTES", "a,d\n" + "x,p\n" * 50, "a.csv"),
        (limits, "MAX_FILE_BYTES", gzip.compress(b"a,d\n" + b"x,p\n" * 50), "a.csv.gz"),
        (limits, "MAX_ROWS", "a,d\n" + "x,p\n" * 101, "a.csv"),
        (limits, "MAX_CELLS", "a,d\n" + "x,p\n" * 60, "a.csv"),
        (limits, "MAX_VALUES", "a,d\n" + lines(101, "v{},p") * 2, "a.csv"),
        (grid, "MAX_DISTINCT_CELLS", "id,d\n" + lines(101, "{},p"), "a.csv"),
        (limits, "MAX_FEATURES", lines(102, "c{}").replace("\n", ",") + "\n" + "x," * 102, "a.csv"),
        (limits, "MAX_FEATURES", lines(102, "@attribute a{} real"), "a.arff"),
        (limits, "MAX_FEATURES", ".i 101\n.o 1\n", "a.pla"),
        (limits, "MAX_RULES", ".i 1\n.o 1\n" + "1 1\n" * 101, "a.pla"),
        (limits, "MAX_RULES", "0" * 128, "a.tt"),
        (limits, "MAX_NESTING", "<a>" * 101, "a.dmn"),
        (safe_xml, "MAX_ELEMENTS", "<a>" + "<b/>" * 100, "a.dmn"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_limits(monkeypatch, tmp_path, module, limit, text, name):
    monkeypatch.setattr(module, limit, 100)
    error = refusal(tmp_path, text, name)
    assert isinstance(error, LimitError)
    assert "limit of 100" in error.cause


def test_the_limit_on_an_unpacked_workbook(monkeypatch, instances, tmp_path):
    pytest.importorskip("openpyxl")
    data = (instances / "formats" / "loans.xlsx").read_bytes()
    assert len(read_text(tmp_path, data, "a.xlsx")) == 7
    monkeypatch.setattr(xlsx, "MAX_UNPACKED_BYTES", len(data))
    assert "once unpacked" in refusal(tmp_path, data, "a.xlsx").cause
