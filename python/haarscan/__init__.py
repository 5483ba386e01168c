"""Finds faces: with exactly the rectangles of OpenCV's cascades, or with a neural network.

`CascadeClassifier` stands in for the class that OpenCV 5 removed, and `patch_cv2` puts it back.
`Detector` runs every model on every device, on files and videos too. `Redactor` hides faces, and
`Cropper` cuts them out. `train` makes a cascade for your own object, and `evaluate` measures one.
"""

import importlib
from typing import TYPE_CHECKING

from . import data
from ._patch import patch_cv2

if TYPE_CHECKING:
    from ._classifier import (
        CASCADE_DO_CANNY_PRUNING,
        CASCADE_DO_ROUGH_SEARCH,
        CASCADE_FIND_BIGGEST_OBJECT,
        CASCADE_SCALE_IMAGE,
        CascadeClassifier,
    )
    from ._detector import Detector
    from ._editors import Cropper, Redactor
    from ._images import annotate, read_image, read_video, write_image
    from ._native import DeviceError, Error, __version__
    from ._results import Detection, FileResult, Frame
    from ._training import Evaluation, Row, Training, evaluate, train
else:

    def __getattr__(name: str) -> object:
        """Imports each name on first use, so that `haarscan.run` does not load numpy too early.

        The script that it runs may set variables that numpy reads when it is imported.
        """
        modules = ["_classifier", "_results", "_images", "_detector", "_editors", "_training"]
        # `_native` comes last, because some of its functions have the same names as their wrappers.
        modules.append("_native")
        for module in modules if name in __all__ else []:
            members = vars(importlib.import_module(f".{module}", __name__))
            if name in members:
                return globals().setdefault(name, members[name])
        raise AttributeError(f"module 'haarscan' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "CASCADE_DO_CANNY_PRUNING",
    "CASCADE_DO_ROUGH_SEARCH",
    "CASCADE_FIND_BIGGEST_OBJECT",
    "CASCADE_SCALE_IMAGE",
    "CascadeClassifier",
    "Cropper",
    "Detection",
    "Detector",
    "DeviceError",
    "Error",
    "Evaluation",
    "FileResult",
    "Frame",
    "Redactor",
    "Row",
    "Training",
    "__version__",
    "annotate",
    "data",
    "evaluate",
    "patch_cv2",
    "read_image",
    "read_video",
    "train",
    "write_image",
]
