"""A tree as one CASE expression of standard SQL."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from exactree.io.trees.outline import TreeOutline, branch_label
from exactree.io.trees.sql_conditions import ADVICE, SqlConditions, numeral, quoted
from exactree_models import limits
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, answer_text, answer_to_json

# SQLite's parser nests about 15 CASEs. A test takes up to three more, and so may the user's query.
MOST_NESTED_CASES = 8
# SQLite and DuckDB allow an expression 1,000 levels, and each AND is one.
MAX_SQL_ANDS = 500
MAX_SQL_CHARACTERS = 10_000_000

_HEAD = """\
-- A decision tree exported by exactree. Use it as in: SELECT CASE ... END AS answer FROM my_table
-- A NULL in a column is a missing value. A row that the tree has no branch for gets NULL."""
_NO_VOTE = (
    "-- So does a row that would need a vote of the trees of the forest that this stands for."
)


class _Test(NamedTuple):
    sql: str
    #: The same in a few words, for a comment.
    label: str


def sql_source(tree: Tree) -> str:
    lines, size = [], 0
    # SQL cannot name a shared subtree, so only writing it out tells how long it gets.
    for line in _Sql(tree).lines():
        size += len(line)
        limits.require_at_most(size, MAX_SQL_CHARACTERS, "characters of SQL", ADVICE)
        lines.append(line)
    return "\n".join([*lines, ""])


class _Sql(SqlConditions):
    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        members = tree.fallback.trees if tree.fallback else ()
        self._needs_vote = len(members) > 1
        self._model = members[0] if len(members) == 1 else None
        nodes = (*tree.stored, *(self._model.stored if self._model else ()))
        answers = (answer_to_json(node.answer) for node in nodes if isinstance(node, Leaf))
        kinds = {type(answer) for answer in answers if answer is not None}
        #: The results of a CASE must have one type.
        self._answers_are_text = not (kinds <= {int, float} or kinds == {bool})

    def lines(self) -> Iterator[str]:
        yield from [_HEAD, _NO_VOTE] if self._needs_vote else [_HEAD]
        yield "CASE"
        if outside := [test for _, test in self.outside_problem()]:
            # A list has no limit on its length, as a chain of ORs has.
            flags = ", ".join(f"CASE WHEN {test} THEN 1 END" for test in outside)
            yield f"  WHEN 1 IN ({flags})"
            yield from self._model_result("  THEN")
        yield from self._whens(self.tree, "  ", 0 if self._model else MOST_NESTED_CASES)
        if self._model:
            yield from self._model_result("  ELSE")
        yield "END"

    def _model_result(self, keyword: str) -> Iterator[str]:
        if self._model is None:
            yield f"{keyword} NULL"
            return
        yield f"{keyword} CASE"
        yield from self._whens(self._model, "    ", MOST_NESTED_CASES - 1)
        yield "  END"

    def _whens(self, tree: Tree, margin: str, most_nested: int) -> Iterator[str]:
        """A CASE for each question, as far as they may be nested.

        In a deeper tree, each largest subtree goes on in its parent's CASE. Where even that would
        nest too much, or where a row may go on from a dead end, each path gets a WHEN.
        """
        outline = TreeOutline(tree, most_unfolded=inf, most_levels=inf)
        if len(outline.roots) > 1 or not all(fork.is_deterministic for fork in outline.forks):
            most_nested = 0
        if is_deep := 0 < most_nested < tree.depth - 1:
            outline.put_largest_last()
        for _, visits in outline.sections():
            # For each level: the CASEs around its branches, and the conditions left to write.
            above: list[tuple[int, list[_Test]]] = []
            opened = 0
            for fork, level, step, _ in visits:
                nested, path = above[level - 1] if step else (0, [])
                yield from _ends(margin, opened, nested)
                indent, opened = margin + "  " * nested, nested
                if step:
                    path = [*path, _Test(self.condition(step), branch_label(step))]
                    limits.require_at_most(len(path), MAX_SQL_ANDS, "conditions in a WHEN", ADVICE)
                if isinstance(fork.node, Leaf):
                    yield from _when(path or [_Test(self.TRUE, "always")], indent)
                    yield f"{indent}THEN {self._result(fork.node.answer)}"
                elif step and is_deep and step.is_last and len(path) == 1:
                    test = _Test(self.none_of([path[0].sql]), f"go on only if {path[0].label}")
                    yield from (*_when([test], indent), f"{indent}THEN NULL")
                    path = []
                elif step and nested < most_nested:
                    yield from (*_when(path, indent), f"{indent}THEN CASE")
                    opened, path = nested + 1, []
                above[level:] = [(opened, path)]
            yield from _ends(margin, opened, 0)

    def _result(self, answer: Answer) -> str:
        if (plain := answer_to_json(answer)) is None:
            return "NULL"
        if self._answers_are_text or not isinstance(plain, int | float):
            return quoted(plain if isinstance(plain, str) else answer_text(answer))
        return str(plain).upper() if isinstance(plain, bool) else numeral(plain)


def _when(path: Sequence[_Test], indent: str) -> Iterator[str]:
    for at, test in enumerate(path):
        yield f"{indent}-- {test.label}"
        yield f"{indent}{' AND' if at else 'WHEN'} {test.sql}"


def _ends(margin: str, opened: int, kept: int) -> list[str]:
    return [f"{margin}{'  ' * level}END" for level in reversed(range(kept, opened))]
