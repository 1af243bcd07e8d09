"""Reducts and the matrix straight from their definitions, and tables to try them on."""

from itertools import combinations

from hypothesis import strategies as st

from exactree import Table

KINDS = ("discernibility", "positive-region", "generalized-decision")


def rows_of(table):
    return [tuple(table.row(row).values()) for row in range(len(table))]


def kept_by(table, columns, kind):
    """What these columns preserve."""
    rows = [tuple(row[column] for column in columns) for row in rows_of(table)]
    decisions = table.decision.codes.tolist()
    if kind == "discernibility":
        pairs = combinations(range(len(rows)), 2)
        return {(i, j) for i, j in pairs if rows[i] != rows[j] and decisions[i] != decisions[j]}
    sets = [{d for other, d in zip(rows, decisions, strict=True) if other == row} for row in rows]
    return sets if kind == "generalized-decision" else [len(each) == 1 for each in sets]


def all_reducts(table, kind="discernibility", include=(), exclude=()):
    columns = range(len(table.names))
    whole, found = kept_by(table, columns, kind), []
    for size in range(len(columns) + 1):
        for chosen in combinations(columns, size):
            names = {table.names[column] for column in chosen}
            if not names >= set(include) or names & set(exclude):
                continue
            is_minimal = not any(names >= set(each) for each in found)
            if is_minimal and kept_by(table, chosen, kind) == whole:
                found.append(tuple(table.names[column] for column in chosen))
    return found


def papers_matrix(table, sort=False):
    """Algorithm 1 line by line, or with `sort` Algorithm 2: the rows as sets, and the columns."""
    labelled = zip(rows_of(table), table.decision.codes.tolist(), strict=True)
    rows = [
        {name for name, a, b in zip(table.names, x, y, strict=True) if a != b and d != e}
        for (x, d), (y, e) in combinations(labelled, 2)
    ]
    rows = [row for row in rows if row]
    if sort:
        rows.sort(key=len)
    rows = [p for p in rows if not any(p > q for q in rows)]
    ones = {name: {at for at, row in enumerate(rows) if name in row} for name in table.names}
    columns = [m for m in ones if ones[m] and not any(n > ones[m] for n in ones.values())]
    return rows, columns


def table_of(entries, width, names=None):
    """A table whose matrix has exactly these rows."""
    rows = [[int(column in entry) for column in range(width)] for entry in [(), *entries]]
    return Table(rows, [0] + [1] * len(entries), names)


def spread(table, width, random):
    """The same table with its columns scattered among constant ones, in the same order."""
    places = dict(
        zip(sorted(random.sample(range(width), len(table.names))), table.names, strict=True)
    )
    names = [places.get(place, f"constant{place}") for place in range(width)]
    rows = [[table.row(row).get(name, "-") for name in names] for row in range(len(table))]
    return Table(rows, table.decision, names)


@st.composite
def tables(draw):
    """Small tables, often with repeated rows, conflicts and missing values."""
    random = draw(st.randoms(use_true_random=True))
    width, values = random.randint(1, 6), random.choice(["01", "01?", "0001", "abcde"])
    rows = [random.choices(values, k=width) for _ in range(random.randint(1, 12))]
    rows += random.choices(rows, k=random.choice([0, 0, 2, 6]))
    return Table(rows, random.choices("xyz"[: random.randint(2, 3)], k=len(rows)))
