"""What a proof amounts to."""

from enum import StrEnum


class Status(StrEnum):
    """What is proved. Why the run stopped is a separate matter."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"
