"""What the exports to code share: a branch's condition, and a function of nested `if`s."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from exactree.io.trees.outline import OutlineStep, TreeOutline
from exactree_models.features import Compare, Feature
from exactree_models.tree import Ask, Hypothesis, Leaf, Tree
from exactree_models.values import Answer, identity

MOST_UNFOLDED_NODES = 2_000
# Python allows 100 levels of indentation.
MOST_NESTED_IFS = 40


def spellings(feature: Feature) -> dict[str, str]:
    """A category's values, by their texts, their identities and the words that stand for them."""
    texts = (*feature.values, *map(identity, feature.values), "false", "true", "NA")
    return {text: value for text in texts if (value := feature.named(text))}


class Language(ABC):
    """Builds the conditions of a tree's branches from a language's three tests of a feature."""

    AND: str
    OR: str
    NOT: str
    TRUE: str

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @abstractmethod
    def compares(self, feature: Feature, test: Compare) -> str:
        """A missing number fails it."""

    @abstractmethod
    def is_missing(self, feature: Feature) -> str:
        """For a number."""

    @abstractmethod
    def is_among(self, feature: Feature, values: Sequence[str], *, negated: bool = False) -> str:
        """For a category."""

    def condition(self, step: OutlineStep) -> str:
        (node, replies, _), reply = step
        features = self.tree.feature_named
        if reply.feature is None:
            guess = node.guess if isinstance(node, Hypothesis) else ()
            tests = [self._has(features[name], [value]) for name, value in guess]
            return f" {self.AND} ".join(tests) or self.TRUE
        feature = features[reply.feature]
        if reply.takes_rest and not feature.is_number:
            own = set(reply.values)
            others = [value for other in replies for value in other.values if value not in own]
            return self.is_among(feature, others, negated=True)
        tests = self._tests(feature, reply.comparisons, reply.values)
        if reply.takes_rest and isinstance(node, Ask) and node.is_split:
            tests.append(self.is_missing(feature))
        elif reply.takes_rest:
            taken = [t for r in replies for t in self._tests(feature, r.comparisons, r.values)]
            tests.append(self.none_of(taken))
        return f" {self.OR} ".join(tests)

    def none_of(self, tests: Sequence[str]) -> str:
        return f"{self.NOT}({f' {self.OR} '.join(tests)})"

    def _tests(self, feature: Feature, compared: list[Compare], values: Sequence[str]) -> list[str]:
        tests = [self.compares(feature, test) for test in compared]
        return [*tests, self._has(feature, values)] if values else tests

    def _has(self, feature: Feature, values: Sequence[str]) -> str:
        return self.is_missing(feature) if feature.is_number else self.is_among(feature, values)

    def outside_problem(self) -> Iterator[tuple[str, str]]:
        """The name of each required feature, with the test for a value that the tree leaves out."""
        for feature in self.tree.required:
            if not feature.is_number:
                yield feature.name, self.is_among(feature, feature.values, negated=True)
            elif not feature.values:
                yield feature.name, self.is_missing(feature)


class NestedIfs(Language):
    """A language with `if`, `return` and generators."""

    IF: str
    #: The line that closes a block, if there is one.
    END: str
    #: A statement, from its keyword and its value.
    GIVE: str
    #: The first lines of a function and of a generator, from its name.
    FUNCTION: str
    PART: str
    #: The statements that walk a tree's parts, from the name of the first.
    WALK: str
    INDENT: str

    @abstractmethod
    def literal(self, answer: Answer) -> str: ...

    @abstractmethod
    def refusal(self, cause: str) -> str:
        """The statement that raises an error."""

    @property
    def fallback_names(self) -> list[str]:
        members = self.tree.fallback.trees if self.tree.fallback else ()
        return [f"_tree_{number}" for number in range(len(members))]

    def statements(self) -> Iterator[str]:
        """The body of `predict`, and then the functions that it calls, apart from `_fallback`."""
        fallback = self.tree.fallback
        fall_back = self.GIVE.format("return", "_fallback(row)")
        no_branch = self.refusal("the tree has no branch for this row")
        for name, test in self.outside_problem():
            refusal = self.refusal(f"{name} is missing, and the tree has no branch for that")
            yield self.INDENT + self.IF.format(test)
            yield 2 * self.INDENT + (fall_back if fallback else refusal)
            yield from self._ends(1, 1)
        yield from self._body(self.tree, "", fall_back if fallback else no_branch)
        members = fallback.trees if fallback else ()
        for name, member in zip(self.fallback_names, members, strict=True):
            yield self.FUNCTION.format(name)
            yield from self._body(member, name, no_branch)

    def _body(self, tree: Tree, prefix: str, last_resort: str) -> Iterator[str]:
        """A huge or very deep tree is cut into parts, which a loop walks."""
        outline = TreeOutline(tree, MOST_UNFOLDED_NODES, MOST_NESTED_IFS)
        give = "yield" if outline.parts else "return"
        if outline.parts:
            yield self.WALK.format(f"{prefix}_part_0")
            yield self.INDENT + last_resort
            yield from self._ends(0, 0)
            yield self.PART.format(f"{prefix}_part_0")
        for part, visits in outline.sections():
            if part:
                yield from self._ends(0, 0)
                yield self.PART.format(f"{prefix}_part_{part}")
            depth = 0
            # Plain `if`s with no `else`, so that an NDT falls through to its next path.
            for (node, _, _), level, step, see in visits:
                indent = self.INDENT * (level + 1)
                if step:
                    yield from self._ends(depth, level)
                    yield self.INDENT * level + self.IF.format(self.condition(step))
                if isinstance(node, Leaf):
                    yield indent + self.GIVE.format(give, self.literal(node.answer))
                elif see:
                    yield indent + self.GIVE.format("yield", f"{prefix}_part_{see}")
                depth = level
            yield from self._ends(depth, 1)
        if not outline.parts:
            yield self.INDENT + last_resort
        yield from self._ends(0, 0)

    def _ends(self, innermost: int, outermost: int) -> list[str]:
        """The lines that close the blocks of these levels."""
        levels = range(innermost, outermost - 1, -1) if self.END else ()
        return [self.INDENT * level + self.END for level in levels]
