"""What the package does when the process forks or exits."""

import atexit
import os
import weakref
from typing import TypeVar

from . import _native

Holder = TypeVar("Holder", _native.Classifier, _native.Searcher)

_holders: "weakref.WeakSet[_native.Classifier | _native.Searcher]" = weakref.WeakSet()


def closed_at_exit(holder: Holder) -> Holder:
    """Arranges for `holder` to release its device at exit, and returns it.

    Python may never free it, and a GPU's driver can crash if it is still busy at the exit.
    """
    _holders.add(holder)
    return holder


@atexit.register
def _close_all() -> None:
    for holder in list(_holders):
        holder.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.note_fork)
