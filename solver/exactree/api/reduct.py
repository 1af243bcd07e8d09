"""`reduct`: a proved smallest or cheapest reduct, and on request all of them or their number."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactree.api.reduct_inputs import as_reduction
from exactree.api.reduct_job import ANSWER_FILE, Job
from exactree.api.reduct_results import Names, ReductResult, source_of
from exactree.engines.reducts.run import ReductRun
from exactree.io.files import Location, write_atomically
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.errors import InputError, choose
from exactree_models.limits import DEFAULT_MEMORY_MB

DEFAULT_LIMIT = 1_000_000


def reduct(
    source: Any,
    *,
    engine: str = "auto",
    costs: Mapping[str, object] | None = None,
    preserve: str = "discernibility",
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    all: bool = False,
    count: bool = False,
    limit: int = DEFAULT_LIMIT,
    on_reduct: Callable[[Names], object] | None = None,
    out: Location | None = None,
    export: Location | None = None,
    proof: Location | None = None,
    time_limit: float | None = None,
    workers: int = 1,
    seed: int = 0,
    memory: int = DEFAULT_MEMORY_MB,
    progress: Callable[[str], object] | None = None,
) -> ReductResult:
    """A smallest reduct of a table, or with `costs` a cheapest one, and the core.

    `all` lists up to `limit` reducts, to `on_reduct` if that is given, and `count` counts them all.
    `out` gets the reduced table, `export` the hitting-set model, and the folder `proof` a
    refutation of any better answer.
    """
    reduction = as_reduction(source, preserve, include, exclude, costs)
    if limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    race = ReductRun(reduction, Deadline(time_limit), Settings(workers, seed, memory))
    job = Job(race, choose(EngineName, engine, "engine"), limit if all else 0, count, on_reduct)
    job.plan_files(out=out, export=export, proof=proof)
    job.run(progress)
    result = job.result()
    if out is not None and result.reduct is not None:
        result.save(out)
        result = replace(result, files={**result.files, "out": str(out)})
    if proof is not None and race.finished:
        answer = json.dumps(result.to_json(), indent=1) + "\n"
        write_atomically(Path(proof, ANSWER_FILE), answer, source=source_of(reduction.table))
    return result
