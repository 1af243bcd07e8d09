"""The arguments and options that several commands share, and the kinds of option there are."""

from enum import StrEnum
from typing import Any

import click

from exactree_models.limits import DEFAULT_MEMORY_MB

DEFAULT_TIME_LIMIT = 60.0
JSON_KEY = "exactree.json"

# The types of paths. A command refuses an output that is also an input, or another output.
INPUT = click.Path(readable=False)
OUTPUT = click.Path(readable=False)


class Section(StrEnum):
    """The headings in a command's help."""

    OWN = "Options"
    ERRORS = "Trees with errors"
    SETS = "All optimal trees"
    RUNNING = "Running"
    READING = "Reading FILE"


class CliOption(click.Option):
    """An option that shows its default. One object serves any number of commands."""

    def __init__(self, *flags: str, section: Section = Section.OWN, **attributes: Any) -> None:
        super().__init__(flags, show_default=True, **attributes)
        self.section = section
        self._flags, self._attributes = flags, {"section": section, **attributes}

    def but(self, **changes: Any) -> "CliOption":
        """The same option, with other help or another default."""
        return CliOption(*self._flags, **self._attributes | changes)


def one_of(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def output(flag: str, help: str, metavar: str = "FILE", **attributes: Any) -> CliOption:
    """An option that names where to write."""
    return CliOption(flag, type=OUTPUT, metavar=metavar, help=help, **attributes)


def columns(flag: str, help: str, **attributes: Any) -> CliOption:
    """An option that names columns. The library splits them, since a name may hold a comma."""
    return CliOption(flag, multiple=True, metavar="COLUMN,…", help=help, **attributes)


def names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """Parses a repeatable `a,b,c`."""
    return tuple(name.strip() for group in given for name in group.split(",") if name.strip())


def assignments(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    """Parses a repeatable `a=1,b=2`."""
    pairs: dict[str, str] = {}
    for pair in names(ctx, param, given):
        name, sign, value = (part.strip() for part in pair.rpartition("="))
        if not sign:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given twice")
    return pairs


file = click.Argument(["file"], type=INPUT)
tree_file = click.Argument(["tree_file"], type=INPUT, metavar="TREE")

# What is asked for.

minimize = CliOption(
    "--minimize",
    metavar="COST,…",
    help="The cost to make least: depth (the default), nodes, leaves, average-depth, cost,"
    " average-cost or errors. a,b is the least b among the trees with the least a, and more"
    " costs may follow.",
)
tree = CliOption(
    "--tree",
    type=one_of("ddt", "ndt"),
    default="ddt",
    help="A deterministic tree, or a nondeterministic one, where an input may follow many paths.",
)
task = CliOption(
    "--task",
    metavar="TASK",
    help="What a rule system answers: all-rules, some-rule, all-decisions, first, any, count,"
    " decisions, majority, conflicts or subsets. The default is the file's own task, or first if"
    " it has an else, or all-rules.",
)
splits = CliOption(
    "--splits",
    type=one_of("multiway", "binary"),
    default="multiway",
    help="With binary, every question has two branches: a category is asked as x = v, and missing"
    " numbers go to the better side.",
)
engine = CliOption(
    "--engine",
    type=one_of("auto", "search", "sat", "cpsat", "greedy"),
    default="auto",
    help="The method: auto picks one for the problem, search is exactree's own, and sat and cpsat"
    " use general solvers. All but greedy go on until they have a proof.",
)
heuristic = CliOption(
    "--heuristic",
    metavar="NAME",
    help="Build the greedy tree of entropy, gini, me, rt, pairs, or your own MODULE:FUNCTION. It"
    " scores a question's rows, counted by branch and class, and the least score wins.",
)
measure = CliOption(
    "--measure",
    type=one_of("gamma-w", "pairs", "heuristic"),
    help="The uncertainty that the greedy algorithm U lowers, for rules. gamma-w and pairs come"
    " with a guarantee, and heuristic has none. The default is the first that serves.",
)
max_depth = CliOption(
    "--max-depth", type=click.IntRange(min=0), metavar="N", help="Allow no deeper tree."
)
max_nodes = CliOption(
    "--max-nodes",
    type=click.IntRange(min=0),
    metavar="N",
    help="Allow no tree with more questions and leaves.",
)
max_leaves = CliOption(
    "--max-leaves", type=click.IntRange(min=0), metavar="N", help="Allow no tree with more leaves."
)
CAPS = max_depth, max_nodes, max_leaves
costs = CliOption(
    "--costs",
    multiple=True,
    callback=assignments,
    metavar="NAME=PRICE,…",
    help="The price of reading each feature, such as 2, 0.5 or 1/3. Any other feature costs 1,"
    " unless the file prices it.",
)
before = CliOption(
    "--before",
    multiple=True,
    metavar="A:B,…",
    help="Ask feature B only on a path that has asked A. Repeat it for more.",
)
setup = CliOption(
    "--setup",
    multiple=True,
    metavar="NAME=PRICE:A,B,…",
    help="A price that a path pays once if it asks any of these features, on top of their own."
    " Repeat it for more.",
)
PRICES_AND_ORDER = costs, setup, before
input_values = CliOption(
    "--input",
    "values",
    multiple=True,
    callback=assignments,
    metavar="NAME=VALUE,…",
    help="The input. Without it, each value is asked for when it is needed.",
)
class_names = CliOption(
    "--class-names",
    metavar="CLASS=NAME,…",
    help="What text and pictures call the classes, as in 0=well,1=ill, or just well,ill.",
)
certify = output(
    "--certify", "Have the lower bound checked too, and save it with its proof, for verify."
)
tree_out = output(
    "--out",
    "Save the tree. The suffix chooses the format: .json, .txt, .md, .html, .svg, .png, .pdf,"
    " .dot, .tex, .rules, .py, .js or .sql.",
)

# Which errors a tree may make, and what they weigh.

max_errors = CliOption(
    "--max-errors",
    metavar="N|N%",
    help="Allow this many errors, or this share of the rows. With weights, both are in weight.",
    section=Section.ERRORS,
)
leaf_price = CliOption(
    "--leaf-price",
    metavar="P",
    help="Minimize the errors plus P for each leaf.",
    section=Section.ERRORS,
)
min_leaf = CliOption(
    "--min-leaf",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Allow no leaf with fewer rows.",
    section=Section.ERRORS,
)
class_weights = CliOption(
    "--class-weights",
    metavar="balanced|CLASS=WEIGHT,…",
    help="Multiply each row's weight by its class's. balanced gives all classes the same total.",
    section=Section.ERRORS,
)
uncertainty = CliOption(
    "--uncertainty",
    type=one_of("me", "rt"),
    help="Let a node be a leaf once this is at most --alpha times the table's. me is the rows"
    " outside the commonest decision, and rt the pairs of rows with different decisions.",
    section=Section.ERRORS,
)
alpha = CliOption(
    "--alpha", metavar="A", help="From 0 to 1, for --uncertainty.", section=Section.ERRORS
)
TOLERANCE = max_errors, min_leaf, class_weights, uncertainty, alpha

# The set of all optimal trees.

TREE_SET = (
    CliOption(
        "--count",
        is_flag=True,
        help="Count the optimal trees, and name the features that all of them ask or none does.",
        section=Section.SETS,
    ),
    CliOption(
        "--all",
        is_flag=True,
        help="Count them, and print one after another until the time limit.",
        section=Section.SETS,
    ),
    CliOption(
        "--sample",
        type=click.IntRange(min=1),
        metavar="N",
        help="Count them, and draw N uniformly under --seed. A tree may come up again.",
        section=Section.SETS,
    ),
    CliOption(
        "--margin",
        metavar="M|M%",
        help="Count, print or draw all the trees within this much of the optimum.",
        section=Section.SETS,
    ),
)

# How the work runs.

time_limit = CliOption(
    "--time-limit",
    type=click.FloatRange(min=0),
    default=DEFAULT_TIME_LIMIT,
    metavar="SECONDS",
    help="Stop then, with what is found and proved so far. inf lifts the limit.",
    section=Section.RUNNING,
)
workers = CliOption(
    "--workers", default=1, metavar="N", help="How many threads to use.", section=Section.RUNNING
)
memory = CliOption(
    "--memory",
    default=DEFAULT_MEMORY_MB,
    metavar="MB",
    help="The cap on an engine's working memory.",
    section=Section.RUNNING,
)
seed = CliOption(
    "--seed", default=0, metavar="N", help="Seeds every random choice.", section=Section.RUNNING
)
as_json = CliOption(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, wanted: ctx.meta.update({JSON_KEY: wanted}),
    help="Print one JSON object in place of the text.",
    section=Section.RUNNING,
)
RUNNING = time_limit, workers, memory, seed

# How FILE is read. Each of these is an argument of `read`.


def _reading(*options: CliOption) -> tuple[CliOption, ...]:
    return tuple(option.but(section=Section.READING) for option in options)


LAYOUT = _reading(
    CliOption(
        "--header",
        type=click.IntRange(min=0),
        metavar="LINE",
        help="The header's line, or 0 for none. By default it is found.",
    ),
    CliOption("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    CliOption(
        "--decimal", type=one_of("point", "comma"), help="The decimal mark, where it is unclear."
    ),
    CliOption(
        "--encoding",
        metavar="NAME",
        help="The text's encoding, such as cp1250. By default it is found.",
    ),
)
read_as = CliOption(
    "--as",
    "read_as",
    type=one_of("table", "rules", "truth-table", "key"),
    help="What the rows are. In rules and truth tables, * and - mean any value. In a key, each"
    " is a candidate, whose cells may hold several values, a range, or ? for any.",
)
READING = _reading(
    CliOption(
        "--decision",
        metavar="NAME",
        help="The decision column (by default the last), DMN decision or PLA output.",
    ),
    CliOption(
        "--alone",
        is_flag=True,
        help="For DMN: read a table by itself. What other tables compute for it is then asked.",
    ),
    columns("--ignore", "Leave these columns out."),
    columns("--keep", "Keep these columns, though they seem only to name the rows."),
    columns("--numeric", "Compare these columns with thresholds. '*' is every column of numbers."),
    columns("--integer", "These numbers are whole, so rules leave no gap between 17 and 18."),
    columns("--categorical", "Give these columns a branch for each value."),
    CliOption(
        "--ordinal",
        multiple=True,
        metavar="COLUMN=LOW,…,HIGH",
        help="Ask this category by thresholds, with its values in this order. Repeat it for more."
        " For the decision, it orders the colours of pictures.",
    ),
    CliOption(
        "--conflicts",
        type=one_of("set", "majority", "any", "error"),
        help="What equal rows with different decisions answer: their set (the default), the"
        " commonest, or any one of them. error refuses such rows. With any, a decision such as"
        " {1, 2} is many-valued: any member will do.",
    ),
    CliOption(
        "--weights",
        metavar="COLUMN",
        help="The column with each row's weight, in averages and errors.",
    ),
    CliOption(
        "--k",
        type=click.IntRange(min=2),
        metavar="K",
        help="For rules: undeclared features take the values 0 to K-1.",
    ),
    read_as,
    CliOption(
        "--samples",
        type=INPUT,
        metavar="FILE",
        help="For rules: a table of inputs to take averages over.",
    ),
    CliOption(
        "--extended",
        is_flag=True,
        help="For rules: every feature that is read whole may have any other value too.",
    ),
    CliOption(
        "--given",
        multiple=True,
        callback=assignments,
        metavar="NAME=VALUE,…",
        help="Keep only the inputs or rows with these values.",
    ),
    *LAYOUT,
)
