"""Ways to pick the next question in a state, without looking ahead. Each bisects numbers."""

from collections.abc import Callable
from typing import TypeAlias

from exactree.engines.symbolic.residuals import Residuals, State
from exactree_models.features import Question
from exactree_models.rules import codes_in
from exactree_models.tasks import First

Policy: TypeAlias = Callable[[Residuals, State], Question]

# The heuristic looks for its rule among so many of the first undecided ones.
RULES_IN_VIEW = 64


def by_gamma(residuals: Residuals, state: State) -> Question:
    """Algorithm U with γ_W, the number of unmet conditions in the members that may still apply."""
    features = codes_in(state.features)
    # Bit i of each rule's number of unmet conditions, as a mask of rules.
    digits = [0] * len(features).bit_length()
    for feature in features:
        carry, place = residuals.hanging_on(state, feature), 0
        while carry:
            digits[place], carry, place = digits[place] ^ carry, digits[place] & carry, place + 1
    counted = [(place, rules) for place, rules in enumerate(digits) if rules]
    best, chosen = -1, Question(-1)
    for feature in features:
        concerned = residuals.hanging_on(state, feature)
        for question in residuals.bisections(state, feature):
            gains = []
            for mask in filter(None, residuals.branches(state, question)):
                failing, hanging = residuals.effect(feature, mask)
                gain = (concerned & ~(failing | hanging)).bit_count()
                for place, rules in counted:
                    gain += (failing & rules).bit_count() << place
                gains.append(gain)
            if min(gains) > best:
                best, chosen = min(gains), question
    return chosen


def by_parts(residuals: Residuals, state: State) -> Question:
    """As `by_gamma`, but finishing one independent part first: far more states then recur."""
    return by_gamma(
        residuals, min(residuals.parts(state), key=lambda part: part.features.bit_count())
    )


def by_rule(residuals: Residuals, state: State) -> Question:
    """The heuristic: takes the first rule or the shortest, and asks its busiest feature."""
    if isinstance(residuals.task, First):
        features = residuals.open_features(state, (state.rules & -state.rules).bit_length() - 1)
    else:
        rules, options = state.rules, list[int]()
        while rules and len(options) < RULES_IN_VIEW:
            options.append(residuals.open_features(state, (rules & -rules).bit_length() - 1))
            rules &= rules - 1
        features = min(options, key=int.bit_count)
    feature = max(codes_in(features), key=lambda at: residuals.hanging_on(state, at).bit_count())
    questions = residuals.questions(state, feature)
    return questions[len(questions) // 2]


def usual_policy(residuals: Residuals) -> Policy:
    return by_gamma if residuals.is_family else by_rule
