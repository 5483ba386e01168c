"""Models that can be pickled: the native ones, with what they were made from."""

import os
from typing import Any

from . import _native

FilePath = str | os.PathLike[str]

# More than any model may have, so that an endless file is refused and not read.
_MOST_BYTES = 65 << 20


class Model:
    """A pickle holds the file's content, so it needs no file where it is loaded."""

    def __init__(self, name: str, content: bytes | None) -> None:
        """Without `content`, the built-in model of this name."""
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
        return Model(name, file.read(_MOST_BYTES))


def find_model(name: FilePath) -> Model:
    """As in the command, a string names a file only if it has a dot or a slash."""
    if isinstance(name, str) and not set(name) & {".", "/", os.sep}:
        return Model(name, None)
    return read_model(name)
