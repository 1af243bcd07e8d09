"""What a job computes."""

import time
from pathlib import Path
from typing import Any

import exactree
from exactree import RuleSystem
from exactree.api.goals import new_run
from exactree.api.results import Status
from exactree.api.routing import listing_of
from exactree.engines.greedy.heuristics import heuristic_of, heuristic_tree
from exactree.engines.greedy.tables import MEASURES, greedy_tree
from exactree.experiments.batch.jobs import (
    BOUNDS,
    HEURISTICS,
    REDUCT,
    BatchJob,
    JobFailure,
    Record,
    TreeMeasure,
)
from exactree.experiments.batch.parcels import unpacked
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.costs import Goal
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.keys import Key
from exactree_models.problems import Problem

LIBRARIES_MB = 400
LEAST_ENGINE_MB = 16
# The parts of a result that a record has no use for, or states in its own way.
_LEFT_OUT = ("tree", "problem", "minimize", "engine")


def measure(job: BatchJob, path: Path) -> Record:
    """The outcome of a job whose instance has been copied to `path`. It raises nothing."""
    started = time.perf_counter()
    try:
        problem = (
            unpacked(path.read_bytes()) if job.in_memory else exactree.read(path, **job.reading)
        )
        if job.task and isinstance(problem, RuleSystem):
            problem = problem.with_task(job.task)
        spent = time.perf_counter() - started
        found = _result(job, problem, job.time_limit and max(0.0, job.time_limit - spent))
    except InputError as error:
        error.file = None
        return {"stopped": JobFailure.BAD_INPUT, "error": str(error)}
    except WrongAnswerError as error:
        return {"stopped": JobFailure.WRONG_ANSWER, "error": str(error)}
    except MemoryError:
        return {"stopped": Stop.MEMORY_LIMIT, "error": "the machine ran out of memory"}
    except Exception as error:
        return {"stopped": JobFailure.CRASH, "error": f"{type(error).__name__}: {error}"}
    kind = {RuleSystem: "rules", Key: "key"}.get(type(problem), "table")
    kept = {key: value for key, value in found.items() if key not in _LEFT_OUT}
    if job.certify and "certified" not in kept:
        kept |= {"certified": False, "uncertified": f"the measure {job.measure} has none yet"}
    return {**kept, "kind": kind, "solved_by": found.get("engine")}


def _function(job: BatchJob) -> Any:
    return job.function and unpacked(job.function)


def _result(job: BatchJob, problem: Problem | Key, time_limit: float | None) -> dict[str, Any]:
    if job.measure == HEURISTICS:
        return _heuristics(job, as_problem(problem), Deadline(time_limit))
    # An engine that keeps to its cap hands in its bounds, and one that is killed does not.
    memory = max(LEAST_ENGINE_MB, min(job.memory_limit // 2, job.memory_limit - LIBRARIES_MB))
    shared: dict[str, Any] = {"time_limit": time_limit, "seed": job.seed, "memory": memory}
    if job.measure == BOUNDS:
        return _bounds(problem, shared | {"measure": _function(job)})
    shared |= {"engine": job.engine, "certify": job.certify}
    if job.measure == REDUCT:
        return exactree.reduct(problem, **shared).to_json()
    goal = TreeMeasure.parse(job.measure)._asdict() | job.options
    return exactree.solve(problem, heuristic=_function(job), **goal, **shared).to_json()


def _bounds(problem: Problem | Key, settings: dict[str, Any]) -> dict[str, Any]:
    """Its value is h^d, and it counts as optimal once h^a is proved too."""
    result = exactree.bounds(problem, **settings)
    lower, upper = result.intervals["ddt_depth"]
    status = Status.UNKNOWN if upper is None else Status.FEASIBLE
    if result.ddt_depth is not None and result.ndt_depth is not None:
        status = Status.OPTIMAL
    return {**result.to_json(), "status": status, "value": upper, "lower_bound": lower}


def _heuristics(job: BatchJob, problem: Problem, deadline: Deadline) -> dict[str, Any]:
    """The checked costs of the tree of the job's heuristic, or of each of the greedy engine's."""
    costs: dict[str, object] = {}

    def work() -> None:
        listing = listing_of(problem, deadline)
        run = new_run(problem, Goal(), deadline)
        for name in [job.heuristic] if job.heuristic else MEASURES:
            if job.heuristic:
                verdict = run.offer(heuristic_tree(listing, heuristic_of(_function(job)), deadline))
            else:
                verdict = run.offer(greedy_tree(listing, name, deadline))
            costs[name] = verdict.costs_to_json()

    deadline.run(work)
    status = Status.FEASIBLE if costs else Status.UNKNOWN
    return {"status": status, "heuristics": dict(costs), **deadline.timing()._asdict()}
