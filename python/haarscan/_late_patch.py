"""Patches cv2 for a program that has not started yet, as `haarscan.run` does."""

import multiprocessing.spawn
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ._patch import patch_cv2


def patch_here_and_in_workers() -> None:
    """Patches cv2 only when the program imports it, so that the program can configure it first."""
    if "cv2" in sys.modules:
        patch_cv2()
    else:
        sys.meta_path.insert(0, _PatchingFinder())
    # A new worker unpickles this data before it imports the program.
    prepare = multiprocessing.spawn.get_preparation_data
    vars(multiprocessing.spawn)["get_preparation_data"] = lambda name: (
        prepare(name) | {"haarscan": _Patching()}
    )
    # Otherwise the fork server imports the program itself, unpatched.
    multiprocessing.set_forkserver_preload([])


class _Patching:
    """An object that installs the patch in whichever process unpickles it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return patch_here_and_in_workers, ()


class _PatchingFinder:
    """An import hook that patches cv2 as soon as it has loaded."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "cv2" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                # While it loads, cv2 imports another module of the same name.
                sys.meta_path.remove(self)
                execute(module)
                patch_cv2()

            vars(spec.loader)["exec_module"] = execute_and_patch
        return spec
