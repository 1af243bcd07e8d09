"""A copy of each instance that the report names as a heuristic's worst."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from exactree.experiments.batch.journal import WORST
from exactree.experiments.batch.parcels import unpacked
from exactree.experiments.batch.suites import PlannedJob
from exactree.experiments.generate import problem_text
from exactree.io.files import write_atomically
from exactree_models.errors import InputError
from exactree_models.keys import Key
from exactree_models.table import Table

LONGEST_NAME = 120


def saved_copy(instance: str, planned: Iterable[PlannedJob], folder: Path) -> str | None:
    """Its path in the folder, or None if the instance is not at hand or has no form as a file."""
    for job, load in planned:
        if job.instance != instance or not job.sha256:
            continue
        with suppress(InputError):
            content, name = load(), PurePosixPath(instance).name
            if job.in_memory:
                if isinstance(problem := unpacked(content), Key):
                    return None
                name += ".csv" if isinstance(problem, Table) else ".rules"
                content = problem_text(problem).encode()
            elif hashlib.sha256(content).hexdigest() != job.sha256:
                return None  # The file has changed since it was solved.
            name = re.sub(r"[^\w.=-]", "_", name, flags=re.ASCII)[-LONGEST_NAME:]
            (folder / WORST).mkdir(exist_ok=True)
            write_atomically(folder / (path := f"{WORST}/{job.sha256[:8]}-{name}"), content)
            return path
    return None
