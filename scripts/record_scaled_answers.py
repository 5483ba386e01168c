#!/usr/bin/env python3
"""Records what OpenCV finds when it scales features, in tests/data/answers.

Needs opencv-python-headless 3.4.18.65, which does that for cascades in the old layout. It gives no
scores then, so each cascade here is made to lose a window if any one rounding is wrong.
"""

import json
import math
import random
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from made_up_cascades import (
    Cascade,
    Haar,
    Node,
    Size,
    Stage,
    Tree,
    passes_all,
    random_haar,
    random_stage,
    stump,
)
from record_opencv_answers import ROOT, Case, Pixels, grey, rect_sum

WINDOW = (20, 20)
f32 = np.float32


def candidates(case: Case) -> list[list[int]]:
    assert isinstance(case.cascade, Cascade)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cascade.xml"
        path.write_text(case.cascade.old_xml())
        classifier = cv2.CascadeClassifier(str(path))
    pixels = grey(case.photo, case.crop)
    found = classifier.detectMultiScale(
        pixels, case.scale_factor, 0, 0, case.min_size, case.max_size
    )
    return [list(map(int, rect)) for rect in found]


def record(case: Case) -> str:
    assert isinstance(case.cascade, Cascade)
    fields = {"cascade": {"xml": case.cascade.old_xml()}, "detections": candidates(case)}
    return json.dumps(vars(case) | fields, separators=(",", ":")) + "\n"


def scaled(lengths: tuple[int, ...], scale: float) -> list[int]:
    return [round(length * scale) for length in lengths]


def value_and_deviation(
    feature: Haar, window: Pixels, scale: float, in_f64: bool
) -> tuple[float, float]:
    """A node goes left if the value is under its threshold times the deviation."""
    left, top, width, height = scaled((1, 1, WINDOW[0] - 2, WINDOW[1] - 2), scale)
    inner = window[top : top + height, left : left + width].astype(np.int64)
    per_pixel = 1 / inner.size
    mean = int(inner.sum()) * per_pixel
    variance = int((inner * inner).sum()) * per_pixel - mean * mean

    rects = [scaled(rect, scale) for rect, _ in feature.rects]
    unit = per_pixel / 2 if feature.tilted else per_pixel
    weights = [f32(float(f32(weight)) * unit) for _, weight in feature.rects]
    masses = [weight * f32(w) * f32(h) for weight, (_, _, w, h) in zip(weights, rects, strict=True)]
    weights[0] = f32(-sum(map(float, masses[1:])) / (rects[0][2] * rects[0][3]))
    sums = [f32(rect_sum(window, (x, y, w, h), feature.tilted)) for x, y, w, h in rects]
    terms = [total * weight for total, weight in zip(sums, weights, strict=True)]
    value = sum(map(float, terms)) if in_f64 else float(terms[0] + terms[1])
    return value, 1.0 if variance < 0 else math.sqrt(variance)


def probes(feature: Haar, value: float, deviation: float) -> list[Tree]:
    """Stumps with neighbouring thresholds, which both give 1 only for a value between them."""
    below = f32(value / deviation)
    if value < float(below) * deviation:
        below = np.nextafter(below, f32(-np.inf))
    above = np.nextafter(below, f32(np.inf))
    return [stump(feature, float(below), 0, 1), stump(feature, float(above), 1, 0)]


def at_one_scale(name: str, stages: list[Stage], scale: float) -> Case:
    width, height = scaled(WINDOW, scale)
    size: Size = (width, height)
    crop = (90, 70, width + 14, height + 14)
    return Case(name, Cascade(WINDOW, stages), "astronaut", crop, max(scale, 1.1), 0, size, size)


def node_rounding() -> Iterator[Case]:
    """Only a stage of two-rectangle stumps, in a cascade of stumps, adds its terms in f32."""
    rng = random.Random(5)
    node = passes_all().trees[0].nodes[0]
    has_a_tree = Stage(0, [Tree([replace(node, links=(1, 0)), node], [1, 1])])
    shapes = [("f32", passes_all(), 2), ("a third", passes_all(), 3), ("a tree", has_a_tree, 2)]
    for kind in ["upright", "tilted", "fractional"]:
        for scale in [1, 1.37, 3.3]:
            for shape, first, most_rects in shapes:
                case = at_one_scale(f"{kind} at {scale}, {shape}", [], scale)
                window, trees = grey(case.photo, case.crop), []
                for _ in range(12):
                    feature = random_haar(rng, WINDOW, kind)
                    feature = replace(feature, rects=feature.rects[:most_rects])
                    measured = value_and_deviation(feature, window, scale, shape != "f32")
                    trees += probes(feature, *measured)
                stage = Stage(len(trees) - 0.5, trees)
                case = replace(case, cascade=Cascade(WINDOW, [first, stage]))
                assert [0, 0, *case.min_size] in candidates(case), f"{case.name} probes nothing"
                yield case


def stage_rounding() -> Iterator[Case]:
    """Sums on a stage's limit, or so near that adding in f32 misjudges them."""
    rng = random.Random(6)
    limit = f32(float(f32(0.75)) - 0.0001)
    on, below = float(limit), float(np.nextafter(limit, f32(0)))
    leaves: dict[str, list[list[float]]] = {
        "on the limit or a step below": [[on, below], [0, 0], [0, 0]],
        "nearer than an f32 tells": [[on, on], [0, -(2**-40)], [2**-40, 0]],
    }
    for name, values in leaves.items():
        trees = zip(random_stage(rng, WINDOW, "upright").trees, values, strict=True)
        stage = Stage(0.75, [replace(tree, leaves=pair) for tree, pair in trees])
        yield at_one_scale(f"{name}, first stage", [stage, passes_all()], 1.37)
        yield at_one_scale(f"{name}, last stage", [passes_all(), stage], 1.37)


def flat_windows() -> Iterator[Case]:
    """In a band of one grey, rounding makes the deviation 0, tiny or 1.

    Each threshold separates two of these cases.
    """
    feature = Haar([((0, 0, 7, 9), -1), ((1, 2, 3, 5), 2.3)])
    for threshold in [0.001, -0.001, 1e6, -1e6]:
        stage = Stage(0.5, [Tree([Node(feature, [threshold])], [1, 0])])
        cascade = Cascade((13, 11), [passes_all(), stage])
        yield Case(f"threshold {threshold}", cascade, "bands", None, 1.3)


def main() -> None:
    assert cv2.__version__ == "3.4.18", "other versions do not scale features, or were not checked"
    greys = np.array([0, 3, 51, 100, 129, 201, 255], np.uint8)
    cv2.imwrite(str(ROOT / "tests/data/photos/bands.png"), np.tile(greys.repeat(22), (30, 1)))
    cv2.setNumThreads(1)
    for topic in [node_rounding, stage_rounding, flat_windows]:
        path = ROOT / f"tests/data/answers/scaled_{topic.__name__}.jsonl"
        path.write_text("".join(map(record, topic())))


if __name__ == "__main__":
    main()
