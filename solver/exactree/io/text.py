"""From a file to its bytes, and from bytes to text."""

import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from exactree.io.files import Location
from exactree_models import limits
from exactree_models.errors import InputError, LimitError

#: So much of a text shows its format.
HEAD_CHARACTERS = 100_000
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK = 2**20
# Text that was copied from Markdown with its code fence.
_FENCED = re.compile(r"\s*+```[\w-]*+[ \t]*+\n")
# A table has too few words to tell the code pages apart: given more, chardet finds Thai in Köln.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("ascii", "cp1252", "cp932", "cp949", "gb18030"),
]


@contextmanager
def located(file: Location | None = None, line: int | None = None) -> Iterator[None]:
    """Adds the place to an InputError that does not know it yet."""
    try:
        yield
    except InputError as error:
        error.file = error.file or (None if file is None else str(file))
        error.line = error.line or line
        raise


def excerpt(text: str) -> str:
    """A user's text, short enough to quote in a message."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def read_bytes(path: Location) -> bytes:
    """A file's content, unpacked if it is gzip."""
    with located(path):
        try:
            limits.require_at_most(Path(path).stat().st_size, limits.MAX_FILE_BYTES, "bytes")
            with open(path, "rb") as file:
                data = file.read() if Path(path).is_file() else b"".join(_blocks(file))
            if not data.startswith(_GZIP_MAGIC):
                return data
            # A first pass that keeps nothing refuses a bomb before it takes any memory.
            for _ in _blocks(gzip.GzipFile(fileobj=io.BytesIO(data))):
                pass
            return gzip.GzipFile(fileobj=io.BytesIO(data)).read()
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("this gzip file is damaged or cut short") from None
        except OSError as error:
            raise InputError(error.strerror or str(error)) from None


def _blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    size = 0
    while block := stream.read(_BLOCK):
        if (size := size + len(block)) > limits.MAX_FILE_BYTES:
            raise LimitError(f"the content is past the limit of {limits.MAX_FILE_BYTES:,} bytes")
        yield block


def find_encoding(data: bytes) -> str:
    import chardet

    encoding = chardet.detect(
        data,
        include_encodings=_ENCODINGS,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        no_match_encoding=None,
    )["encoding"]
    if encoding is None:
        raise InputError("this is not a text file, or its encoding needs naming with --encoding")
    return encoding


def decode(data: bytes, encoding: str) -> str:
    """The text, with `\\n` for line ends, accents composed, and no code fence around it."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}; try utf-8 or cp1252") from None
    except UnicodeError:
        advice = "name its encoding with --encoding, or save it again as UTF-8"
        raise InputError(f"this is not {encoding} text, or it is damaged; {advice}") from None
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
    if fenced := _FENCED.match(text):
        text = "\n" * fenced[0].count("\n") + text[fenced.end() :].rstrip().removesuffix("```")
    return text


def read_text(path: Location) -> str:
    with located(path):
        data = read_bytes(path)
        return decode(data, find_encoding(data))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines, from 1. They are split a block at a time, so a large file is not held twice."""
    limits.require_at_most(text.count("\n") - 1, limits.MAX_ROWS, "rows")
    start, number = 0, 1
    while start < len(text):
        if (end := text.find("\n", start + _BLOCK)) < 0:
            end = len(text) - text.endswith("\n")
        lines = text[start:end].split("\n")
        yield from enumerate(lines, number)
        start, number = end + 1, number + len(lines)
