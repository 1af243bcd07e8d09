"""What `rules` is asked for: the problem as its engines take it, and the way back to rules."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache

import numpy as np

from exactree.checker.systems import single_answers
from exactree.engines.covers.merging import answers_overlap, merged
from exactree.runtime.deadline import Deadline
from exactree_models.conditions import Rule, Term
from exactree_models.covers import Cover, Labels, deciding, unmatched_answer
from exactree_models.errors import InputError, unknown
from exactree_models.expansion import expand
from exactree_models.features import Feature
from exactree_models.hit_policies import LogicFunction
from exactree_models.listing import Listing, list_table
from exactree_models.ordinals import with_every_cut
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tasks import NAMING_RULES, Decisions, First
from exactree_models.terms import term_allowing, terms_of
from exactree_models.values import Answer, answer_key, answer_text, identity

#: What the writers need to know of the source's file.
KEPT_READING = ("file", "decision", "outputs")


class RuleRequest:
    def __init__(self, source: Problem, default: Answer, equations: bool) -> None:
        self.source, self.equations = source, equations
        #: The source with decisions for answers.
        self.problem = source if isinstance(source, Table) else deciding(source)
        self.labels = Labels(None if default is None else _answer_called(default, source))
        self._reading = {key: source.reading[key] for key in KEPT_READING if key in source.reading}
        if isinstance(source, Table):
            self._reading["decision"] = source.decision.name
        self.features = source.features
        if isinstance(source, Table) and equations:  # Every value is a symbol, numbers too.
            self.features = tuple(
                Feature(name, tuple(values)) for name, values, _ in source.columns
            )
        elif isinstance(source, Table):
            self.features = tuple(with_every_cut(f) if f.levels else f for f in source.features)
        for feature in self.features if equations else ():
            if feature.reads_numerals and feature.size > 1:
                cause = f"{feature.name} is a number, and no equations cover a range of it"
                raise InputError(f"{cause}; leave out --equations and --each")

    def listing(self, deadline: Deadline) -> Listing:
        """The inputs, as codes of `features`."""
        if not isinstance(table := self.problem, Table):
            return expand(table, deadline.check)
        listing = list_table(table)
        assert listing.origin
        codes, firsts = listing.codes.copy(), listing.origin.first_rows
        for at, (_, values, own) in enumerate(table.columns):
            if self.equations:
                codes[:, at] = own[firsts]
            elif self.features[at].levels:
                codes[:, at] = np.array(list(map(self.features[at].code, values)))[own[firsts]]
        return replace(listing, features=self.features, codes=codes)

    def system(self, cover: Cover) -> RuleSystem:
        source, features, answers = self.source, self.features, self.labels.answers
        term = cache(self._term)
        rules = [
            Rule([term(*each) for each in sorted(box.items())], answers[a]) for box, a in cover
        ]
        if isinstance(source, Table):
            # The rules bring the few thresholds that they use.
            features = tuple(replace(f, cuts=()) if f.reads_numerals else f for f in features)
        return RuleSystem(rules, features, default=answers[0], task="first", reading=self._reading)

    def merged(self, deadline: Deadline) -> RuleSystem | None:
        """The source with fewer of its own rules, where a cover may take many more."""
        source = self.source
        assert isinstance(source, RuleSystem)
        task = Decisions() if isinstance(source.task, NAMING_RULES) else source.task
        if self.equations or not isinstance(task, First | Decisions):
            return None
        own = list(zip(source.masks, source.ranks, strict=True))
        sizes = [feature.size for feature in source.features]
        has_own_else = self.labels.has_default([unmatched_answer(source)])
        if has_own_else and not answers_overlap(own, sizes, deadline):
            return None  # The source's rules are a cover, so the search starts from no more.
        if len(found := merged(own, sizes, isinstance(task, First), deadline)) == len(own):
            return None
        answers = source.distinct_decisions
        rules = [Rule(terms_of(source.features, box), answers[rank]) for box, rank in found]
        return RuleSystem(
            rules, source.features, default=source.default, task=task.name, reading=self._reading
        )

    def _term(self, at: int, mask: int) -> Term:
        feature, code = self.features[at], mask.bit_length() - 1
        if not self.equations:
            return term_allowing(feature, mask)
        is_level = code < feature.intervals
        value = feature.levels[code] if is_level else feature.values[code - feature.intervals]
        return Term(feature.name, (value,))


def _answer_called(given: Answer, problem: Problem) -> Answer:
    """The problem's answer that a user means, in whatever spelling."""
    if isinstance(problem, Table):
        known = list(problem.classes)
    elif isinstance(logic := problem.task, LogicFunction):
        if len(bits := answer_text(given)) != logic.width or bits.strip("01"):
            raise InputError(f"--else needs a 0 or a 1 for each output, as in {'0' * logic.width}")
        return int(bits) if logic.width == 1 else bits
    else:
        known = [answer for answer in single_answers(problem) if answer not in (None, ())]
    spellings: tuple[Callable[[Answer], Hashable], ...]
    spellings = answer_key, answer_text, lambda answer: identity(answer_text(answer))
    for spelling in spellings:
        for answer in known:
            if spelling(answer) == spelling(given):
                return answer
    raise unknown("answer", answer_text(given), dict.fromkeys(map(answer_text, known)))
