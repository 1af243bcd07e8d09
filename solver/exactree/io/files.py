"""Writing files: whole or not at all, and never over the input."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeGuard

from exactree_models.errors import InputError

Location: TypeAlias = str | os.PathLike[str]


def require_writable(path: Location, source: Location | None = None) -> None:
    """Refuses a bad output path. Call it before long work, so that no result is lost."""
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise InputError("the output must be a file, and this is a folder", str(path))
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}", str(path))
    if source and target.exists() and Path(source).exists() and target.samefile(source):
        raise InputError("this is the input file; choose another name for the output", str(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError("this file may not be written", str(path))
    if not _is_stream(target):
        _require_room(Path(os.path.realpath(target)).parent, path)


def require_folder(path: Location) -> None:
    """Makes a folder for output, or refuses its path. Call it before long work."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the output needs a folder: {error.strerror}", str(path)) from None
    _require_room(Path(path), path)


def _require_room(folder: Path, output: Location) -> None:
    """Only trying tells: permissions say nothing of a read-only disk."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"nothing can be written there: {error.strerror}", str(output)) from None


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: Location, *, source: Location | None = None) -> Iterator[Path]:
    """A draft's path. The draft takes the place of `path` once the block has ended well."""
    require_writable(path, source)
    if _is_stream(Path(path)):
        yield Path(path)  # A device or a pipe must not be renamed over.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Location, data: str | bytes, *, source: Location | None = None) -> None:
    with replacing(path, source=source) as draft:
        draft.write_bytes(data.encode() if isinstance(data, str) else data)


# A write fails with the first, and a path that has gone bad since it was tried with the second.
SAVE_FAULTS = (OSError, InputError)


class SaveError(OSError):
    """A file could not be saved once the work was done. `result` has the answer all the same."""

    result: Any

    @classmethod
    def of(cls, cause: Exception, result: object) -> Self:
        if isinstance(cause, OSError) and cause.errno:
            error = cls(cause.errno, cause.strerror, cause.filename)
        else:
            error = cls(str(cause))
        error.result = result
        return error


@contextmanager
def saving(result: object) -> Iterator[None]:
    """A fault in the block becomes a `SaveError` that holds the result."""
    try:
        yield
    except SAVE_FAULTS as fault:
        raise SaveError.of(fault, result) from fault


def file_of(source: object) -> str | None:
    """The source's path, unless it is in memory."""
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else None


def is_tree_file(given: object) -> TypeGuard[Location]:
    """For an argument that may be a problem too."""
    return (file_of(given) or "").lower().endswith(".json")
