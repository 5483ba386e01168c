"""Finds faces: with exactly the rectangles of OpenCV's cascades, or with a neural network.

`CascadeClassifier` stands in for the class that OpenCV 5 removed, and `patch_cv2` puts it back.
`Detector` runs every model on every device, on files too.
"""

from . import data
from ._classifier import (
    CASCADE_DO_CANNY_PRUNING,
    CASCADE_DO_ROUGH_SEARCH,
    CASCADE_FIND_BIGGEST_OBJECT,
    CASCADE_SCALE_IMAGE,
    CascadeClassifier,
)
from ._detector import Detector
from ._native import VERSION, DeviceError, Error
from ._patch import patch_cv2
from ._results import Detection, FileResult

__version__ = VERSION

__all__ = [
    "CASCADE_DO_CANNY_PRUNING",
    "CASCADE_DO_ROUGH_SEARCH",
    "CASCADE_FIND_BIGGEST_OBJECT",
    "CASCADE_SCALE_IMAGE",
    "CascadeClassifier",
    "Detection",
    "Detector",
    "DeviceError",
    "Error",
    "FileResult",
    "data",
    "patch_cv2",
]
