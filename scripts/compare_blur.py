"""Times `haarscan blur` without its search beside OpenCV's imread and imwrite, each on one thread.

python3 scripts/compare_blur.py photos/*.jpg

Both copy the same folder, which holds each photo several times, into a new one.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2

ROUNDS = 7
REPEATS = 10

with tempfile.TemporaryDirectory() as name:
    folder, out, faces = (Path(name, part) for part in ["in", "out", "faces.jsonl"])
    folder.mkdir()
    photos = [
        shutil.copy(source, folder / f"{n}.jpg") for n, source in enumerate(sys.argv[1:] * REPEATS)
    ]
    blur = ["haarscan", "blur", str(folder), "-o", str(out)]
    subprocess.run([*blur, "--records", str(faces)], check=True)

    def milliseconds(work: Callable[[], None]) -> float:
        shutil.rmtree(out)
        out.mkdir()
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000 / len(photos)

    def with_haarscan() -> None:
        subprocess.run([*blur, "-j", "1", "--boxes", str(faces)], check=True)

    def with_opencv() -> None:
        for photo in photos:
            pixels = cv2.imread(str(photo))
            assert pixels is not None, photo
            cv2.imwrite(str(out / Path(photo).name), pixels)

    cv2.setNumThreads(1)
    times = [(milliseconds(with_haarscan), milliseconds(with_opencv)) for _ in range(ROUNDS)]
    ours, theirs = (sorted(column)[ROUNDS // 2] for column in zip(*times, strict=True))
    print(f"ms a photo: haarscan {ours:.1f}, OpenCV {theirs:.1f} ({ours / theirs:.2f} times)")
