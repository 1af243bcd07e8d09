"""`parse_rules` and `rules_text`: a rule system from the text of a .rules file, and back."""

from exactree.io.rules import rule_files, rule_writer
from exactree_models.rules import RuleSystem


def parse_rules(text: str, k: int | None = None) -> RuleSystem:
    """The rule system that a text in the .rules format states.

    Parameters
    ----------
    text
        Rules and declarations, one to a line.
    k
        Gives undeclared features the values 0 to k - 1, in place of the text's own `k`.

    Returns
    -------
    RuleSystem
        Its task is the text's, or else `first` with an `else` and `all-rules` without one.

    Examples
    --------
    >>> import exactree
    >>> system = exactree.parse_rules("colour = red & age >= 18 -> accept\\nelse -> reject")
    >>> system.answer(system.codes({"colour": "red", "age": 17}))
    'reject'
    """
    return rule_files.parse_rules(text, k)


def rules_text(system: RuleSystem) -> str:
    """A rule system in the .rules format, with every domain declared.

    Parameters
    ----------
    system
        The rules. A decision that JSON cannot hold, such as a date, is written as text. A task that
        the format has no name for is left out.

    Returns
    -------
    str
        A text that `parse_rules` reads back.

    Examples
    --------
    >>> import exactree
    >>> print(exactree.rules_text(exactree.parse_rules("if 18 <= age then adult")), end="")
    feature age: number
    age >= 18 -> adult
    """
    return rule_writer.rules_text(system)
