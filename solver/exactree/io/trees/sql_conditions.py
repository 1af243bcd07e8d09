"""A branch's condition in standard SQL.

A column may be typed or hold text, and engines differ in how they compare the two. So each test
reads its column as text first, and as a number only once that text is a numeral.
"""

import re
from collections.abc import Iterable, Sequence
from math import inf

from exactree.io.trees.languages import Language
from exactree.io.trees.outline import OutlineStep
from exactree_models.domains import Date, Integer
from exactree_models.errors import InputError
from exactree_models.features import Compare, Feature
from exactree_models.tree import Ask, Tree
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    OTHER,
    Number,
    as_number,
    identity,
    number_text,
    symbol,
)

ADVICE = "save this tree as .js or .py"
_MOST_DECIMAL = 10**38
_NO_NUMBER = ("", MISSING, "na", "nan", "n/a", "null")


class SqlConditions(Language):
    AND, OR, TRUE = "AND", "OR", "1 = 1"

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._columns: dict[bytes, str] = {}
        self._spelled: dict[tuple[str, ...], str] = {}

    def condition(self, step: OutlineStep) -> str:
        """What `predict` refuses, such as a word among numbers, passes no condition."""
        (node, _, _), reply = step
        condition = super().condition(step)
        if len(reply.tests) + reply.takes_rest > 1:
            condition = f"({condition})"
        if not isinstance(node, Ask):
            return condition
        feature = self.tree.feature_named[node.feature]
        is_open = reply.takes_rest and feature.is_number and not node.is_split
        if is_open or feature.ranges or type(feature) is Integer:
            return f"{condition} AND ({self._is_allowed(feature)} OR {self.is_missing(feature)})"
        return condition

    def _is_allowed(self, feature: Feature) -> str:
        if feature.levels:
            return self._is_spelled(feature, feature.levels)
        read = self._day(feature) if isinstance(feature, Date) else self._number(feature)
        tests = [f"{read} = ROUND({read})" if type(feature) is Integer else f"{read} IS NOT NULL"]
        spans = [
            [Compare(">=", least)] * (least > -inf) + [Compare("<=", greatest)] * (greatest < inf)
            for least, greatest in feature.ranges
        ]
        if spans and all(spans):
            inside = (" AND ".join(self.compares(feature, end) for end in span) for span in spans)
            tests.append(f"({' OR '.join(inside)})")
        return " AND ".join(tests)

    def none_of(self, tests: Sequence[str]) -> str:
        # NOT would keep the "unknown" of a comparison with NULL.
        return f"CASE WHEN {' OR '.join(tests)} THEN 1 END IS NULL"

    def compares(self, feature: Feature, test: Compare) -> str:
        threshold = test.threshold
        if feature.levels:
            passing = [level for rank, level in enumerate(feature.levels) if test.holds(rank)]
            return self._is_spelled(feature, passing)
        if isinstance(feature, Date):
            return f"{self._day(feature)} {test.op} {quoted(symbol(threshold))}"
        number = self._number(feature)
        if not FLOAT_WHOLE_LIMIT <= abs(threshold) < _MOST_DECIMAL:
            return f"{number} {test.op} {numeral(threshold)}"
        # Whole numbers that round to the threshold's float are told apart as decimals.
        near, whole = numeral(float(threshold)), f"CAST({self._column(feature)} AS DECIMAL(38, 0))"
        gap = f"WHEN {near} THEN {whole} - ({int(threshold)}) ELSE {number} - ({near})"
        return f"CASE {number} {gap} END {test.op} 0"

    def is_missing(self, feature: Feature) -> str:
        words = [word for word in _NO_NUMBER if feature.rank(word) is None]
        missing = f"LOWER({self._text(feature)}) IN ({_listed(words)})"
        if named := [level for level in feature.levels if level.lower() in words]:
            return f"({missing} AND NOT {self._is_spelled(feature, named)})"
        return missing

    def is_among(self, feature: Feature, values: Sequence[str], *, negated: bool = False) -> str:
        if OTHER in (given := set(values)):
            values, negated = [value for value in feature.values if value not in given], not negated
        test = self._is_spelled(feature, values)
        return f"NOT {test}" if negated else test

    def _is_spelled(self, feature: Feature, values: Sequence[str]) -> str:
        """The test for some categories, in each way that an engine or a file prints them."""
        if (key := (feature.name, *values)) not in self._spelled:
            self._spelled[key] = self._spelling_test(feature, values)
        return self._spelled[key]

    def _spelling_test(self, feature: Feature, values: Sequence[str]) -> str:
        text = self._text(feature)
        for character in feature.unprinted:
            text = f"REPLACE({text}, {quoted(character)}, '')"
        texts = dict.fromkeys(each for value in values for each in _texts(feature, value))
        test = f"{text} IN ({_listed(texts)})" if texts else "1 = 0"
        if stems := [stem for value in values if (stem := _stem(feature, value))]:
            return f"({test} OR RTRIM({text}, '0') IN ({_listed(stems)}))"
        return test

    def _column(self, feature: Feature) -> str:
        name = feature.name
        folded = name.encode(errors="surrogatepass").lower()  # The engines fold only ASCII.
        if (twin := self._columns.setdefault(folded, name)) != name:
            raise InputError(f"SQLite and DuckDB take {twin!r} and {name!r} for one column")
        return quoted(name, '"')

    def _text(self, feature: Feature) -> str:
        return f"COALESCE(TRIM(CAST({self._column(feature)} AS VARCHAR)), '')"

    def _number(self, feature: Feature) -> str:
        """NULL for a word, which SQLite would cast to 0, and for NaN, which DuckDB sorts last."""
        column = self._column(feature)
        text = f"NULLIF(RTRIM(CAST({column} AS VARCHAR), ' -.'), '')"
        is_numeral = f"LTRIM({text}, ' +-.0123456789eE') = ''"
        return f"CASE WHEN {is_numeral} THEN CAST({column} AS DOUBLE PRECISION) END"

    def _day(self, feature: Feature) -> str:
        """A date as ISO text, which sorts as the days do. SQLite has no other kind."""
        text = self._text(feature)
        is_day = f"{text} LIKE '____-__-__' OR {text} LIKE '____-__-___00:00:00'"
        return f"CASE WHEN {is_day} THEN SUBSTRING({text}, 1, 10) END"


def _named(feature: Feature, text: str) -> str | None:
    if not feature.levels:
        return feature.named(text)
    return None if (rank := feature.rank(text)) is None else feature.levels[rank]


def _texts(feature: Feature, value: str) -> list[str]:
    plain = identity(value)
    texts = [value, plain, f"{plain} 00:00:00", f"{plain}T00:00:00"]
    if value == MISSING:
        texts += ["", "NA", "NaN", "nan", "n/a", "N/A", "null", "NULL"]
    if isinstance(number := as_number(plain), float) and "e" in plain:
        texts.append(re.sub(r"^(-?\d)e", r"\1.0e", repr(number)))
    texts += ["true", "True", "TRUE", "false", "False", "FALSE"]
    found = [text for text in texts if _named(feature, text) == value]
    # SQLite stores a truth value as 1 or 0.
    digits = (digit for digit, truth in (("0", "false"), ("1", "true")) if truth in found)
    return found + [digit for digit in digits if _named(feature, digit) is None]


def _stem(feature: Feature, value: str) -> str | None:
    """A numeral without the zeros that may end its fraction, as `2.` is for 2.0 and 2.000."""
    if not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", plain := identity(value), re.ASCII):
        return None
    stem = plain if "." in plain else f"{plain}."
    # Labels such as 1.1 and 1.10 stay apart.
    return stem if all(_named(feature, stem + "0" * n) == value for n in range(4)) else None


def numeral(number: Number) -> str:
    if isinstance(number, int) and abs(number) >= _MOST_DECIMAL:
        raise InputError(f"SQL holds no whole number of more than 38 digits; {ADVICE}")
    text = number_text(number)
    # Without an exponent it is a decimal, which an engine may round to another float.
    return f"{text}e0" if isinstance(number, float) and "e" not in text and len(text) > 15 else text


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(map(quoted, texts))


def quoted(text: str, quote: str = "'") -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"SQL cannot hold the text {text!r:.60}; {ADVICE}")
    return quote + text.replace(quote, 2 * quote) + quote
