"""A fingerprint of a module's source together with all of exactree that it imports."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

_IMPORT = re.compile(r"^from (exactree[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    """The module must be loading or loaded, so that its imports are loaded too."""
    reached = [module]
    for name in reached:
        reached += [other for other in _imports(name) if other not in reached]
    return hashlib.sha256("".join(map(_source, sorted(reached))).encode()).hexdigest()[:12]


@cache
def _source(module: str) -> str:
    return Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")


@cache
def _imports(module: str) -> list[str]:
    named = set()
    for package, members in _IMPORT.findall(_source(module)):
        named |= {package, *(f"{package}.{member}" for member in re.findall(r"\w+", members))}
    return sorted(named & sys.modules.keys())
