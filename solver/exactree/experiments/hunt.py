"""`hunt`: a search among small rule systems for the widest gap between two depths."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeAlias

from exactree import Rule, RuleSystem, bounds, rules_text, solve
from exactree.api.results import BaseResult
from exactree.engines.greedy.algorithm_u import gamma_of
from exactree.engines.greedy.heuristics import Heuristic, heuristic_of
from exactree.engines.greedy.measures import Measure
from exactree.experiments.families.family import SEED, IntRange
from exactree.io.arguments import HeuristicLike
from exactree.io.files import (
    Location,
    require_writable,
    saving,
    write_atomically,
)
from exactree.runtime.deadline import Deadline, Stop, Stopped
from exactree_models.errors import InputError, WrongAnswerError, choose
from exactree_models.limits import require_at_most

MAX_INPUTS = 2**16
DECISIONS = 3
LONGEST_NEW_RULE = 3
# A walk that finds nothing better for this many steps starts afresh.
PATIENCE = 400
# A step that lowers the promise by this much is taken with probability 1/e.
TEMPERATURE = 0.02
SKIP_BONUS = 0.08


class DepthGap(StrEnum):
    GREEDY = "greedy"
    NDT = "ndt"

    @property
    def names(self) -> tuple[str, str]:
        return ("greedy", "h^d") if self is DepthGap.GREEDY else ("h^d", "h^a")

    @property
    def json_keys(self) -> tuple[str, str]:
        return (
            ("greedy_depth", "ddt_depth") if self is DepthGap.GREEDY else ("ddt_depth", "ndt_depth")
        )


class Draft(NamedTuple):
    """A rule as sorted pairs of a feature's index and a value, and a decision."""

    conditions: tuple[tuple[int, int], ...]
    decision: int


Drafts: TypeAlias = tuple[Draft, ...]


class Measured(NamedTuple):
    drafts: Drafts
    larger: int
    smaller: int

    @property
    def ratio(self) -> Fraction:
        return Fraction(self.larger, self.smaller) if self.smaller else Fraction(0)

    @property
    def promise(self) -> float:
        """Most systems have the ratio 1. It can rise only where the best tree skips features."""
        return float(self.ratio) + SKIP_BONUS * (len(_used(self.drafts)) - self.smaller)


@dataclass(frozen=True, kw_only=True)
class HuntResult(BaseResult):
    """What `hunt` returns. It prints as a .rules file.

    Attributes
    ----------
    gap : str
        "greedy" or "ndt".
    system : RuleSystem or None
        The worst system found, or None if time ran out before one that needs a question.
    depths : (int, int) or None
        Its two depths, both proved: greedy and h^d, or h^d and h^a.
    ratio : Fraction or None
        The first depth over the second.
    tried : int
        How many systems were measured.
    guaranteed : int
        On how many of them algorithm U's logarithmic bound applied, and so was checked.
    """

    json_keys = ("gap", "ratio", "tried", "guaranteed")

    gap: DepthGap
    system: RuleSystem | None = field(repr=False)
    depths: tuple[int, int] | None
    tried: int
    guaranteed: int

    @property
    def ratio(self) -> Fraction | None:
        return self.depths and Fraction(*self.depths)

    def _more_json(self) -> dict[str, object]:
        depths = dict(zip(self.gap.json_keys, self.depths or (None, None), strict=True))
        return {**depths, "rules": self.system and str(self), "problem": self.system}

    def __str__(self) -> str:
        """The system as a .rules file, with its ratio in a comment."""
        if self.system is None or self.depths is None:
            return f"nothing found among {self.tried:,} systems"
        ratio = f"{' / '.join(self.gap.names)} = {self.depths[0]} / {self.depths[1]}"
        return f"# {ratio}\n{rules_text(self.system).rstrip()}"


def hunt(
    gap: str = "greedy",
    *,
    heuristic: HeuristicLike | None = None,
    gamma: Measure | str | None = None,
    n: int = 6,
    rules: int = 6,
    k: int = 2,
    task: str = "all-rules",
    tries: int = 3_000,
    seed: int = 0,
    time_limit: float | None = None,
    out: Location | None = None,
    progress: Callable[[str], object] | None = None,
) -> HuntResult:
    """Searches small rule systems for the widest gap between two depths.

    No rule or condition can be taken from the system that it finds without lowering the ratio.

    Parameters
    ----------
    gap : {"greedy", "ndt"}
        The ratio to make large: the greedy depth over h^d, or h^d over h^a.
    heuristic
        The greedy tree is that of this heuristic, as `solve` takes it, and not algorithm U's.
    gamma
        The measure of algorithm U, as `algorithm_u` takes it, or "MODULE:FUNCTION". A function of
        the system and the equations known so far serves every system.
    n, rules
        The most features and the most rules of a system.
    k
        How many values each feature has. `k ** n` is at most 65,536.
    task
        What the systems answer, as in `solve`.
    tries
        How many systems to measure.
    seed
        The same seed gives the same result, unless the time limit comes first.
    time_limit
        Seconds after which the worst system so far is returned.
    out
        A .rules file to save the system in. If that fails, the `OSError` has the `result`.
    progress
        Called with a line of text while the search lasts.

    Returns
    -------
    HuntResult
        The system, its two depths and their ratio.

    Examples
    --------
    >>> import exactree
    >>> exactree.hunt("ndt", n=4, rules=3, task="any", tries=60).depths
    (4, 2)
    """
    sizes = {
        "n": (n, 1, 16),
        "rules": (rules, 1, 200),
        "k": (k, 2, 16),
        "tries": (tries, 1, 10**12),
    }
    for name, (given, least, most) in sizes.items():
        IntRange(name, least, most).checked(name, given)
    require_at_most(k**n, MAX_INPUTS, "inputs", "hunt with fewer features or values")
    if out is not None:
        if Path(out).suffix.lower() != ".rules":
            raise InputError("the file's name must end in .rules", str(out))
        require_writable(out)
    random, deadline = Random(SEED.checked("seed", seed)), Deadline(time_limit)
    hunter = _Hunter(choose(DepthGap, gap, "gap called"), n, rules, k, task, random, deadline)
    if (heuristic is not None) + (gamma is not None) + (hunter.gap is DepthGap.NDT) > 1:
        raise InputError("give only one of a heuristic, a measure γ and the gap ndt")
    hunter.heuristic = None if heuristic is None else heuristic_of(heuristic)
    hunter.gamma = None if gamma is None else gamma_of(gamma)

    def report() -> None:
        if progress:
            progress(f"{hunter.tried:,} systems tried, largest ratio {hunter.best.ratio}")

    deadline.run(lambda: hunter.walk(tries), report)
    best = hunter.best
    system, depths = (hunter.system(best.drafts), best[1:]) if best.ratio else (None, None)
    result = HuntResult(
        gap=hunter.gap,
        system=system,
        depths=depths,
        tried=hunter.tried,
        guaranteed=hunter.guaranteed,
        timing=deadline.timing(),
    )
    if out is not None and system:
        with saving(result):
            write_atomically(out, f"{result}\n")
    return result


@dataclass
class _Hunter:
    """Simulated annealing at one temperature. Each new record is shrunk at once."""

    gap: DepthGap
    n: int
    most_rules: int
    k: int
    task: str
    random: Random
    deadline: Deadline
    heuristic: Heuristic | None = None
    gamma: Measure | str | None = None
    tried: int = 0
    guaranteed: int = 0
    best: Measured = field(default=Measured((), 0, 0))

    def system(self, drafts: Drafts) -> RuleSystem:
        """Unused features are left out. The rest keep their order, which breaks greedy's ties."""
        names = {feature: f"f{number}" for number, feature in enumerate(_used(drafts), 1)}
        rules = [Rule({names[f]: value for f, value in pairs}, d) for pairs, d in drafts]
        return RuleSystem(rules, k=self.k, task=self.task)

    def walk(self, tries: int) -> None:
        while self.tried < tries:
            size = self.random.randint(1, self.most_rules)
            here = self._measured(tuple(self._new_rule() for _ in range(size)))
            peak, give_up = here.promise, self.tried + PATIENCE
            while True:
                if here.ratio > self.best.ratio:
                    self._shrink(here)
                if here.promise > peak:
                    peak, give_up = here.promise, self.tried + PATIENCE
                if self.tried >= min(tries, give_up):
                    break
                step = self._measured(self._changed(here.drafts))
                loss = max(0, here.promise - step.promise)
                if self.random.random() < math.exp(-loss / TEMPERATURE):
                    here = step

    def _measured(self, drafts: Drafts) -> Measured:
        self.deadline.check()
        larger, smaller = self._depths(self.system(drafts))
        if larger is None or smaller is None:
            raise Stopped
        self.tried += 1
        return Measured(drafts, larger, smaller)

    def _depths(self, system: RuleSystem) -> tuple[int | None, int | None]:
        if self.heuristic is not None:
            greedy, best = solve(system, heuristic=self.heuristic), solve(system)
            if not (greedy.tree and best.status.is_proved and best.value is not None):
                raise Stopped
            return greedy.tree.depth, int(best.value)
        found = bounds(system, measure=self.gamma)
        if found.broken:
            raise WrongAnswerError(f"{found.broken[0].name} is broken on:\n{rules_text(system)}")
        self.guaranteed += found.no_greedy_bound is None and found.stopped is Stop.FINISHED
        if self.gap is DepthGap.GREEDY:
            return found.greedy_depth, found.ddt_depth
        return found.ddt_depth, found.ndt_depth

    def _shrink(self, find: Measured) -> None:
        smaller: Measured | None = find
        while smaller:
            self.best = smaller
            options = map(self._measured, _with_less(smaller.drafts))
            smaller = next((each for each in options if each.ratio >= self.best.ratio), None)

    def _new_rule(self) -> Draft:
        length = self.random.randint(1, min(self.n, LONGEST_NEW_RULE))
        features = sorted(self.random.sample(range(self.n), length))
        conditions = tuple((feature, self.random.randrange(self.k)) for feature in features)
        return Draft(conditions, self.random.randrange(DECISIONS))

    def _changed(self, drafts: Drafts) -> Drafts:
        random = self.random
        at = random.randrange(len(drafts))
        conditions, decision = dict(drafts[at].conditions), drafts[at].decision
        move = random.choice(["add", "drop", "set", "set", "unset", "swap", "decide"])
        if move == "add" and len(drafts) < self.most_rules:
            return (*drafts[:at], self._new_rule(), *drafts[at:])
        if move == "drop" and len(drafts) > 1:
            return drafts[:at] + drafts[at + 1 :]
        if move == "decide" and self.task not in ("all-rules", "any", "count"):
            decision = (decision + random.randrange(1, DECISIONS)) % DECISIONS
        else:
            if move in ("unset", "swap"):
                del conditions[random.choice(list(conditions))]
            if move != "unset" or not conditions:
                conditions[random.randrange(self.n)] = random.randrange(self.k)
        return (*drafts[:at], Draft(tuple(sorted(conditions.items())), decision), *drafts[at + 1 :])


def _used(drafts: Drafts) -> list[int]:
    return sorted({feature for conditions, _ in drafts for feature, _ in conditions})


def _with_less(drafts: Drafts) -> Iterator[Drafts]:
    """The systems with one rule less, then those with one condition less."""
    if len(drafts) > 1:
        yield from (drafts[:at] + drafts[at + 1 :] for at in range(len(drafts)))
    for at, (conditions, decision) in enumerate(drafts):
        for dropped in conditions if len(conditions) > 1 else ():
            kept = tuple(pair for pair in conditions if pair != dropped)
            yield (*drafts[:at], Draft(kept, decision), *drafts[at + 1 :])
