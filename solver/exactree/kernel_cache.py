"""Numba's cache of compiled kernels, made so that no fault of the disk can fail a run."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled and stored again. One that cannot be stored is only compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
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
