"""What the public functions take in place of a problem, a tree or a price list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, Protocol, TypeAlias, runtime_checkable

from exactree.io.files import Location
from exactree_models.frames import Data
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.tree import Tree


@runtime_checkable
class Estimator(Protocol):
    """A model of scikit-learn."""

    def fit(self, *data: Any, **options: Any) -> object: ...


class Graph(Protocol):
    """A graph of networkx."""

    def is_directed(self) -> bool: ...


#: A problem, or a file or data that `read` makes one of.
ProblemLike: TypeAlias = Problem | Key | Location | Data
#: A tree, its saved file, that file's JSON, or a graph as `Tree.graph` gives it.
TreeLike: TypeAlias = Tree | Location | Mapping[str, object] | Graph
#: Costs to minimize in turn: "depth,nodes" or ["depth", "nodes"].
CostNames: TypeAlias = str | Sequence[str]
#: A price for each feature, by name. Text may be a fraction, such as "5/4".
PriceList: TypeAlias = Mapping[str, float | Fraction | Decimal | str]
#: A heuristic's name, "MODULE:FUNCTION", or a function of a question's rows by branch and class.
HeuristicLike: TypeAlias = str | Callable[[Any], Any]
#: A number of at least 0. Text may be a fraction, such as "5/4".
Amount: TypeAlias = float | Fraction | Decimal | str
#: "a:b" or ("a", "b") in a list, where a must be asked before b. One text needs no list.
Precedences: TypeAlias = str | Iterable[str | tuple[str, str]]
#: Texts such as "lab=50:a,b", or for each setup's name its price and its features.
SetupList: TypeAlias = str | Iterable[str] | Mapping[str, tuple[Amount, str | Iterable[str]]]
#: "balanced", text such as "a=1,b=5", or a weight for each class.
ClassWeights: TypeAlias = str | Mapping[Any, Amount]
