"""`generate`: a problem of a named family, from its parameters and a seed."""

from exactree import Table, rules_text
from exactree.experiments.families import systems, tables
from exactree.experiments.families.family import SEED, Family, Random
from exactree.io.files import Location, require_writable, write_atomically
from exactree.io.tables.delimited import csv_text, save_rows, table_rows
from exactree_models.errors import InputError, unknown
from exactree_models.problems import Problem

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")

FAMILIES = {
    family.name: family
    for family in (
        Family(systems.random_rules),
        Family(systems.s_m),
        Family(systems.q_m),
        Family(systems.multiplexer),
        Family(systems.and_or),
        Family(tables.random_table),
        Family(tables.planted_tree),
        Family(tables.planted_reduct),
        Family(tables.majority),
        Family(tables.parity),
        Family(tables.u1),
        Family(tables.u2),
        Family(tables.u3),
        Family(tables.u4),
        Family(tables.sorting),
        Family(tables.monotone),
        Family(tables.tic_tac_toe),
    )
}


def family_named(name: str) -> Family:
    spelled = str(name).lower().replace("_", "-")
    if spelled not in FAMILIES:
        raise unknown("family", spelled, FAMILIES)
    return FAMILIES[spelled]


def generate(
    family: str, *, seed: int = 0, out: Location | None = None, **parameters: object
) -> Problem:
    """A table or a rule system of a family. The same arguments always give the same problem.

    >>> generate("sorting", n=4)
    <Table of 24 rows and 6 columns>

    With `out` it is also written there: a table as CSV or TSV, a rule system as `.rules`.
    """
    chosen = family_named(family)
    arguments, seed = chosen.arguments(parameters), SEED.checked("seed", seed)
    if out is not None:
        require_writable(out)
    problem = (
        chosen.make(Random(seed), **arguments) if chosen.is_random else chosen.make(**arguments)
    )
    if out is not None:
        _save(problem, out)
    return problem


def problem_text(problem: Problem) -> str:
    """The contents of the problem's CSV or `.rules` file."""
    return csv_text(table_rows(problem)) if isinstance(problem, Table) else rules_text(problem)


def _save(problem: Problem, path: Location) -> None:
    suffixes = TABLE_SUFFIXES if isinstance(problem, Table) else (".rules",)
    if not str(path).lower().endswith(suffixes):
        raise InputError(f"this family's file must end in {' or '.join(suffixes)}", str(path))
    if isinstance(problem, Table):
        save_rows(path, table_rows(problem))
    else:
        write_atomically(path, rules_text(problem))
