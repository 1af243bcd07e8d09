"""What every estimator shares: its tags, the settings of its search, and how a fit may end."""

import warnings
from collections.abc import Mapping
from typing import Any

from exactree.api.results import Status
from exactree.runtime.deadline import Stop
from exactree.runtime.extras import needs

with needs("sklearn"):
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import ConvergenceWarning

FIT_TIME_LIMIT = 10.0


class ExactEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that is fitted by an exact search. It takes text, NaN and sparse input."""

    costs: Mapping[str, object] | None
    time_limit: float | None
    workers: int
    seed: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _search_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("costs", "time_limit", "workers", "seed")}


def require_answer(status: Status, stopped: Stop, what: str) -> None:
    """Ends a fit that has no answer, and warns of one that has no proof."""
    if stopped is Stop.INTERRUPTED:
        raise KeyboardInterrupt  # Ctrl-C must end a whole search over parameters, not one fit.
    if status is Status.UNKNOWN:
        raise TimeoutError(f"no {what} was found before the {stopped}")
    if status is Status.FEASIBLE:
        message = f"the {what} is valid, but the {stopped} came before a proof that it is best"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
