"""When a leaf's answer is right. Every check compares answers here, so that they all agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import is_

from exactree_models.tree import Leaf, Tree
from exactree_models.values import Answer, answer_key, answer_text, identity

NO_PATH = "no path of the tree accepts this input"


def is_among(answer: Answer, choices: Iterable[Answer]) -> bool:
    for choice in choices:
        if answer is choice or (answer == choice and _have_one_key(answer, choice)):
            return True
    return False


def _have_one_key(first: Answer, second: Answer) -> bool:
    """For two equal answers. Keys are slow to make, so the clear cases go first."""
    if type(first) is tuple and type(second) is tuple and all(map(is_, first, second)):
        return True
    return repr(first) == repr(second) or answer_key(first) == answer_key(second)


def mistake(answer: Answer, choices: Sequence[Answer]) -> str:
    """Why an answer is wrong. Answers that print alike are shown as Python writes them."""
    shown = repr if answer_text(answer) in map(answer_text, choices) else answer_text
    right = " or ".join(map(shown, choices))
    return f"the tree answers {shown(answer)}, and the right answer is {right}"


def refusal(name: str) -> str:
    return f"the tree compares {name} with thresholds, and cannot read this input's value"


def respelled(tree: Tree, decisions: Iterable[Answer]) -> Tree:
    """The tree with its answers as a problem writes them.

    A tree fitted on the number 1 is right about a file whose decision is the text "1". An answer
    stays as it is where the problem or the tree has both spellings, and so tells them apart.
    """
    own = _spellings(node.answer for node in tree.stored if isinstance(node, Leaf))
    theirs = _spellings(decisions)
    spellings = {
        answer_key(answer): theirs[value]
        for value, answer in own.items()
        if value in theirs and isinstance(answer, str) != isinstance(theirs[value], str)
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


def _spellings(answers: Iterable[Answer]) -> dict[str, Answer]:
    """Each value by its identity, for the values that these answers write in only one way."""
    distinct = {answer_key(each): each for each in answers if isinstance(each, str | int | float)}
    identities = list(map(identity, distinct.values()))
    ways = Counter(identities)
    pairs = zip(identities, distinct.values(), strict=True)
    return {value: answer for value, answer in pairs if ways[value] == 1}
