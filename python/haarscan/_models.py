"""Wraps the native models so that they can be pickled."""

import os
from typing import Any

from . import _native

FilePath = str | os.PathLike[str]

# This is more than any model may have. Reading stops here, so that an endless file is refused.
_MAX_BYTES = 65 << 20


class Model:
    """A native model with its file's content, so that a pickle of it does not need the file."""

    def __init__(self, name: str, content: bytes | None) -> None:
        """Parses `content`, or without it loads the built-in model of this name."""
        self.name, self.content = name, content
        if content is None:
            self.native = _native.Model.builtin(name)
            return
        try:
            self.native = _native.Model.from_bytes(content)
        except _native.Error as error:
            raise _native.Error(f"{name}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.name, self.content)


def read_model(path: FilePath | bytes) -> Model:
    name = os.fsdecode(path)
    with open(name, "rb") as file:
        return Model(name, file.read(_MAX_BYTES))


def find_model(name: FilePath) -> Model:
    """As in the command, a string names a file only if it has a dot or a slash."""
    if isinstance(name, str) and not set(name) & {".", "/", os.sep}:
        return Model(name, None)
    return read_model(name)
