"""Making a cascade from labelled photos, and measuring any model on them."""

import os
from types import SimpleNamespace
from typing import Literal, NamedTuple

from . import _native
from ._detector import Detector
from ._images import existing
from ._models import FilePath


class Row(NamedTuple):
    """The outcome at one threshold."""

    threshold: float | None
    found: int
    false: int
    precision: float
    recall: float
    f1: float


class Evaluation(NamedTuple):
    """How well detections agree with labels.

    `given` and `average_precision` are for the detector's own options. `rows` has the outcome at
    each value of the option that `varied` names.
    """

    photos: int
    objects: int
    iou: float
    given: Row
    average_precision: float
    varied: str
    rows: list[Row]


class Training(NamedTuple):
    """The options to use a new cascade with, and how it then does on the held-back photos."""

    min_neighbors: int
    min_size: tuple[int, int]
    evaluation: Evaluation | None


def train(
    labels: FilePath,
    output: FilePath,
    *,
    label: str | None = None,
    images: FilePath | None = None,
    backgrounds: FilePath | None = None,
    features: Literal["haar", "lbp"] = "haar",
    window: int | tuple[int, int] | None = None,
    stages: int | None = None,
    mirror: bool = True,
    seed: int = 0,
    device: str | None = None,
    jobs: int | None = None,
    max_pixels: int | None = None,
) -> Training:
    """Writes the cascade that `haarscan train` does. Ctrl-C saves the stages so far, and raises."""
    options = SimpleNamespace(
        backgrounds=backgrounds,
        features=features,
        window=window,
        stages=stages,
        mirror=mirror,
        seed=seed,
        device=device or os.environ.get("HAARSCAN_DEVICE") or None,
        jobs=jobs,
        max_pixels=max_pixels,
    )
    source = _source(labels, label, images)
    min_neighbors, min_size, fields = _native.train(source, os.fsdecode(output), options)
    return Training(min_neighbors, min_size, _evaluation(fields) if fields else None)


def evaluate(
    labels: FilePath,
    detections: Detector | FilePath,
    *,
    label: str | None = None,
    images: FilePath | None = None,
    iou: float = 0.5,
) -> Evaluation:
    """Measures a detector, or the records in a file, as `haarscan evaluate` does."""
    source = _source(labels, label, images)
    if isinstance(detections, Detector):
        return _evaluation(_native.evaluate(source, detections._searcher, iou))
    return _evaluation(_native.evaluate_records(source, existing(detections), iou))


def _source(labels: FilePath, label: str | None, images: FilePath | None) -> "_native._Labels":
    return existing(labels), label, None if images is None else os.fsdecode(images)


def _evaluation(fields: "_native._Evaluation") -> Evaluation:
    photos, objects, iou, given, average_precision, varied, rows = fields
    table = [Row(*row) for row in rows]
    return Evaluation(photos, objects, iou, Row(*given), average_precision, varied, table)
