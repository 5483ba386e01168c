"""`cv2.CascadeClassifier`, as OpenCV 4.14 has it."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _opencv
from ._models import FilePath, Model, read_model
from ._process import closed_at_exit

# OpenCV 4 takes these as `flags`, and ignores them.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

Integers = NDArray[np.int32] | tuple[()]
Reals = NDArray[np.float64] | tuple[()]
Size = Sequence[int] | None

_FEATURE_TYPES = ["Haar", "LBP"]
_NO_FILE = "no file was loaded"


class CascadeClassifier:
    """Finds objects with a Haar or LBP cascade: the same rectangles as OpenCV, in the same order.

    It runs on the CPU unless HAARSCAN_DEVICE names another device. Threads may share one.
    """

    def __init__(self, filename: FilePath | bytes | None = None) -> None:
        # This is the loaded cascade, or the reason why there is none. It is a single attribute so
        # that other threads never see half of a load.
        self.__loaded: tuple[Model, _native.Classifier] | str = _NO_FILE
        if filename is not None:
            CascadeClassifier.load(self, filename)

    def load(self, filename: FilePath | bytes) -> bool:
        """Loads a cascade's file.

        Returns False, and leaves the classifier empty, if the file cannot be opened or holds
        another kind of model.
        """
        self.__loaded = _NO_FILE
        try:
            return self.__adopt(read_model(_opencv.cascade_path(filename)))
        except OSError as error:
            self.__loaded = f"{os.fsdecode(filename)}: {error.strerror}"
            return False
        except (TypeError, ValueError) as error:
            raise _opencv.as_cv2_error(error) from None

    def read(self, node: Any) -> bool:
        """Loads the cascade that a `cv2.FileNode` holds."""
        content = "" if node is None else _opencv.xml_of(node)
        text = f"<opencv_storage><cascade>{content}</cascade></opencv_storage>"
        try:
            return self.__adopt(Model("the FileNode", text.encode()))
        except _native.Error as error:
            self.__loaded = str(error)
            return False

    @staticmethod
    def convert(oldcascade: FilePath, newcascade: FilePath) -> bool:
        """Rewrites a cascade of the old layout in the new one. Returns False for other files."""
        try:
            model = read_model(oldcascade)
            if b"opencv-haar-classifier" not in (model.content or b""):
                return False
            with open(newcascade, "w", encoding="utf-8") as file:
                file.write(model.native.to_xml())
        except OSError:
            return False
        except (TypeError, ValueError) as error:
            raise _opencv.as_cv2_error(error) from None
        return True

    def empty(self) -> bool:
        return isinstance(self.__loaded, str)

    def getFeatureType(self) -> int:
        """Returns 0 for Haar, and 1 for LBP."""
        return _FEATURE_TYPES.index(self.__cascade()[0].native.kind)

    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self.__cascade()[0].native.window

    def isOldFormatCascade(self) -> bool:
        """Always returns False, because OpenCV 4 converts the old layout when it loads it."""
        self.__cascade()
        return False

    def detectMultiScale(
        self,
        image: Any,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> Integers:
        """Returns a row of x, y, width and height for each object, or `()` if there is none.

        The image is a grey, BGR or BGRA array of uint8.
        """
        found = self.__search(image, flags, (scaleFactor, minNeighbors, minSize, maxSize))
        return found[0] if found else ()

    def detectMultiScale2(
        self,
        image: Any,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> tuple[Integers, Integers]:
        """Returns the rectangles, and the number of windows that each stands for."""
        found = self.__search(image, flags, (scaleFactor, minNeighbors, minSize, maxSize))
        return found[:2] if found else ((), ())

    def detectMultiScale3(
        self,
        image: Any,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: Size = None,
        maxSize: Size = None,
        outputRejectLevels: bool | None = False,
    ) -> tuple[Integers, Integers, Reals]:
        """Returns the rectangles, their reject levels and their weights.

        The last two are empty without `outputRejectLevels`. A reject level is the number of stages
        that were passed, and a weight is the sum of the last stage.
        """
        found = self.__search(image, flags, (scaleFactor, minNeighbors, minSize, maxSize))
        if not found:
            return (), (), ()
        rects, _, scores = found
        if not outputRejectLevels:
            return rects, (), ()
        levels = np.full(len(rects), self.__cascade()[0].native.stages, np.int32)
        return rects, levels, scores

    def __getstate__(self) -> tuple[dict[str, Any], Model | str]:
        others = {name: value for name, value in vars(self).items() if value is not self.__loaded}
        return others, self.__loaded if isinstance(self.__loaded, str) else self.__loaded[0]

    def __setstate__(self, state: tuple[dict[str, Any], Model | str]) -> None:
        others, source = state
        vars(self).update(others)
        if isinstance(source, str):
            self.__loaded = source
        else:
            self.__adopt(source)

    def __adopt(self, model: Model) -> bool:
        if model.native.kind not in _FEATURE_TYPES:
            self.__loaded = f"{model.name} is neither Haar nor LBP; haarscan.Detector runs it"
            return False
        device = os.environ.get("HAARSCAN_DEVICE") or "cpu"
        self.__loaded = model, closed_at_exit(_native.Classifier(model.native, device))
        return True

    def __cascade(self) -> tuple[Model, _native.Classifier]:
        loaded = self.__loaded
        if isinstance(loaded, str):
            raise _opencv.error(_native.Error, f"the classifier is empty: {loaded}")
        return loaded

    def __search(
        self, image: Any, flags: Any, arguments: "_native._Arguments"
    ) -> "_native._Columns | None":
        _, classifier = self.__cascade()
        try:
            if flags is not None and not hasattr(flags, "__index__"):
                raise TypeError(f"flags must be an integer, not {type(flags).__name__}")
            if type(image) is not np.ndarray or image.ndim < 2:
                image = _as_array(image)
            return classifier.search(image, arguments, _opencv.thread_count())
        except (TypeError, ValueError, OverflowError) as error:
            raise _opencv.as_cv2_error(error) from None


def _as_array(image: Any) -> NDArray[Any]:
    if isinstance(image, np.ndarray):
        # To OpenCV, a row of numbers is an image that is one pixel wide.
        return image if image.ndim > 1 else image.reshape(-1, 1)
    if type(image).__name__ == "UMat":
        return _as_array(image.get())
    if image is None:
        warnings.warn("the image is None; could cv2.imread not read its file?", stacklevel=4)
        return np.empty((0, 0), np.uint8)
    raise TypeError(f"the image must be a numpy array, not {type(image).__name__}")
