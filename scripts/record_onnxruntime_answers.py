#!/usr/bin/env python3
"""Writes tests/data/networks: a colour image, a made-up YuNet-n, and onnxruntime's outputs.

Each NAME.f32 holds little-endian floats: the 16 outputs of each cell, row by row, for strides 8,
16 and 32. Needs `pip install numpy onnx onnxruntime opencv-python-headless`.
"""

import gzip
from pathlib import Path

import cv2
import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from yunet_graph import HEADS, STRIDES, Floats, build

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "tests" / "data" / "networks"
RANDOM = np.random.default_rng(1)


def made_up_convolution(name: str, shape: tuple[int, int, int, int]) -> tuple[Floats, Floats]:
    """Weights take three values, so that the file compresses. Their scale keeps outputs near 1."""
    outputs, inputs, rows, columns = shape
    scale = (0.01 if inputs == 3 else 1.4) / (inputs * rows * columns) ** 0.5
    weights = scale * RANDOM.integers(-1, 2, shape)
    return weights.astype(np.float32), (RANDOM.integers(-1, 2, outputs) / 8).astype(np.float32)


def record(name: str, model: bytes, padded: Floats) -> None:
    session = onnxruntime.InferenceSession(model)
    levels = [
        session.run([f"{kind}_{stride}" for kind in HEADS], {"input": padded}) for stride in STRIDES
    ]
    cells = np.concatenate([np.concatenate(heads, axis=2) for heads in levels], axis=1)
    (FOLDER / f"{name}.f32").write_bytes(cells.astype("<f4").tobytes())


def main() -> None:
    photo = cv2.imread(str(ROOT / "assets" / "astronaut.jpg"))
    assert photo is not None
    face = cv2.resize(photo[20:220, 80:380], (90, 60), interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(FOLDER / "face.png"), face)
    padded = np.zeros((1, 3, 64, 96), np.float32)
    padded[0, :, :60, :90] = face.transpose(2, 0, 1)

    made_up = build(made_up_convolution, "n").SerializeToString()
    (FOLDER / "made_up_n.onnx.gz").write_bytes(gzip.compress(made_up, mtime=0))
    record("made_up_n", made_up, padded)
    record("yunet", (ROOT / "assets" / "networks" / "yunet.onnx").read_bytes(), padded)


if __name__ == "__main__":
    main()
