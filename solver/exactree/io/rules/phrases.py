"""Tests of numbers and dates as people type them in words, such as `at most 5`."""

import re

from exactree.io.rules.grammar import LONGEST_TEST
from exactree_models.dates import as_day
from exactree_models.errors import InputError

_N = r"(?:[-+]?(?:(?:0|[1-9]\d*+)(?:\.\d++)?|\.\d++))"
_DAY = r"(?:\d{4}-\d\d-\d\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_LIKE_A_DATE = re.compile(
    rf"""(?<!\w) (?: \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}
                  | \d\d?\.?[- ]{_MONTH},?[- ](?:\d\d){{1,2}}
                  | {_MONTH}\ \d\d?,?\ \d{{4}} ) (?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_DATE_TEST = re.compile(rf"[<>]=? ?{_DAY}|{_DAY} ?(?:[<>]|\.\.)|\({_DAY}.*\]$|\[{_DAY}.*\)$")
_TO = "(?:[-~]|to|through|thru)"
_INFINITY, _ENDS = "(?:inf|infinity|∞)", r" ?(?:[,;]|\.\.) ?"
_MORE = "more|greater|higher|larger|older|over|above|up"
_LESS = "less|fewer|lower|smaller|younger|under|below"


def _phrases(*pairs: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    """Each stands between two separators, and is rewritten in signs."""
    start, end = r"(?:^|(?<=[,;|({])|(?<= or )|(?<= and )) ?", r"(?=$| ?[,;|)}&]| or | and )"
    return [(re.compile(f"{start}(?:{text}){end}", re.IGNORECASE), signs) for text, signs in pairs]


_OF_NUMBERS = _phrases(
    (rf"between ({_N}) (?:and|&) ({_N})(?: inclusive)?", r"[\1..\2]"),
    (rf"(?!\d{{4}}-\d\d\b)(?:from |between )?({_N}) ?{_TO} ?({_N})", r"\1..\2"),
    (rf"[\[(\]]-{_INFINITY}{_ENDS}({_N})\]", r"<=\1"),
    (rf"[\[(\]]-{_INFINITY}{_ENDS}({_N})[)\[]", r"<\1"),
    (rf"\[({_N}){_ENDS}\+?{_INFINITY}[\])\[]", r">=\1"),
    (rf"[(\]]({_N}){_ENDS}\+?{_INFINITY}[\])\[]", r">\1"),
    (rf"({_N}) ?(?:\+|\.\.|plus|(?:or|and|&) (?:{_MORE}))", r">=\1"),
    (rf"({_N}) (?:or|and|&) (?:{_LESS})", r"<=\1"),
    (rf"(?:=>|at least|min\.?|minimum|from|no (?:{_LESS}) than) ?({_N})", r">=\1"),
    (rf"(?:=<|\.\.|at most|max\.?|maximum|up to|no (?:{_MORE}) than) ?({_N})", r"<=\1"),
    (rf"(?:over|above|(?:{_MORE}) than) ({_N})", r">\1"),
    (rf"(?:under|below|(?:{_LESS}) than) ({_N})", r"<\1"),
)
_OF_DATES = _phrases(
    (rf"between ({_DAY}) (?:and|&) ({_DAY})(?: inclusive)?", r"[\1..\2]"),
    (rf"(?:from |between )?({_DAY}) ?{_TO} ?({_DAY})", r"\1..\2"),
    (rf"({_DAY}) ?(?:\.\.|onwards?|(?:or|and|&) (?:later|after))", r">=\1"),
    (rf"({_DAY}) (?:or|and|&) (?:earlier|before)", r"<=\1"),
    (rf"(?:=>|from|since|on or after) ?({_DAY})", r">=\1"),
    (rf"(?:=<|\.\.|up to|on or before) ?({_DAY})", r"<=\1"),
    (rf"(?:after|later than) ({_DAY})", r">\1"),
    (rf"(?:before|earlier than) ({_DAY})", r"<\1"),
)
_AMOUNT = r"[$€£]?-?\d[\d.,]*+"
_IN_A_CYCLE = (
    r"(\d\d?:\d\d|q[1-4]|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
    r"|(jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sept?|oct|nov|dec)(.?.?ber)?)"
)
# What is left in a label only if a condition was not understood.
UNREAD = re.compile(
    rf"""[<>{{}}|;±∞] | \.\. | ^[=!¬~\[\]] | ^\([^()]*\]$ | ^(not|any|all)\b[ (]
       | \ (and|&)\ not\b | \ (but|except)\b
       | ^(n\.?/?a\.?|nan|[*._]|both|either|default|rest|otherwise|else|any|all|no\ matter)$
       | ^(every(thing|one|body)?|(the\ )?others)$ | ^\* | \*$
       | ^(between|from|up\ to|at\ (least|most)|over|under|above|below|before|after|since|until
           |(no\ )?({_MORE}|{_LESS})\ than|(min|max)(imum|\.)?)\ [^\d]{{0,20}}\d
       | ^between\ .*\ and\ | \d.*\ (to|through|thru|until|-)\ \W?\d
       | ^{_AMOUNT}\ ?[a-z%]*+\ ?(\+|-$|(or|and|&)\ ({_MORE}|{_LESS}))
       | ^(?!\d{{4}}-\d\d$){_AMOUNT}\ ?[a-z%]{{0,5}}\ ?[-~]\ ?{_AMOUNT}\ ?[a-z%]*+$
       | ^{_IN_A_CYCLE}\ ?{_TO}\ ?{_IN_A_CYCLE}$ | ^[a-z]\ ?-\ ?[a-z]$
    """,
    re.IGNORECASE | re.VERBOSE,
)
IN_SIGNS = re.compile(rf"[\[(]{_N}\.\.{_N}[\])]|[<>]=? ?{_N}", re.ASCII)
OR_BEYOND = re.compile(rf" or ({_MORE}|{_LESS}|later|earlier|better|worse)$", re.IGNORECASE)


def in_signs(text: str, *, of_dates: bool = False) -> str:
    """`at most 5` as `<=5`. Dates must be written as 2025-01-31."""
    if len(text) < LONGEST_TEST and re.search(r"\d", text):
        for phrase, signs in _OF_DATES if of_dates else _OF_NUMBERS:
            text = phrase.sub(signs, text)
    return text


def mentions_a_date(text: str) -> bool:
    return bool(_LIKE_A_DATE.search(text))


def tests_a_date(text: str) -> bool:
    """Whether it compares with a date, or has a range of dates. A date alone may be a label."""
    text, dates = _LIKE_A_DATE.subn("2000-01-01", text)
    return dates > 0 and bool(_DATE_TEST.search(in_signs(text, of_dates=True)))


def with_plain_dates(text: str) -> str:
    """Each date written as 2025-01-31."""
    return _LIKE_A_DATE.sub(_plain_date, text)


def _plain_date(match: re.Match[str]) -> str:
    if (day := as_day(match[0])) is None:
        raise InputError(f"{match[0]} is no date with a year of four digits, such as 2025-01-31")
    return day.name
