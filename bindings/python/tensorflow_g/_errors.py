"""An exception class for each code of Tfg.Error."""

import builtins
from types import ModuleType
from typing import Any, ClassVar

from gi.repository import GLib

from ._introspected import describe_unknown, raw

_DOMAIN = GLib.quark_to_string(raw.error_quark())
_HEAP_TYPE = 1 << 9
_classes: dict[int, type] = {}


class BaseError(GLib.Error):
    """Any error of the library's own domain."""

    __module__ = "gi.repository.Tfg"
    _code: ClassVar[int] = raw.Error.FAILED

    def __init_subclass__(cls, code: int | None = None) -> None:
        super().__init_subclass__()
        if code is not None:
            cls.__module__ = BaseError.__module__
            cls._code = code
            _classes[int(code)] = cls

    def __init__(self, message: str = "", domain: str = _DOMAIN, code: int | None = None) -> None:
        super().__init__(message, domain, int(self._code if code is None else code))

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.message!r})"


class FailedError(BaseError, code=raw.Error.FAILED):
    """A user's code failed, or no other class fits."""


class InvalidArgumentError(BaseError, ValueError, code=raw.Error.INVALID_ARGUMENT):
    """A parameter, or the number of arguments, is wrong."""


class ShapeError(BaseError, ValueError, code=raw.Error.SHAPE):
    """Shapes do not fit."""


class DTypeError(BaseError, TypeError, code=raw.Error.DTYPE):
    """A dtype is not accepted."""


class IndexError(BaseError, builtins.IndexError, code=raw.Error.INDEX):
    """An index, axis or label is out of range."""


class ContextError(BaseError, ValueError, code=raw.Error.CONTEXT):
    """A context does not exist, or arrays are on different ones."""


class NotFoundError(BaseError, LookupError, code=raw.Error.NOT_FOUND):
    """Nothing has the given name."""


class NotSupportedError(BaseError, NotImplementedError, code=raw.Error.NOT_SUPPORTED):
    """The request is sound, but the library cannot do it."""


class OutOfMemoryError(BaseError, MemoryError, code=raw.Error.OUT_OF_MEMORY):
    """An allocation failed."""


class ReleasedError(BaseError, ValueError, code=raw.Error.RELEASED):
    """An array was released, a variable deleted or a task completed already."""


class ReadOnlyError(BaseError, ValueError, code=raw.Error.READ_ONLY):
    """An array may not be written."""


class WouldDeadlockError(BaseError, code=raw.Error.WOULD_DEADLOCK):
    """A wait could never end."""


class TimedOutError(BaseError, TimeoutError, code=raw.Error.TIMED_OUT):
    """A timed wait ran out."""


class AbandonedError(BaseError, code=raw.Error.ABANDONED):
    """A task was cut off by a fork or a shutdown, or never completed."""


class GradientError(BaseError, code=raw.Error.GRADIENT):
    """A gradient cannot be computed."""


class FormatError(BaseError, ValueError, code=raw.Error.FORMAT):
    """A file is damaged, or of another format."""


class NetworkError(BaseError, ConnectionError, code=raw.Error.NETWORK):
    """The ranks of a job disagree, one of them has failed, or MPI has."""


class _MissingKeyError(NotFoundError, KeyError):
    pass


class ByName(dict[str, Any]):
    """A dict whose KeyError lists the names that there are."""

    def __missing__(self, name: str) -> Any:
        raise _MissingKeyError(describe_unknown(name, self))


def _new(cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if cls is GLib.Error and len(arguments) == 3 and arguments[1] == _DOMAIN:
        cls = _classes.get(arguments[2], BaseError)

    # Only the built-in class that fixes the layout may allocate.
    built_in = cls
    while built_in.__flags__ & _HEAP_TYPE:
        built_in = built_in.__base__
    error = built_in.__new__(cls)
    error.args = arguments
    return error


# The code that PyGObject runs to make an exception of a GError.
CONSTRUCTORS = (_new.__code__, BaseError.__init__.__code__, GLib.Error.__init__.__code__)


def register_classes(module: ModuleType) -> None:
    """Has GLib.Error(message, domain, code) choose among our classes, as OSError does by errno.

    PyGObject turns every GError into an exception by that call, so no function needs a wrapper.
    """
    GLib.Error.__new__ = staticmethod(_new)
    for cls in BaseError, *_classes.values():
        setattr(module, cls.__name__, cls)
