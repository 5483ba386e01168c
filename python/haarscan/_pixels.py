"""From arrays and Pillow images to the pixels that the native module takes."""

import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = tuple[bytes, int, int, int]
"""The bytes, the width, the height and the number of channels."""

_EXIF_ORIENTATION = 0x0112


def of_array(array: NDArray[Any]) -> Pixels:
    if array.dtype != np.uint8:
        raise TypeError(f"the image must be of uint8, not {array.dtype}")
    shape = array.shape
    channels = 1 if len(shape) == 2 else shape[2] if len(shape) == 3 else 0
    if channels not in (1, 3, 4):
        raise ValueError(f"the image must be height x width, with 1, 3 or 4 channels, not {shape}")
    # Called on the base class, as a masked array would fill in its gaps.
    return np.ndarray.tobytes(array), shape[1], shape[0], channels


def is_pillow(image: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(image, pillow.Image)


def of_pillow(image: Any) -> Pixels:
    if image.getexif().get(_EXIF_ORIENTATION) in range(2, 9):
        advice = "pass its path, or ImageOps.exif_transpose(image)"
        warnings.warn(f"the image is searched as it lies, not upright; {advice}", stacklevel=3)
    if image.mode.startswith("I;16"):
        # Pillow would clip these, and not scale them.
        return of_array((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise TypeError(f"an image of mode {image.mode} has no fixed range; convert it to L")
    if image.mode not in ("L", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.mode == "P" else "RGB")
    return image.tobytes(), image.width, image.height, len(image.mode)
