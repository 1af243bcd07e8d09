"""Functions and problems in memory, packed for a process that has none of the user's files."""

import base64
import functools
import hashlib
import io
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from exactree.runtime.extras import needs
from exactree_models.errors import InputError

with needs("bench"):
    import cloudpickle

_CACHED_FUNCTION = type(functools.cache(len))
_OUR_PACKAGES = ("exactree", "exactree_models")
_MADE_BY_PYTHON = ("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl")
_by_value = cloudpickle.cloudpickle.list_registry_pickle_by_value


class Parcel(NamedTuple):
    content: bytes
    #: Changes with the code and with every value that it refers to, but not with its comments.
    sha256: str

    @property
    def text(self) -> str:
        return base64.b64encode(self.content).decode()


def unpacked(content: bytes | str) -> Any:
    return pickle.loads(base64.b64decode(content) if isinstance(content, str) else content)


def packed(things: Mapping[str, object]) -> dict[str, Parcel]:
    parcels = {}
    with _own_modules_by_value({getattr(thing, "__module__", "") for thing in things.values()}):
        for name, thing in things.items():
            try:
                _Packer(content := io.BytesIO()).dump(thing)
                _Outliner(outline := io.BytesIO()).dump(thing)
            except (pickle.PicklingError, RecursionError, TypeError, AttributeError) as error:
                raise InputError(f"{name} cannot be sent to a job's process: {error}") from error
            parcels[name] = Parcel(
                content.getvalue(), hashlib.sha256(outline.getvalue()).hexdigest()
            )
    return parcels


class _Packer(cloudpickle.CloudPickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, _CACHED_FUNCTION):  # By itself it would travel as a name.
            return functools.cache, (thing.__wrapped__,)
        kind = type(thing)
        if kind.__module__.startswith(_OUR_PACKAGES) and hasattr(thing, "__dict__"):
            # A problem stays the same when solving it has filled its caches.
            state = {
                name: value
                for name, value in vars(thing).items()
                if not isinstance(getattr(kind, name, None), functools.cached_property)
            }
            if isinstance(reduced := thing.__reduce_ex__(self.proto), tuple) and len(reduced) > 2:
                return (
                    *reduced[:2],
                    state if reduced[2] is vars(thing) else reduced[2],
                    *reduced[3:],
                )
        return super().reducer_override(thing)


class _Outliner(_Packer):
    """Leaves out what differs from run to run: line numbers, sets' order and shared strings."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._classes: set[type] = set()

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            names = thing.co_names, thing.co_varnames, thing.co_freevars
            return [thing.co_code, thing.co_exceptiontable, thing.co_consts, names]
        if isinstance(thing, type) and thing.__module__ in _by_value() | {"__main__"}:
            # A class that travels as code gets a random number in each process.
            if thing in self._classes:
                return [thing.__qualname__]
            self._classes.add(thing)
            members = vars(thing).items()
            return [thing.__bases__, [each for each in members if each[0] not in _MADE_BY_PYTHON]]
        if type(thing) in (set, frozenset):
            return sorted(thing, key=repr)
        return bytearray(thing, "utf-8", "surrogatepass") if type(thing) is str else None


@contextmanager
def _own_modules_by_value(homes: set[str]) -> Iterator[None]:
    """The modules called `homes`, and those that are not installed, travel as code."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    own = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if not (file and file.endswith(".py") and module.__name__ == name):
            continue
        is_common = name.partition(".")[0] in (*_OUR_PACKAGES, *sys.stdlib_module_names, "numpy")
        if not is_common and (name in homes or not file.startswith(installed)):
            own.append(module)
    own = [m for m in own if m.__name__ not in _by_value()]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
