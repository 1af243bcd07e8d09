"""The two kinds of problem."""

from typing import TypeAlias

from exactree_models.rules import RuleSystem
from exactree_models.table import Table

Problem: TypeAlias = Table | RuleSystem
