#!/usr/bin/env python3
"""Records what OpenCV finds, in tests/data/answers, for the tests to compare against.

Needs opencv-python-headless 4.14: the 5.x wheels have no CascadeClassifier.
"""

import json
import math
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from made_up_cascades import (
    Cascade,
    Haar,
    Rect,
    Size,
    Stage,
    passes_all,
    random_haar,
    random_stage,
    stump,
)
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
KINDS = ["upright", "tilted", "fractional", "lbp"]
Pixels = NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    cascade: str | Cascade
    photo: str
    crop: Rect | None = None
    scale_factor: float = 1.1
    min_neighbors: int = 0
    min_size: Size = (0, 0)
    max_size: Size = (0, 0)
    equalize: bool = False


def grey(photo: str, crop: Rect | None) -> Pixels:
    colour = cv2.imread(str(ROOT / f"tests/data/photos/{photo}.png"))
    assert colour is not None, f"cannot read the photo {photo}"
    x, y, width, height = crop or (0, 0, colour.shape[1], colour.shape[0])
    return cv2.cvtColor(colour[y : y + height, x : x + width], cv2.COLOR_BGR2GRAY)


def load(cascade: str | Cascade) -> cv2.CascadeClassifier:
    if isinstance(cascade, str):
        return cv2.CascadeClassifier(str(ROOT / f"assets/cascades/{cascade}.xml.gz"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cascade.xml"
        path.write_text(cascade.xml())
        return cv2.CascadeClassifier(str(path))


def detections(case: Case) -> list[list[float]]:
    """Rows of x, y, width, height, neighbours and score."""
    pixels = grey(case.photo, case.crop)
    pixels = cv2.equalizeHist(pixels) if case.equalize else pixels
    classifier = load(case.cascade)
    arguments = (pixels, case.scale_factor, case.min_neighbors, 0, case.min_size, case.max_size)
    rects, counts = classifier.detectMultiScale2(*arguments)
    scored_rects, _, scores = classifier.detectMultiScale3(*arguments, outputRejectLevels=True)
    assert np.array_equal(rects, scored_rects), f"{case.name}: OpenCV's two calls disagree"
    counts = counts if case.min_neighbors else [1] * len(rects)
    rows = zip(rects, counts, scores, strict=True)
    return [[*map(int, rect), int(count), float(score)] for rect, count, score in rows]


def record(case: Case) -> str:
    cascade = case.cascade
    source = {"builtin": cascade} if isinstance(cascade, str) else {"xml": cascade.xml()}
    fields = vars(case) | {"cascade": source, "detections": detections(case)}
    return json.dumps(fields, separators=(",", ":")) + "\n"


def photos() -> Iterator[Case]:
    """Built-in cascades, grouped and raw: stumps, trees, tilted features and LBP."""
    faces = ["frontalface_alt2", "frontalface_alt", "frontalface_default", "frontalface_alt_tree"]
    parts = ["eye", "eye_tree_eyeglasses", "lefteye_2splits", "lbp_frontalface_improved"]
    cascades = {
        "astronaut": [*faces, *parts, "lbp_frontalface"],
        "camera": ["profileface", "upperbody", "lowerbody", "smile"],
        "chelsea": ["frontalface_default", "righteye_2splits", "eye"],
    }
    for photo, names in cascades.items():
        for name in names:
            yield Case(f"{name} on {photo}, raw", name, photo)
            yield Case(f"{name} on {photo}", name, photo, min_neighbors=3)


def settings() -> Iterator[Case]:
    for name in ["frontalface_alt2", "lbp_frontalface"]:
        case = Case(name, name, "astronaut")
        yield replace(case, name=f"{name}, equalised", equalize=True)
        yield replace(case, name=f"{name}, fine", scale_factor=1.03, min_neighbors=5)
        yield replace(case, name=f"{name}, coarse", scale_factor=2)
        yield replace(case, name=f"{name}, least size", min_size=(30, 95))
        yield replace(case, name=f"{name}, greatest size", max_size=(95, 200))
        yield replace(case, name=f"{name}, half a limit", max_size=(30, 0), min_neighbors=3)
        yield replace(case, name=f"{name}, no size fits", min_size=(99, 99), max_size=(50, 50))


def rect_sum(window: Pixels, rect: Rect, tilted: bool) -> int:
    x, y, width, height = rect
    if not tilted:
        return int(window[y : y + height, x : x + width].sum())
    rows, columns = np.indices(window.shape)
    down_right, down_left = rows + columns - (x + y - 1), rows - columns - (y - x + 1)
    inside = (down_right >= 0) & (down_right < 2 * width)
    return int(window[inside & (down_left >= 0) & (down_left < 2 * height)].sum())


def feature_value(feature: Haar, window: Pixels) -> np.float32:
    """The number that OpenCV compares with a node's threshold."""
    inner = window[1:-1, 1:-1].astype(np.int64)
    spread = inner.size * int((inner * inner).sum()) - int(inner.sum()) ** 2
    total = np.float32(0)
    for rect, weight in feature.rects:
        total += np.float32(weight) * np.float32(rect_sum(window, rect, feature.tilted))
    return total * np.float32(1 / math.sqrt(spread))


def node_rounding() -> Iterator[Case]:
    """Thresholds on a window's value and one step above. Each node sets one bit of the score."""
    rng = random.Random(1)
    for kind in ["upright", "tilted", "fractional"]:
        for width, height in [(20, 20), (60, 26)]:
            window, crop = (width, height), (90, 70, width + 7, height + 7)
            pixels = grey("astronaut", crop)
            trees = []
            for bit in range(0, 24, 2):
                feature = random_haar(rng, window, kind)
                x, y = rng.randrange(0, 8, 2), rng.randrange(0, 8, 2)
                value = feature_value(feature, pixels[y : y + height, x : x + width])
                above = np.nextafter(value, np.float32(np.inf))
                trees.append(stump(feature, float(value), 2**bit, 0))
                trees.append(stump(feature, float(above), 2 ** (bit + 1), 0))
            cascade = Cascade(window, [passes_all(), Stage(-1, trees)])
            yield Case(f"{kind} {width}x{height}", cascade, "astronaut", crop, max_size=window)


def stage_rounding() -> Iterator[Case]:
    """Sums on a stage's limit, or so near that adding in f32 or in another order misjudges them."""
    rng = random.Random(2)
    window, crop = (12, 12), (90, 70, 27, 27)
    limit = float(np.float32(0.75) - np.float32(0.00001))
    below = float(np.nextafter(np.float32(limit), np.float32(0)))
    leaves: dict[str, list[list[float]]] = {
        "on the limit or a step below": [[limit, below], [0, 0], [0, 0]],
        "nearer than an f32 tells": [[limit, limit], [0, -(2**-40)], [2**-40, 0]],
        "lost unless added in order": [[1e20, 1], [1, -1], [-1e20, 1]],
    }
    for name, values in leaves.items():
        trees = zip(random_stage(rng, window, "upright").trees, values, strict=True)
        stage = Stage(0.75, [replace(tree, leaves=pair) for tree, pair in trees])
        places = {"first": [stage, passes_all()], "last": [passes_all(), stage]}
        for place, stages in places.items():
            cascade = Cascade(window, stages)
            yield Case(f"{name}, {place} stage", cascade, "astronaut", crop, max_size=window)


def skip_rule() -> Iterator[Case]:
    """Only the first stage causes skips. The strips cross flat sky, and are wider than a tile."""
    rng = random.Random(3)
    window = (9, 9)
    for kind in ["upright", "lbp"]:
        stage, other = random_stage(rng, window, kind), passes_all(kind)
        for place, stages in {"first": [stage, other], "second": [other, stage]}.items():
            case = Case("", Cascade(window, stages), "camera", scale_factor=2)
            name = f"{kind}, rejected by the {place} stage"
            yield replace(case, name=f"{name}, step 2", crop=(0, 72, 256, 12))
            yield replace(case, name=f"{name}, step 1", crop=(0, 60, 256, 20), min_size=(18, 18))


def dropped_row() -> Iterator[Case]:
    """Cascades that pass everything show which windows are tried, and where they are reported."""
    cascade = Cascade((24, 24), [passes_all("lbp")] * 2)
    for width, height in [(24, 24), (26, 26), (26, 27), (31, 28), (58, 26), (58, 28), (90, 30)]:
        yield Case(f"{width}x{height}", cascade, "camera", (0, 0, width, height))
    crop = (0, 0, 60, 31)
    yield Case("stripes counted on the first kept level", cascade, "camera", crop, 1.2, 0, (28, 28))


def grouping() -> Iterator[Case]:
    """Random cascades scatter windows into clusters that touch, nest and overhang the image."""
    rng = random.Random(4)
    for kind in KINDS:
        window = (rng.randint(10, 20), rng.randint(10, 20))
        cascade = Cascade(window, [random_stage(rng, window, kind, deep=True) for _ in range(5)])
        for neighbors in [1, 2, 5]:
            name = f"{kind}, over {neighbors} neighbours"
            yield Case(name, cascade, "astronaut", (60, 40, 131, 103), 1.1, neighbors)


def main() -> None:
    # With more threads, the two calls for one case would list their results in different orders.
    cv2.setNumThreads(1)
    topics = [photos, settings, node_rounding, stage_rounding, skip_rule, dropped_row, grouping]
    for topic in topics:
        path = ROOT / f"tests/data/answers/{topic.__name__}.jsonl"
        path.write_text("".join(map(record, topic())))


if __name__ == "__main__":
    main()
