"""The engine `sat`: the logical models on python-sat."""

from functools import partial

from exactree.engines.logical import run_with, supports
from exactree.engines.sat_driver import Sat
from exactree.engines.turns import Solvers

__all__ = ["SOLVERS", "run", "supports"]

SOLVERS = Solvers(searching=Sat, covering=Sat, has_integers=False, is_incremental=True)
run = partial(run_with, SOLVERS)
