"""`Redactor`, which hides faces, and `Cropper`, which cuts them out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import _native
from ._images import Box, Image, Pixels, as_box, as_image, existing, warn
from ._models import FilePath
from ._results import Frame
from ._search import Search

MetadataKind = Literal["rights", "date", "camera", "place"]
Spot = tuple[float, float] | tuple[float, float, float]


@dataclass(frozen=True, eq=False, repr=False)
class Redactor(Search):
    """Hides faces. Its keywords are the options of `haarscan blur`, with `_` for `-`.

    A keyword left at None has the command's default. No detector finds every face, so look at the
    copies before you publish them. `keep` and `only` take (x, y), (x, y, seconds) or a list of
    such points.
    """

    cascade: FilePath | Sequence[FilePath] = "yunet"
    _: KW_ONLY
    style: Literal["blur", "pixelate", "solid"] | None = None
    shape: Literal["auto", "ellipse", "box"] | None = None
    margin: float | None = None
    hold: float | None = None
    keep: Spot | Sequence[Spot] = ()
    only: Spot | Sequence[Spot] = ()
    quick: bool = False
    quality: int | None = None
    encoder: str | None = None
    metadata: str | Sequence[MetadataKind] | None = None
    _editor: _native.Blurring = field(init=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self)["_editor"] = _native.Blurring(self._searcher, self)

    def blur(self, image: Image, *, boxes: Iterable[Box] | None = None) -> Pixels:
        """A new array with the faces hidden. With `boxes`, nothing is searched.

        The image is as for `Detector.detect`. A box is a `Detection`, or x, y, width and height.
        """
        source = as_image(image)
        (pixels,), warning = self._editor.blur(source, _as_boxes(boxes))
        warn(source, warning)
        return pixels.reshape(source.shape) if isinstance(source, np.ndarray) else pixels

    def blur_file(
        self,
        input: FilePath,
        output: FilePath,
        *,
        boxes: Iterable[Box] | Mapping[int, Iterable[Box]] | None = None,
    ) -> list[Frame]:
        """Writes the copy of a photo, an animation or a video that `haarscan blur` would.

        It appears whole or not at all, and replaces any file but the input. For several frames,
        `boxes` is a dict by frame number. Returns what was found in each frame; a photo has one.
        """
        by_frame: dict[int | None, list[_native._Box]] | None = None
        if isinstance(boxes, Mapping):
            by_frame = {frame: [as_box(box) for box in given] for frame, given in boxes.items()}
        elif boxes is not None:
            by_frame = {None: [as_box(box) for box in boxes]}
        source = existing(input)
        rows = self._editor.blur_file(source, os.fsdecode(output), by_frame)
        frames = [self._frame(row) for row in rows]
        for frame in frames:
            warn(source, frame.warning)
        return frames


class _Default(int):
    """Marks a default value, for a keyword where None has a meaning of its own."""


_SIZE = _Default(256)


@dataclass(frozen=True, eq=False, repr=False)
class Cropper(Search):
    """Makes portraits. Its keywords are the options of `haarscan crop`, with `_` for `-`.

    With `size=None`, a crop has the photo's own pixels, as with `haarscan detect --crop`.
    """

    cascade: FilePath | Sequence[FilePath] = "yunet"
    _: KW_ONLY
    size: int | tuple[int, int] | None = _SIZE
    margin: float | None = None
    align: bool = False
    group: bool = False
    arcface: bool = False
    quality: int | None = None
    metadata: str | Sequence[MetadataKind] | None = None
    _editor: _native.Cropping = field(init=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.arcface and (self.margin is not None or not isinstance(self.size, _Default)):
            raise _native.Error("arcface sets the size and the margin itself")
        vars(self)["_editor"] = _native.Cropping(self._searcher, self)

    def crop(self, image: Image, *, boxes: Iterable[Box] | None = None) -> list[Pixels]:
        """An array for each face, from the largest down. With `boxes`, each box is a face.

        With `group`, the list has just one array.
        """
        source = as_image(image)
        portraits, warning = self._editor.crop(source, _as_boxes(boxes))
        warn(source, warning)
        return portraits

    def crop_file(self, input: FilePath, output: FilePath) -> list[Path]:
        """Writes the files that `haarscan crop` would, and returns their paths.

        `output` is a directory. If a file with other content is in the way there, it raises an
        error and writes nothing. With `largest` or `group`, `output` may name the picture itself.
        That replaces any file but the input, and raises an error if `largest` finds no face.
        """
        source = existing(input)
        paths, (_, _, _, warning) = self._editor.crop_file(source, os.fsdecode(output))
        warn(source, warning)
        return paths


def _as_boxes(boxes: Iterable[Box] | None) -> "list[_native._Box] | None":
    return None if boxes is None else [as_box(box) for box in boxes]
