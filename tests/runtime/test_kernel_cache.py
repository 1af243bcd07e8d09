import importlib
import importlib.util
import subprocess
import sys

import pytest

from exactree.runtime import kernel_cache
from exactree.runtime import kernel_cache as fingerprints

SOURCE = """
from exactree.runtime.kernels import kernel

@kernel("int64(int64)")
def triangle(n):
    return n + triangle(n - 1) if n else 0
"""

WITH_HELPER = """
import sys
import numpy as np
from exactree.runtime.kernels import helper, kernel

@helper("int64(int64)")
def triangle(n):
    return n + triangle(n - 1) if n else 0

@kernel(allocates=True)
def triangles(count):
    return np.array([triangle(n) for n in range(count)])

print(len(triangle.signatures), triangles(5), len(triangle.signatures), end=" ")
print("scipy.linalg" in sys.modules)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the kernel afresh, as a new process would, and says whether the cache served it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (path := tmp_path / "cached_kernel.py").write_text(SOURCE)

    def is_from_cache():
        spec = importlib.util.spec_from_file_location(path.stem, path)
        monkeypatch.setitem(sys.modules, path.stem, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.triangle(10) == 55
        return bool(module.triangle.stats.cache_hits)

    return is_from_cache


def flipped(data):
    middle = len(data) // 2
    return (
        data[:middle] + bytes(byte ^ 1 for byte in data[middle : middle + 9]) + data[middle + 9 :]
    )


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:-40], lambda data: data[::-1], flipped]
)
def test_a_damaged_file_heals(load, tmp_path, suffix, damage):
    assert not load()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not load()
    assert load()


def test_a_cached_kernel_needs_neither_its_helpers_nor_the_compiler(tmp_path):
    (path := tmp_path / "with_helper.py").write_text(WITH_HELPER)
    first, second = (subprocess.check_output([sys.executable, path], text=True) for _ in range(2))
    assert first.startswith("0 [ 0  1  3  6 10] 1")
    assert second == "0 [ 0  1  3  6 10] 0 False\n"


def test_a_full_disk_runs_uncached(load, monkeypatch):
    def refuse(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(kernel_cache.IndexDataCacheFile, "_open_for_write", refuse)
    assert not load() and not load()


def test_no_folder_for_the_cache_runs_uncached(load, monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert not load() and not load()


def test_a_change_in_a_callees_file_changes_a_kernels_fingerprint(monkeypatch):
    kernels = importlib.import_module("exactree.engines.witness.worst_case").__name__
    before, source = fingerprints.fingerprint(kernels), fingerprints._source

    def after_editing(edited):
        monkeypatch.setattr(
            fingerprints, "_source", lambda name: source(name) + "#" * (name == edited)
        )
        return fingerprints.fingerprint.__wrapped__(kernels)

    assert after_editing("exactree.engines.witness.nodes") != before
    assert after_editing("exactree.runtime.pointers") != before
    assert after_editing("exactree.api.solve") == before
    assert before in importlib.import_module(kernels).attempt.py_func.__qualname__
