"""Every model, on every device."""

import os
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, InitVar, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native, _pillow
from ._models import FilePath, find_model
from ._process import closed_at_exit
from ._results import Detection, FileResult

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

ImageFile = FilePath | bytes | bytearray | memoryview
File = TypeVar("File", bound=ImageFile)
Region = tuple[int, int, int, int]

# Enough to keep a GPU busy while one slow image holds up the results.
_LEAST_FILES_AHEAD = 64


@dataclass(frozen=True, eq=False, repr=False)
class Detector:
    """Searches images. Its keywords are the options of `haarscan detect`, with `_` for `-`.

    `cascade`, or its alias `model`, is a built-in model such as "yunet", a model's file, or a list
    of cascades. A keyword left at None has the command's default. Threads may share a detector.
    """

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
            if self.cascade is not Detector.cascade:
                raise TypeError("give cascade or its alias model, not both")
            vars(self)["cascade"] = model
        names = [self.cascade] if isinstance(self.cascade, str | os.PathLike) else self.cascade
        loaded = {"_models": [find_model(name) for name in names], "_mask": _read_mask(self.mask)}
        self.__setstate__(loaded)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_searcher"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        default_device = os.environ.get("HAARSCAN_DEVICE") or "auto"
        models = [model.native for model in state["_models"]]
        searcher = _native.Searcher(models, self, state["_mask"], default_device)
        names = [model.name for model in state["_models"]]
        vars(self).update(_searcher=closed_at_exit(searcher), _names=names)

    def __repr__(self) -> str:
        given = (
            it for it in fields(self)[1:] if it.init and getattr(self, it.name) is not it.default
        )
        options = "".join(f", {it.name}={getattr(self, it.name)!r}" for it in given)
        return f"Detector({self.cascade!r}{options})"

    def warm_up(self) -> None:
        """Opens the device now, and waits for what otherwise gets ready during a long run."""
        self._searcher.warm_up()

    def detect(self, image: "ImageFile | NDArray[Any] | PillowImage") -> list[Detection]:
        """The objects in one image, the largest first.

        It may be a path, a file's bytes, a Pillow image, or a grey, RGB or RGBA array of uint8.
        """
        if isinstance(image, np.ndarray):
            return self._detections(self._searcher.search_pixels(image))
        if _pillow.is_image(image):
            return self._detections(self._searcher.search_pixels(_pillow.pixels(image)))
        file = _as_file(image, "a path, bytes, an array or a Pillow image")
        if isinstance(file, str):
            os.stat(file)  # For an exception with Python's own `errno` and `filename`.
        rows, warning = self._searcher.search_file(file)
        if warning:
            warnings.warn(f"{file}: {warning}" if isinstance(file, str) else warning, stacklevel=2)
        return self._detections(rows)

    def detect_files(self, files: Iterable[File]) -> Generator[FileResult[File], None, None]:
        """Decodes and searches paths, or files' bytes, on all threads. Results come in their order.

        `files` is read only a little ahead, on the caller's thread. A bad file raises nothing: its
        result has the `error`.
        """
        if isinstance(files, str | bytes | os.PathLike):
            raise TypeError("expected several files; for a folder, try Path(folder).rglob('*.jpg')")
        return self._run(iter(files))

    def _run(self, files: Iterator[File]) -> Generator[FileResult[File], None, None]:
        waiting: deque[File] = deque()
        most, failure = max(_LEAST_FILES_AHEAD, 4 * self._searcher.jobs), None
        with closing(self._searcher.start_run()) as run:
            while True:
                try:
                    file = next(files)
                    run.add(_as_file(file, "a path or bytes"))
                except Exception as error:  # noqa: BLE001
                    failure = None if isinstance(error, StopIteration) else error
                    break
                waiting.append(file)
                while len(waiting) >= most or run.is_ready():
                    yield self._result(waiting.popleft(), run)
            # The files that came before a failure still get their results.
            while waiting:
                yield self._result(waiting.popleft(), run)
        if failure is not None:
            raise failure

    def _result(self, file: File, run: _native.Run) -> FileResult[File]:
        outcome = run.take()
        if isinstance(outcome, str):
            return FileResult(file, None, None, [], None, outcome)
        width, height, rows, warning = outcome
        return FileResult(file, width, height, self._detections(rows), warning, None)

    def _detections(self, rows: "list[_native._Row]") -> list[Detection]:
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
            )
            for x, y, width, height, neighbors, score, index, points in rows
        ]


def _as_file(file: object, expected: str) -> str | bytes:
    if isinstance(file, bytes | bytearray | memoryview):
        return bytes(file)
    if isinstance(file, str | os.PathLike):
        return os.fsdecode(file)
    raise TypeError(f"expected {expected}, not {type(file).__name__}")


def _read_mask(mask: FilePath | NDArray[Any] | None) -> NDArray[np.uint8] | bytes | None:
    if isinstance(mask, np.ndarray):
        return np.asarray(mask != 0, np.uint8)
    if _pillow.is_image(mask):
        return _read_mask(np.asarray(mask))
    return None if mask is None else Path(mask).read_bytes()
