"""`generate`: a problem of a named family, from its parameters and a seed."""

from exactree import Table, rules_text
from exactree.experiments.families import systems, tables
from exactree.experiments.families.family import SEED, Family, Random, families_in
from exactree.io.files import Location, require_writable, write_atomically
from exactree.io.tables.delimited import csv_text, save_rows, table_rows
from exactree_models.errors import InputError, unknown
from exactree_models.problems import Problem

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")

FAMILIES = families_in(systems) | families_in(tables)


def family_named(name: str) -> Family:
    plain = str(name).lower().replace("_", "-")
    if plain not in FAMILIES:
        raise unknown("family", plain, FAMILIES)
    return FAMILIES[plain]


def generate(
    family: str, *, seed: int = 0, out: Location | None = None, **parameters: int
) -> Problem:
    """Makes a table or a rule system of a family. The same arguments always give the same one.

    Parameters
    ----------
    family
        Such as "random-rules", "planted-tree" or "sorting". `exactree generate --help` lists all.
    seed
        Seeds a random family.
    out
        A file to write it to as well: .csv or .tsv for a table, and .rules for a rule system.
    **parameters
        The family's own whole numbers, which `exactree generate FAMILY --help` explains.

    Returns
    -------
    Table or RuleSystem
        The problem.

    Examples
    --------
    >>> import exactree
    >>> exactree.generate("sorting", n=4)
    <Table of 24 rows and 6 columns>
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
