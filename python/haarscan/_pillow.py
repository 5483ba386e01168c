"""Accepts Pillow's images, without depending on Pillow."""

import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

_EXIF_ORIENTATION = 0x0112


def is_image(image: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(image, pillow.Image)


def pixels(image: Any) -> NDArray[np.uint8]:
    """Converts a Pillow image to a grey, RGB or RGBA array."""
    if image.getexif().get(_EXIF_ORIENTATION) in range(2, 9):
        advice = "pass its path, or ImageOps.exif_transpose(image)"
        warnings.warn(f"the image is searched as it lies, not upright; {advice}", stacklevel=4)
    if image.mode.startswith("I;16"):
        # Pillow's own conversion would clip 16-bit samples rather than scale them.
        return np.asarray(np.asarray(image) >> 8, np.uint8)
    if image.mode in ("I", "F"):
        raise TypeError(f"an image of mode {image.mode} has no fixed range; convert it to L")
    if image.mode not in ("L", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.mode == "P" else "RGB")
    return np.asarray(image)
