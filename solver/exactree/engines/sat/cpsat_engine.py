"""The engine `cpsat`: the logical models on OR-Tools' CP-SAT."""

from functools import partial

from exactree.engines.sat.backends import Solvers
from exactree.engines.sat.cpsat_driver import CpSat
from exactree.engines.sat.engine import run_with, supports

__all__ = ["SOLVERS", "run", "supports"]

# These models are large and are solved again and again, so preparing them costs more than it saves.
_UNPREPARED = partial(CpSat, cp_model_presolve=False, cp_model_probing_level=0, symmetry_level=0)

SOLVERS = Solvers(
    searching=partial(_UNPREPARED, linearization_level=0),
    covering=CpSat,
    has_integers=True,
    is_incremental=False,
)
run = partial(run_with, SOLVERS)
