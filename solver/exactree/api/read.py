"""`read`: the problem in a file or in memory."""

from typing import Unpack

from exactree.io.files import Location
from exactree.io.options import ReadOptions
from exactree.io.problems import read_problem
from exactree_models.frames import Data
from exactree_models.keys import Key
from exactree_models.problems import Problem


def read(source: Location | Data, **options: Unpack[ReadOptions]) -> Problem | Key:
    """The table, rule system or key in a file, a DataFrame, a 2-D array or a list of rows.

    A file's format is found from its suffix and its content. An option that does not apply to the
    format is refused. Columns are named one by one, in a list, or with commas between them.

    Parameters
    ----------
    source
        A path, or data in memory.
    **options
        Any of those below.

    Other Parameters
    ----------------
    decision : str
        The decision column, DMN decision or PLA output. By default it is the last column. A rule
        table or a PLA file may have several, with commas between them.
    alone : bool
        For DMN, reads a table by itself. What other tables compute for it is then a feature.
    ignore : str or list of str
        Columns to leave out.
    keep : str or list of str
        Columns to keep, though they seem only to name the rows.
    numeric : str or list of str
        Columns to compare with thresholds, or "*" for all that hold numbers.
    integer : str or list of str
        Numbers that are whole, so that rules leave no gap between 17 and 18.
    categorical : str or list of str
        Columns that get a branch for each value.
    ordinal : mapping
        Ordered categories, as in {"risk": ["low", "medium", "high"]}. They get threshold questions.
    conflicts : {"set", "majority", "any", "error"}
        What equal rows with different decisions answer. By default it is their set. Under "any", a
        decision such as {1, 2} is many-valued: any of its members will do.
    weights : str
        The column of the rows' priors, for averages. With `samples`, it is one of their columns.
    k : int
        Gives the undeclared features of rules the values 0 to k - 1.
    read_as : {"table", "rules", "truth-table", "key"}
        What the rows are. In rules and truth tables, * and - mean any value. In a key, each is a
        candidate, whose cells may hold several values, a range, or ? for any.
    samples : path or data
        For rules, a table of inputs over which averages are taken.
    extended : bool
        For rules, adds "any other value" to every feature that is read whole.
    given : mapping
        Keeps only the inputs or rows with these values, as in {"f1": 0}.
    header : int
        The header's line, or 0 if there is none. By default it is found.
    sheet : str
        The sheet of a workbook.
    decimal : {"point", "comma"}
        The decimal mark, where the file leaves it unclear.
    encoding : str
        A text file's encoding, such as "cp1250". By default it is found.

    Returns
    -------
    Table, RuleSystem or Key
        The problem. Its `describe()` says how it was read.

    Examples
    --------
    >>> import exactree
    >>> table = exactree.read({"sky": ["sun", "rain"], "day": [1, 2], "play": ["yes", "no"]})
    >>> table.names
    ('sky', 'day')
    >>> "city" in exactree.read("instances/formats/loans.csv", ignore="city").names
    False
    """
    return read_problem(source, options)
