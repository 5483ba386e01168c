"""What `CascadeClassifier` takes from OpenCV, if the program has imported cv2."""

import os
import sys
from functools import cache
from html import escape
from typing import Any

from . import _native, data
from ._models import FilePath


def thread_count() -> int:
    """The number of threads to search on, which follows `cv2.setNumThreads`."""
    cv2 = sys.modules.get("cv2")
    return min(max(cv2.getNumThreads(), 1), 1024) if cv2 else _cores()


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cascade_path(filename: FilePath | bytes) -> str:
    """Redirects a missing file in `cv2/data`, which OpenCV 5 leaves empty, to haarscan's copy."""
    path, cv2 = os.fsdecode(filename), sys.modules.get("cv2")
    folder, name = os.path.split(os.path.abspath(path))
    is_opencvs = cv2 and folder == os.path.join(os.path.dirname(cv2.__file__ or ""), "data")
    return data.haarcascades + name if is_opencvs and not os.path.exists(path) else path


def as_cv2_error(cause: Exception) -> Exception:
    """A copy of an exception that `except cv2.error` catches too."""
    kinds = [_native.Error, TypeError, OverflowError, ValueError]
    return error(next(kind for kind in kinds if isinstance(cause, kind)), str(cause))


def error(kind: type, message: str) -> Exception:
    """An exception of this `kind` that is also a `cv2.error`, if cv2 has been imported."""
    cv2 = sys.modules.get("cv2")
    exception: Exception = (_combined_class(kind, cv2.error) if cv2 else kind)(message)
    vars(exception).update(msg=message, err=message)
    return exception


@cache
def _combined_class(kind: type, opencv_error: type) -> type:
    # By default, pickling would look this class up by its name, and find `kind` instead.
    def reduce(self: Exception) -> tuple[Any, ...]:
        return error, (kind, str(self))

    members = {"__module__": kind.__module__, "__reduce__": reduce}
    return type(kind.__name__, (kind, opencv_error), members)


def xml_of(node: Any) -> str:
    """The content of a `cv2.FileNode`, as OpenCV would write it."""
    if node.isMap():
        keys = node.keys()
        return "".join(f"<{key}>{xml_of(node.getNode(key))}</{key}>" for key in keys)
    if node.isSeq():
        items = map(node.at, range(node.size()))
        return " ".join(
            f"<_>{xml_of(item)}</_>" if item.isMap() or item.isSeq() else xml_of(item)
            for item in items
        )
    if node.isString():
        return escape(node.string())
    return str(int(node.real())) if node.isInt() else repr(node.real()) if node.isReal() else ""
