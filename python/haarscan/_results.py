"""The results of a search."""

from dataclasses import dataclass
from typing import Generic, TypeVar

File = TypeVar("File")


@dataclass(frozen=True, slots=True)
class Detection:
    """One object, in pixels from the top left of the upright image."""

    x: int
    y: int
    width: int
    height: int
    neighbors: int
    """How many windows, or candidates of a network, it stands for."""
    score: float
    """A cascade's last stage sum, or a network's confidence from 0 to 1."""
    cascade: str
    """The model that found it, as the detector was given it."""
    landmarks: tuple[tuple[float, float], ...] | None
    """A network's right eye, left eye, nose, and right and left corners of the mouth."""
    track: int | None = None
    """The number of its track. Within one tracked video, the same number is the same face."""
    estimated: bool = False
    """Whether it was estimated from its track, rather than found in this frame."""
    keep: bool = False
    """Whether blurring leaves it visible."""


@dataclass(frozen=True, slots=True)
class FileResult(Generic[File]):
    """What `Detector.detect_files` found in one file."""

    path: File
    """The path or the bytes, as the same object that was given."""
    width: int | None
    height: int | None
    detections: list[Detection]
    """The objects. The list is empty if there is an error."""
    warning: str | None
    """A message if the file is cut short or damaged, and was searched as far as it goes."""
    error: str | None
    """Why the file could not be searched."""


@dataclass(frozen=True, slots=True)
class Frame:
    """What was found in one frame of a video or an animation, or in one page."""

    number: int
    """The frame's number, from 0."""
    time: float | None
    """The seconds from the start. Pages and still images have none."""
    width: int
    height: int
    detections: list[Detection]
    warning: str | None
    """A message if the file is damaged, or breaks off after this frame."""
