"""Optional parts, and the message for one that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from exactree_models.errors import InputError


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Goes around the import of a library that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'install it with `pip install ".[{extra}]"` in a checkout of exactree'
        raise InputError(f"this needs {error.name}, from the {extra} extra: {advice}") from None
