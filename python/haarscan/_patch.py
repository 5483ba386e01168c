"""Giving OpenCV its `CascadeClassifier` back."""

import importlib
from typing import Any

from . import _classifier, data


def patch_cv2() -> None:
    """Makes `cv2.CascadeClassifier`, `cv2.CASCADE_*` and `cv2.data.haarcascades` haarscan's.

    It works on OpenCV 5 and 4. Call it before any `from cv2 import CascadeClassifier`.
    """
    cv2 = importlib.import_module("cv2")
    for name, value in vars(_classifier).items():
        if name.startswith("CASCADE_"):
            setattr(cv2, name, value)
    classifier = _classifier.CascadeClassifier
    vars(cv2).update(CascadeClassifier=classifier, CascadeClassifier_convert=classifier.convert)
    # Only the wheels of OpenCV have a `cv2.data`.
    vars(cv2).setdefault("data", data).haarcascades = data.haarcascades


def patched_arguments(arguments: list[str]) -> list[str]:
    """Patches cv2, and gives a `sys.argv` that does so in the workers of multiprocessing."""
    patch_cv2()
    return _PatchingArguments(arguments)


class _PatchingArguments(list[str]):
    """A new process unpickles `sys.argv` before it imports the script."""

    def __reduce__(self) -> tuple[Any, ...]:
        return patched_arguments, (list(self),)
