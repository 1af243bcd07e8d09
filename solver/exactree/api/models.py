"""The model types that users need, so that `exactree` is their only import."""

from exactree.io.inputs import Reply
from exactree_models.conditions import Between, Not, Rule
from exactree_models.errors import InputError, LimitError
from exactree_models.features import Compare
from exactree_models.keys import Key
from exactree_models.rules import RuleSystem
from exactree_models.table import Table

__all__ = [
    "Between",
    "Compare",
    "InputError",
    "Key",
    "LimitError",
    "Not",
    "Reply",
    "Rule",
    "RuleSystem",
    "Table",
]
