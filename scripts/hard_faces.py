"""Counts how often `haarscan blur` finds a large face that is half hidden, leaning or moving.

python3 scripts/hard_faces.py LABELS OUT [BINARY...]

LABELS has a line for each photo beside it: {"image": NAME, "faces": [[x, y, width, height], ...]}.
Each face of 60 pixels or more is enlarged and spoilt in every way, and saved below OUT.
"""

import json
import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

WIDTH, HEIGHT = 800, 600
SMALLEST_FACE = 60
Box = tuple[int, int, int, int]
rng = random.Random(1)


def close_up(photo: MatLike, face: Box, lean: float) -> tuple[MatLike, Box]:
    """Shows the face 120 to 300 pixels wide, near the middle."""
    x, y, width, height = face
    zoom = rng.uniform(120, 300) / width
    centre = (x + width / 2, y + height / 2)
    target = (WIDTH * rng.uniform(0.4, 0.6), HEIGHT * rng.uniform(0.4, 0.6))
    matrix = cv2.getRotationMatrix2D(centre, lean, zoom)
    matrix[:, 2] += np.subtract(target, centre)
    picture = cv2.warpAffine(
        photo, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    width, height = round(width * zoom), round(height * zoom)
    return picture, (round(target[0] - width / 2), round(target[1] - height / 2), width, height)


def hidden(photo: MatLike, face: Box) -> tuple[MatLike, Box]:
    """Another part of the photo lies over the left, the right or the lower half."""
    picture, box = close_up(photo, face, 0)
    x, y = box[0] + box[2] // 2, box[1] + box[3] // 2
    part = rng.choice([np.s_[:, :x], np.s_[:, x:], np.s_[y:, :]])
    picture[part] = cv2.resize(photo[-photo.shape[0] // 5 :], (WIDTH, HEIGHT))[part]
    return picture, box


def cut_off(photo: MatLike, face: Box) -> tuple[MatLike, Box]:
    """The edge of the picture goes through the middle of the face."""
    picture, (x, y, width, height) = close_up(photo, face, 0)
    if rng.random() < 0.5:
        return picture[:, : x + width // 2], (x, y, width // 2, height)
    return picture[:, x + width // 2 :], (0, y, width // 2, height)


def leaning(photo: MatLike, face: Box) -> tuple[MatLike, Box]:
    return close_up(photo, face, rng.uniform(30, 65) * rng.choice([-1, 1]))


def moving(photo: MatLike, face: Box) -> tuple[MatLike, Box]:
    """The face is smeared over a fifth to a half of its width."""
    picture, box = close_up(photo, face, 0)
    reach, angle = round(box[2] * rng.uniform(0.1, 0.25)), rng.uniform(0, math.pi)
    x, y = round(reach * math.cos(angle)), round(reach * math.sin(angle))
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return cv2.filter2D(picture, -1, kernel / kernel.sum()), box


def overlap(face: Box, found: dict[str, int]) -> float:
    x, y, width, height = face
    across = min(x + width, found["x"] + found["width"]) - max(x, found["x"])
    down = min(y + height, found["y"] + found["height"]) - max(y, found["y"])
    shared = max(across, 0) * max(down, 0)
    return shared / (width * height + found["width"] * found["height"] - shared)


def share_found(binary: str, folder: Path, faces: dict[str, Box]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        records = Path(scratch, "records.jsonl")
        command = [binary, "blur", "-q", str(folder), "-o", f"{scratch}/copies"]
        subprocess.run([*command, "--records", str(records)], check=True)
        return sum(
            any(overlap(faces[record["path"]], found) >= 0.3 for found in record["detections"])
            for record in map(json.loads, records.read_text().splitlines())
        ) / len(faces)


def make(spoil: Callable[[MatLike, Box], tuple[MatLike, Box]], folder: Path) -> dict[str, Box]:
    folder.mkdir(parents=True, exist_ok=True)
    faces: dict[str, Box] = {}
    for row in map(json.loads, labels.read_text().splitlines()):
        photo = cv2.imread(str(labels.parent / row["image"]))
        assert photo is not None, row["image"]
        for face in (face for face in row["faces"] if face[2] >= SMALLEST_FACE):
            path = str(folder / f"{len(faces)}.jpg")
            picture, faces[path] = spoil(photo, face)
            cv2.imwrite(path, picture)
    return faces


labels, out, binaries = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["haarscan"]
for way in (hidden, cut_off, leaning, moving):
    made = make(way, out / way.__name__)
    shares = (f"{share_found(binary, out / way.__name__, made):6.1%}" for binary in binaries)
    print(f"{way.__name__:8} of {len(made)}:", *shares)
