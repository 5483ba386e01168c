#!/usr/bin/env python3
"""Times `haarscan detect` on a large folder, beside OpenCV in a process for each core.

    python3 scripts/compare_folder.py 40000 photos/*.jpg

The folder has that many hard links to the photos. Needs Linux, and `pip install
"opencv-python-headless<5"`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import cv2

CASCADE = Path(__file__).resolve().parent.parent / "assets/cascades/frontalface_alt2.xml.gz"
CORES = sorted(os.sched_getaffinity(0))
HAARSCAN_CORES = 4
OPENCV_FILES_PER_CORE = 8
RUNS = 3


@cache
def classifier() -> cv2.CascadeClassifier:
    cv2.setNumThreads(1)
    return cv2.CascadeClassifier(str(CASCADE))


def search_with_opencv(path: Path) -> int:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert grey is not None, path
    return len(classifier().detectMultiScale(grey))


def opencv_rate(files: list[Path]) -> float:
    started = time.perf_counter()
    with Pool(len(CORES)) as pool:
        pool.map(search_with_opencv, files, chunksize=1)
    return len(files) / (time.perf_counter() - started)


def haarscan_seconds(folder: Path, model: str) -> float:
    cores = ",".join(map(str, CORES[:HAARSCAN_CORES]))
    command = ["taskset", "-c", cores, "haarscan", "detect", str(folder), "-c", model]
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> None:
    count, photos = int(sys.argv[1]), sys.argv[2:]
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, f"{number:07}.jpg") for number in range(count)]
        for number, file in enumerate(files):
            if number < len(photos):
                shutil.copy(photos[number], file)
            else:
                file.hardlink_to(files[number % len(photos)])
        rate = opencv_rate(files[: OPENCV_FILES_PER_CORE * len(CORES)])
        print(f"{rate:9.1f} files a second: OpenCV, frontalface_alt2", flush=True)
        for model in ["frontalface_alt2", "yunet"]:
            # The first run leaves the compiled kernels in the driver's cache.
            _, *seconds = (haarscan_seconds(Path(name), model) for _ in range(1 + RUNS))
            print(f"{count / max(seconds):9.1f} files a second: haarscan, {model}", flush=True)


if __name__ == "__main__":
    main()
