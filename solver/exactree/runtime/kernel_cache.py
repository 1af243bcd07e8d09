"""Numba's cache of compiled kernels, made so that no fault of the disk can fail a run."""

import hashlib
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled and stored again. One that cannot be stored is only compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, with SciPy's linear algebra. Compiled
        # code needs only its runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # Saving reads the index, which may be damaged and read-only.
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Garbled machine code would crash or answer wrongly, so each entry has a checksum.

    It also holds its key, since a garbled index may point to another entry.
    """

    def save(self, key: object, data: object) -> None:
        entry = self._dump((key, data))
        super().save(key, (zlib.crc32(entry), entry))

    def load(self, key: object) -> object:
        if (stored := super().load(key)) is None:
            return None
        checksum, entry = stored
        if zlib.crc32(entry) != checksum:
            return None
        stored_key, data = pickle.loads(entry)
        return data if stored_key == key else None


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
