"""Times `haarscan blur` without its search beside OpenCV's imread and imwrite, each on one thread.

python3 scripts/compare_blur.py photos/*.jpg
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import cv2

ROUNDS = 7
REPEATS = 5
photos = sys.argv[1:] * REPEATS


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000 / len(photos)


with tempfile.TemporaryDirectory() as folder:
    blur = ["haarscan", "blur", "-j", "1", "-o", f"{folder}/out"]
    subprocess.run([*blur, "--records", f"{folder}/faces", *sys.argv[1:]], check=True)

    def with_haarscan() -> None:
        for _ in range(REPEATS):
            subprocess.run([*blur, "--boxes", f"{folder}/faces", *sys.argv[1:]], check=True)

    def with_opencv() -> None:
        for photo in photos:
            pixels = cv2.imread(photo)
            assert pixels is not None, photo
            cv2.imwrite(f"{folder}/copy.jpg", pixels)

    cv2.setNumThreads(1)
    times = [(milliseconds(with_haarscan), milliseconds(with_opencv)) for _ in range(ROUNDS)]
    ours, theirs = (sorted(column)[ROUNDS // 2] for column in zip(*times, strict=True))
    print(f"ms a photo: haarscan {ours:.1f}, OpenCV {theirs:.1f} ({ours / theirs:.2f} times)")
