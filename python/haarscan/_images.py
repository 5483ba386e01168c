"""Reads, annotates and saves pictures, and converts the images and boxes that callers give."""

import os
import warnings
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native, _pillow
from ._models import FilePath
from ._results import Detection

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

ImageFile = FilePath | bytes | bytearray | memoryview
Image: TypeAlias = "ImageFile | NDArray[Any] | PillowImage"
Box = Detection | Sequence[float] | Mapping[str, Any] | NDArray[Any]
Pixels = NDArray[np.uint8]


def read_image(file: ImageFile, *, alpha: bool = False) -> Pixels:
    """Decodes a path or a file's bytes to upright RGB pixels, which are what boxes refer to.

    With `alpha`, they are RGBA. Otherwise any transparency is ignored, as it is in a search.
    """
    source = as_image(as_file(file, "a path or bytes"))
    (pixels,), warning = _native.picture(source, None, [])
    warn(source, warning)
    return _in_colour(pixels, alpha)


def read_video(path: FilePath, *, alpha: bool = False) -> Generator[Pixels, None, None]:
    """Yields each frame of a video or an animation, or each page, as `read_image` would give it."""
    name = existing(path)
    with closing(_native.Frames.decode(name)) as frames:
        try:
            while frame := frames.take():
                warn(name, frame[1])
                yield _in_colour(frame[0], alpha)
        except _native.Error as error:
            raise _native.Error(f"{name}: {error}") from None


def write_image(path: FilePath, image: Image, *, quality: int | None = None) -> None:
    """Saves an image in the format that the extension names, whole or not at all.

    `quality` is that of a JPEG file, from 1 to 100; the default is 92.
    """
    _native.save(os.fsdecode(path), as_image(image), quality)


def annotate(
    image: Image, detections: Iterable[Box], *, label: str | Mapping[str, str] | None = None
) -> Pixels:
    """A new array with the detections outlined, as `haarscan detect --annotate` draws them.

    A `label` is written beside each box. It may be a dict with a label for each model. Models take
    their colours in the order of that dict, or else in the order of their first detections.
    """
    boxes, source = list(detections), as_image(image)
    named = [box.cascade if isinstance(box, Detection) else "" for box in boxes]
    models = list(dict.fromkeys([*label, *named] if isinstance(label, Mapping) else named))
    if isinstance(label, Mapping):
        labels = [label.get(model, model) for model in models]
    else:
        labels = [] if label is None else [label] * len(models)
    given = [as_box(box, models.index(model)) for box, model in zip(boxes, named, strict=True)]
    (pixels,), warning = _native.picture(source, given, labels)
    warn(source, warning)
    return pixels


def as_image(image: Image) -> NDArray[Any] | str | bytes:
    if isinstance(image, np.ndarray):
        return image
    if _pillow.is_image(image):
        return _pillow.pixels(image)
    file = as_file(image, "a path, bytes, an array or a Pillow image")
    return existing(file) if isinstance(file, str) else file


def as_file(file: object, expected: str) -> str | bytes:
    if isinstance(file, bytes | bytearray | memoryview):
        return bytes(file)
    if isinstance(file, str | os.PathLike):
        return os.fsdecode(file)
    raise TypeError(f"expected {expected}, not {type(file).__name__}")


def existing(path: FilePath) -> str:
    """Returns `path` as a string. A missing file raises Python's own OSError, with its `errno`."""
    os.stat(path)
    return os.fsdecode(path)


def as_box(box: Box, model: int = 0) -> "_native._Box":
    """Converts a `Detection`, a detection from the command's records, or x, y, width and height."""
    if isinstance(box, Detection):
        tracking = box.track, box.estimated, box.keep
        return (box.x, box.y, box.width, box.height), box.score, model, box.landmarks, tracking
    if isinstance(box, Mapping):
        rect = box["x"], box["y"], box["width"], box["height"]
        tracking = box.get("track"), box.get("estimated", False), box.get("keep", False)
        return rect, box.get("score", 1.0), model, box.get("landmarks"), tracking
    x, y, width, height = box
    return (x, y, width, height), 1.0, model, None, (None, False, False)


def warn(source: object, warning: str | None) -> None:
    """Issues any warning about an image, attributed to the code that called the public function."""
    if warning:
        warnings.warn(f"{source}: {warning}" if isinstance(source, str) else warning, stacklevel=3)


def _in_colour(pixels: Pixels, alpha: bool) -> Pixels:
    channels = list(np.moveaxis(pixels, 2, 0)) if pixels.ndim == 3 else [pixels] * 3
    if len(channels) == 3 + alpha and pixels.ndim == 3:
        return pixels
    opaque = np.full(pixels.shape[:2], 255, np.uint8)
    return np.dstack([*channels, opaque][: 3 + alpha])
