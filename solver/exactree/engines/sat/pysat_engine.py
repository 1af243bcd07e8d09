"""The engine `sat`: the logical models on python-sat."""

from functools import partial

from exactree.engines.sat.backends import Solvers
from exactree.engines.sat.engine import run_with, supports
from exactree.engines.sat.pysat_driver import Sat

__all__ = ["SOLVERS", "run", "supports"]

SOLVERS = Solvers(searching=Sat, covering=Sat, has_integers=False, is_incremental=True)
run = partial(run_with, SOLVERS)
