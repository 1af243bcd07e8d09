"""Writing files: whole or not at all, and never over the input."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from exactree_models.errors import InputError

Location: TypeAlias = str | os.PathLike[str]


def require_writable(path: Location, source: Location | None = None) -> None:
    """Refuses a bad output path. Call it before long work, so that no result is lost."""
    target = Path(path)
    if target.is_dir():
        raise InputError("the output must be a file, and this is a folder", str(path))
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}", str(path))
    if source and target.exists() and Path(source).exists() and target.samefile(source):
        raise InputError("this is the input file; choose another name for the output", str(path))


@contextmanager
def replacing(path: Location, *, source: Location | None = None) -> Iterator[Path]:
    """A draft's path. The draft takes the place of `path` once the block has ended well."""
    require_writable(path, source)
    if Path(path).exists() and not Path(path).is_file():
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
