#!/usr/bin/env python3
"""Times haarscan.CascadeClassifier and OpenCV 4's in one process, and checks that they agree.

Needs `pip install . "opencv-python-headless<5"`.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import haarscan
import numpy as np

FACES = haarscan.data.haarcascades + "haarcascade_frontalface_default.xml"
EYES = haarscan.data.haarcascades + "haarcascade_eye.xml"
Call = Callable[[Any], Any]


def searching(cascade: str, **arguments: Any) -> Callable[[Any], Call]:
    def prepare(module: Any) -> Call:
        classifier = module.CascadeClassifier(cascade)
        return lambda image: classifier.detectMultiScale(image, **arguments)

    return prepare


def loading(module: Any) -> Call:
    return lambda image: module.CascadeClassifier(FACES).detectMultiScale(image)


def slices(frames: list[Any], least: int, most: int) -> Iterator[Any]:
    rng = random.Random(1)
    for _ in range(200):
        frame, width, height = (
            rng.choice(frames),
            rng.randint(least, most),
            rng.randint(least, most),
        )
        x, y = rng.randint(0, 640 - width), rng.randint(0, 480 - height)
        yield frame[y : y + height, x : x + width]


def compare(name: str, prepare: Callable[[Any], Call], images: list[Any]) -> None:
    """Times OpenCV and haarscan in turns, so that a busy machine slows both alike."""
    calls = prepare(cv2), prepare(haarscan)
    seconds: tuple[list[float], list[float]] = [], []
    for image in images:
        found = []
        for call, times in zip(calls, seconds, strict=True):
            started = time.perf_counter()
            rects = call(image)
            times.append(time.perf_counter() - started)
            found.append(sorted(np.reshape(rects, (-1, 4)).tolist()))
        if found[0] != found[1]:
            raise SystemExit(f"{name}: OpenCV finds {found[0]}, but haarscan {found[1]}")
    theirs, ours = (1000 * statistics.median(times) for times in seconds)
    print(f"{name:44}{theirs:10.3f}{ours:13.3f}{theirs / ours:7.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="resized to 640x480")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="threads for both (default: 1)")
    args = parser.parse_args()
    cv2.setNumThreads(args.jobs)
    photos = [cv2.imread(path) for path in args.images]
    colour = [cv2.resize(photo, (640, 480)) for photo in photos if photo is not None]
    if len(colour) < len(photos):
        parser.error("OpenCV cannot read every image")
    grey = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in colour]

    print(f"{'median of each call':44}{'OpenCV ms':>10}{'haarscan ms':>13}{'ratio':>7}")
    compare("faces, 640x480", searching(FACES), grey * 3)
    compare("faces, 640x480 BGR", searching(FACES), colour * 3)
    compare("faces, 640x480 BGR, from 300 pixels", searching(FACES, minSize=(300, 300)), colour * 9)
    compare("faces, 640x480 of one grey", searching(FACES), [np.zeros_like(grey[0])] * 9)
    compare("eyes, slices of 80 to 120 pixels", searching(EYES), [*slices(grey, 80, 120)])
    compare("eyes, slices of 20 to 30 pixels", searching(EYES), [*slices(grey, 20, 30)])
    compare("eyes, always 20x20", searching(EYES), [*slices(grey, 20, 20)])
    compare("eyes, too small for a window", searching(EYES), [*slices(grey, 5, 19)])
    compare("loading, and one search of 100x100", loading, [*slices(grey, 100, 100)][:20])


if __name__ == "__main__":
    main()
