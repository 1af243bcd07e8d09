"""When a leaf's answer is right. Every check compares answers here, so that they all agree."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, answer_key, answer_text, identity


def is_among(answer: Answer, choices: Iterable[Answer]) -> bool:
    # Only the keys decide, but they are slow to make, so the clear cases go first.
    for choice in choices:
        if answer is choice or (
            answer == choice
            and (repr(answer) == repr(choice) or answer_key(answer) == answer_key(choice))
        ):
            return True
    return False


def mistake(answer: Answer, choices: Sequence[Answer]) -> str:
    """Why an answer is wrong. Answers that print alike are shown as Python writes them."""
    shown = repr if answer_text(answer) in map(answer_text, choices) else answer_text
    right = " or ".join(map(shown, choices))
    return f"the tree answers {shown(answer)}, and the right answer is {right}"


def respelled(tree: Tree, decisions: Iterable[Answer]) -> Tree:
    """The tree with its answers as a problem writes them.

    A tree fitted on the number 1 is right about a file whose decision is the text "1". An answer
    stays as it is where the problem or the tree has both spellings, and so tells them apart.
    """
    theirs = {answer_key(decision): decision for decision in decisions}
    own = {answer_key(node.answer): node.answer for node in tree.stored if isinstance(node, Leaf)}
    unused = {
        (isinstance(decision, str), identity(decision)): decision
        for key, decision in theirs.items()
        if key not in own and _has_spellings(decision)
    }
    spellings = {
        key: unused[twin]
        for key, answer in own.items()
        if key not in theirs
        and _has_spellings(answer)
        and (twin := (not isinstance(answer, str), identity(answer))) in unused
    }
    if not spellings:
        return tree
    stored = [
        replace(node, answer=spellings.get(answer_key(node.answer), node.answer))
        if isinstance(node, Leaf)
        else node
        for node in tree.stored
    ]
    return Tree(tree.features, tuple(stored), tree.roots)


def _has_spellings(answer: Answer) -> bool:
    return isinstance(answer, str | int | float)
