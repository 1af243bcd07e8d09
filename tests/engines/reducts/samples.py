import numpy as np

from exactree import Table
from exactree.runtime.deadline import Deadline, Stop


def random_table(rows, width, values=2, seed=0):
    random = np.random.default_rng(seed)
    return Table(random.integers(values, size=(rows, width)), random.integers(2, size=rows))


def stop_at_check(monkeypatch, count):
    """Makes time run out at the first deadline that is looked at so many times from now."""
    looks = iter(range(count))

    def check(deadline, check=Deadline.check):
        if next(looks, None) is None:
            deadline.stop(Stop.TIME_LIMIT)
        check(deadline)

    monkeypatch.setattr(Deadline, "check", check)
