"""Gives OpenCV its `CascadeClassifier` back."""

import importlib

from . import data


def patch_cv2() -> None:
    """Makes `cv2.CascadeClassifier`, `cv2.CASCADE_*` and `cv2.data.haarcascades` haarscan's.

    It works on OpenCV 5 and 4. Call it before any `from cv2 import CascadeClassifier`.
    """
    cv2 = importlib.import_module("cv2")
    ours = importlib.import_module("._classifier", __package__)
    vars(cv2).update(
        {name: flag for name, flag in vars(ours).items() if name.startswith("CASCADE_")}
    )
    classifier = ours.CascadeClassifier
    vars(cv2).update(CascadeClassifier=classifier, CascadeClassifier_convert=classifier.convert)
    # Only the wheels of OpenCV have a `cv2.data`.
    vars(cv2).setdefault("data", data).haarcascades = data.haarcascades
