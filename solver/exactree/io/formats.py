"""Which format a text is in: by the file's suffix, or else by how the text starts."""

import re
from enum import StrEnum
from pathlib import PurePath

from exactree.io.text import HEAD_CHARACTERS
from exactree_models.errors import InputError


class Format(StrEnum):
    CSV = "csv"
    ORANGE = "orange"
    ARFF = "arff"
    RSES = "rses"
    RSESLIB = "rseslib"
    RULES = "rules"
    PLA = "pla"
    TRUTH_TABLE = "truth-table"
    DMN = "dmn"
    JRIP = "jrip"
    WITTGENSTEIN = "wittgenstein"


_BY_SUFFIX = {
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".tab": Format.ORANGE,
    ".arff": Format.ARFF,
    ".rules": Format.RULES,
    ".pla": Format.PLA,
    ".tt": Format.TRUTH_TABLE,
    ".dmn": Format.DMN,
}
# These programs have no suffix of their own: RSES shares .tab with Orange.
_BY_START = {
    Format.RSES: r"(TABLE\b.*+\s++)?ATTRIBUTES[ \t]++\d++\s*\n",
    Format.RSESLIB: r"(\\beginheader\s|\w++\s++(conditional|decision),\s*+(nominal|numeric)\s)",
}
_COMMENTS = r"([#%].*+|\s++)*+"
_BY_CONTENT = {
    Format.WITTGENSTEIN: r"\A(<Ruleset )?\[\s*+[\[\]]",
    Format.DMN: r"\A<[?!\w]",
    Format.ARFF: r"^[ \t]*+@attribute\s",
    Format.PLA: r"^[ \t]*+\.(i|mv)[ \t]++\d",
    Format.JRIP: r"JRIP rules:|^[ \t]*+=> [^=\n]++=",
    Format.TRUTH_TABLE: r"\A[-01x*]{2}[-01x* ]*+\s*+\Z",
    Format.RULES: r"\A((#|(feature|cost|k|task)\b).*+\n|\s)*+.*?(->|→|=>| then )",
}


def recognize(file: str, text: str) -> Format:
    suffix = PurePath(file.lower().removesuffix(".gz")).suffix
    head = text[:HEAD_CHARACTERS].lstrip()
    for kind, start in _BY_START.items():
        if re.match(_COMMENTS + start, head, re.IGNORECASE):
            return kind
    if suffix in (".json", ".jsonl") or re.match(r'(\[\s*+)?\{\s*+"[^"\n]*+"\s*+:', head):
        raise InputError("this is JSON, and a table or rules are needed")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    found = (kind for kind, sign in _BY_CONTENT.items() if re.search(sign, head, re.I | re.M))
    return next(found, Format.CSV)
