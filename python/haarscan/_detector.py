"""`Detector`, which runs any model on any device."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from . import _native
from ._images import Image, ImageFile, as_file, as_image, existing, warn
from ._models import FilePath
from ._results import Detection, FileResult, Frame
from ._search import Search

File = TypeVar("File", bound=ImageFile)

# Reading this many files ahead keeps a GPU busy while one slow image holds up the results.
_MIN_FILES_AHEAD = 64


@dataclass(frozen=True, eq=False, repr=False)
class Detector(Search):
    """Searches images. Its keywords are the options of `haarscan detect`, with `_` for `-`.

    `cascade`, or its alias `model`, is a built-in model such as "yunet", a model's file, or a list
    of cascades. A keyword left at None has the command's default. Threads may share a detector.
    """

    def detect(self, image: Image) -> list[Detection]:
        """The objects in one image, the largest first.

        The image may be a path, a file's bytes, a Pillow image, or a grey, RGB or RGBA array of
        uint8.
        """
        source = as_image(image)
        if isinstance(source, np.ndarray):
            return self._detections(self._searcher.search_pixels(source))
        _, _, rows, warning = self._searcher.search_file(source)
        warn(source, warning)
        return self._detections(rows)

    def detect_video(self, path: FilePath, *, track: bool = False) -> Generator[Frame, None, None]:
        """Searches each frame of a video or an animation, or each page, as it is asked for.

        Frames are searched a little ahead, on all threads. A still image gives one frame. With
        `track`, each detection has its track, as with `haarscan detect --track`.
        """
        with closing(self._searcher.search_video(existing(path), track)) as frames:
            while row := frames.take():
                yield self._frame(row)

    def annotate_file(
        self, input: FilePath, output: FilePath, *, label: str | Sequence[str] = ()
    ) -> list[Detection]:
        """Saves an image with its detections outlined, as `haarscan detect --annotate` does.

        `label` has a name for each model, to be written by its boxes.
        """
        labels, source = [label] if isinstance(label, str) else list(label), existing(input)
        _, _, rows, warning = self._searcher.annotate_file(source, os.fsdecode(output), labels)
        warn(source, warning)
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
        limit, failure = max(_MIN_FILES_AHEAD, 4 * self._searcher.jobs), None
        with closing(self._searcher.start_run()) as run:
            while True:
                try:
                    file = next(files)
                    run.add(as_file(file, "a path or bytes"))
                except Exception as error:  # noqa: BLE001
                    failure = None if isinstance(error, StopIteration) else error
                    break
                waiting.append(file)
                while len(waiting) >= limit or run.is_ready():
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
