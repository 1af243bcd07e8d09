"""The model types that users need, so that `exactree` is their only import."""

from typing import TypeAlias

from exactree_models.errors import InputError, LimitError
from exactree_models.rules import Rule, RuleSystem
from exactree_models.table import Table
from exactree_models.tree import Tree

__all__ = ["InputError", "LimitError", "Problem", "Rule", "RuleSystem", "Table", "Tree"]

Problem: TypeAlias = Table | RuleSystem
