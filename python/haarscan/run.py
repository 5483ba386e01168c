"""Runs a program that was written for OpenCV 4's CascadeClassifier, unchanged.

usage: python -m haarscan.run SCRIPT [ARGUMENT...]
       python -m haarscan.run -m MODULE [ARGUMENT...]
"""

import importlib.util
import os
import sys
from types import CodeType, ModuleType
from typing import NoReturn

from ._late_patch import patch_here_and_in_workers


def refuse(reason: str) -> NoReturn:
    print(f"haarscan.run: {reason}", file=sys.stderr)
    sys.exit(2)


def load_script(path: str, main: ModuleType) -> CodeType:
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        refuse(f"{path}: {error.strerror}")
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    main.__file__ = os.path.abspath(path)
    return compile(source, main.__file__, "exec")


def load_module(name: str, main: ModuleType) -> CodeType:
    spec = importlib.util.find_spec(name)
    if spec and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(f"{name}.__main__")
    code: CodeType | None = spec.loader.get_code(spec.name) if spec else None  # type: ignore[union-attr]
    if not (spec and code):
        refuse(f"{name}: no such module to run")
    vars(main).update(
        __file__=spec.origin, __spec__=spec, __loader__=spec.loader, __package__=spec.parent
    )
    sys.argv[0] = spec.origin or name
    return code


def main() -> None:
    as_module = sys.argv[1:2] == ["-m"]
    arguments = sys.argv[1 + as_module :]
    if not arguments or arguments[0].startswith("-"):
        asks_for_help = arguments[:1] in (["-h"], ["--help"])
        print(__doc__, end="", file=sys.stdout if asks_for_help else sys.stderr)
        sys.exit(0 if asks_for_help else 2)

    patch_here_and_in_workers()
    sys.argv = arguments
    # `runpy` would take `__main__` away at the script's last line, while its threads still need it.
    program = sys.modules["__main__"] = ModuleType("__main__")
    code = (load_module if as_module else load_script)(arguments[0], program)
    exec(code, vars(program))  # noqa: S102


if __name__ == "__main__":
    main()
