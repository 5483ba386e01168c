#!/usr/bin/env python3
"""Rebuilds assets/networks/yunet.onnx from its authors' wheel, on x86-64 Linux.

pip install numpy onnx
pip download --no-deps --python-version 3.11 yuface==2023.5.1
scripts/build_yunet.py yuface-*.whl
"""

import argparse
import ctypes
import hashlib
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from yunet_graph import Floats, build

ASSET = Path(__file__).resolve().parent.parent / "assets" / "networks" / "yunet.onnx"
# The hash is checked because reading the exported arrays loads the wheel's library, which runs it.
WHEEL_SHA256 = "fd03270a672da75b89809a2c999d5728ef19c6e701408a4d0bc9c00480c864a0"


def read_convolution(
    library: ctypes.CDLL, name: str, shape: tuple[int, int, int, int]
) -> tuple[Floats, Floats]:
    def array(suffix: str, rows: int, columns: int) -> Floats:
        values = (ctypes.c_float * (rows * columns)).in_dll(library, f"{name}_{suffix}")
        return np.array(values, np.float32).reshape(rows, columns)

    outputs, inputs, side, _ = shape
    if side == 1:
        weights = array("weight", outputs, inputs)
    elif inputs == 1:
        weights = array("weight", 9, outputs).T
    else:
        # Each output has 27 weights, by row, column and colour, in room for 32.
        weights = array("weight", outputs, 32)[:, :27].reshape(outputs, 9, 3).transpose(0, 2, 1)
    return weights.reshape(shape), array("bias", 1, outputs)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
        raise SystemExit(f"{wheel}: not yuface 2023.5.1 for Python 3.11 on x86-64 Linux")
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        library = ctypes.CDLL(f"{folder}/yuface/libfacedetection.so")
        ASSET.write_bytes(build(partial(read_convolution, library), "s").SerializeToString())


if __name__ == "__main__":
    main()
