"""What `Detector`, `Redactor` and `Cropper` share: the model, its options and its device."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native, _pillow
from ._models import FilePath, find_model
from ._process import closed_at_exit
from ._results import Detection, Frame

Region = tuple[int, int, int, int]

# A pickle leaves these attributes out, and they are made again when it is loaded.
_NATIVE = {"_searcher", "_editor"}


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """A model with the detection options of the command, spelt with `_` for `-`."""

    cascade: FilePath | Sequence[FilePath] = "frontalface_alt2"
    _: KW_ONLY
    model: InitVar[FilePath | None] = None
    device: str | None = None
    jobs: int | None = None
    pool: bool = False
    scale_factor: float | None = None
    min_neighbors: int | None = None
    min_size: int | tuple[int, int] | None = None
    max_size: int | tuple[int, int] | None = None
    equalize: bool = False
    pyramid: Literal["image", "integral", "features"] | None = None
    pixel_step: int | None = None
    min_score: float | None = None
    largest: bool = False
    roi: Region | Sequence[Region] = ()
    mask: FilePath | NDArray[Any] | None = None
    mirror: bool = False
    rotate: Sequence[float] | None = None
    double: bool = False
    second_look: bool = False
    thorough: bool = False
    scales: int | None = None
    channels: Literal["sobel", "blurred"] | None = None
    pad: int | None = None
    no_suppress: bool = False
    max_pixels: int | None = None
    _searcher: _native.Searcher = field(init=False)
    _names: list[str] = field(init=False)

    def __post_init__(self, model: FilePath | None) -> None:
        if model is not None:
            if self.cascade is not type(self).cascade:
                raise TypeError("give cascade or its alias model, not both")
            vars(self)["cascade"] = model
        names = [self.cascade] if isinstance(self.cascade, str | os.PathLike) else self.cascade
        loaded = {"_models": [find_model(name) for name in names], "_mask": _read_mask(self.mask)}
        self.__setstate__(loaded)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _NATIVE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        default_device = os.environ.get("HAARSCAN_DEVICE") or "auto"
        models = [model.native for model in state["_models"]]
        searcher = _native.Searcher(models, self, state["_mask"], default_device)
        names = [model.name for model in state["_models"]]
        vars(self).update(_searcher=closed_at_exit(searcher), _names=names)

    def __repr__(self) -> str:
        defaults = {option.name: option.default for option in fields(self)[1:] if option.init}
        values = {name: getattr(self, name) for name in defaults}
        given = [(name, value) for name, value in values.items() if value is not defaults[name]]
        options = "".join(f", {name}={value!r}" for name, value in given)
        return f"{type(self).__name__}({self.cascade!r}{options})"

    def warm_up(self) -> None:
        """Opens the device now, and waits for what otherwise gets ready during a long run."""
        self._searcher.warm_up()

    def _detections(self, rows: "list[_native._DetectionRow]") -> list[Detection]:
        return [
            Detection(
                x,
                y,
                width,
                height,
                neighbors,
                score,
                self._names[index],
                tuple(points) if points else None,
                *tracking,
            )
            for x, y, width, height, neighbors, score, index, points, tracking in rows
        ]

    def _frame(self, row: "_native._FrameRow") -> Frame:
        number, time, (width, height, rows, warning) = row
        return Frame(number, time, width, height, self._detections(rows), warning)


def _read_mask(mask: FilePath | NDArray[Any] | None) -> NDArray[np.uint8] | bytes | None:
    if isinstance(mask, np.ndarray):
        return np.asarray(mask != 0, np.uint8)
    if _pillow.is_image(mask):
        return _read_mask(np.asarray(mask))
    return None if mask is None else Path(mask).read_bytes()
