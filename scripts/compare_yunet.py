#!/usr/bin/env python3
"""Times haarscan's whole YuNet search beside a single pass of other runtimes, on the same photo.

On the CPU, each has one thread; that needs `pip install onnxruntime opencv-python-headless`.
With --cuda, the other runtime is PyTorch; that needs `pip install onnx torch`.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

MODEL = str(Path(__file__).resolve().parent.parent / "assets" / "networks" / "yunet.onnx")
GPU_BATCH = 8

# Each timer returns the milliseconds for one image.
Timers = dict[str, Callable[[], float]]


def median_ms(work: Callable[[], object], images: int = 1) -> float:
    times = []
    for _ in range(9):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times) / images


def time_haarscan(args: argparse.Namespace) -> float:
    device = ["-d", "cuda"] if args.cuda else ["-d", "cpu", "-j", "1"]
    command = [args.haarscan, "bench", "--json", "-c", "yunet", *device, args.photo]
    figures = json.loads(subprocess.check_output(command))["devices"][0]
    return float(figures["batch_ms" if args.cuda else "single_ms"])


def padded_planes(photo: NDArray[Any]) -> NDArray[Any]:
    height, width, _ = photo.shape
    padded = np.pad(photo, ((0, -height % 32), (0, -width % 32), (0, 0)))
    return np.ascontiguousarray(padded.transpose(2, 0, 1)[None])


def cpu_timers(photo: NDArray[Any], opencv_model: str) -> Timers:
    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(MODEL, options)
    inputs = {"input": padded_planes(photo).astype(np.float32)}
    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(opencv_model, "", (photo.shape[1], photo.shape[0]))
    return {
        "onnxruntime, network only": lambda: median_ms(lambda: session.run(None, inputs)),
        "cv2.FaceDetectorYN": lambda: median_ms(lambda: detector.detect(photo)),
    }


def gpu_timers(photo: NDArray[Any]) -> Timers:
    import onnx
    import torch  # type: ignore[import-not-found]

    torch.backends.cudnn.benchmark = True
    functions, graph = torch.nn.functional, onnx.load(MODEL).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    pixels = torch.from_numpy(padded_planes(photo).repeat(GPU_BATCH, 0)).cuda()

    def convolve(maps: Any, weights: Any, biases: Any) -> Any:
        _, inputs, side, _ = weights.shape
        stride, groups = 2 if inputs == 3 else 1, maps.shape[1] // inputs
        return functions.conv2d(maps, weights, biases, stride, side // 2, groups=groups)

    operators: dict[str, Callable[..., Any]] = {
        "Conv": convolve,
        "Relu": torch.relu_,
        "MaxPool": lambda maps: functions.max_pool2d(maps, 2),
        "Resize": lambda maps, *_: functions.interpolate(maps, scale_factor=2),
        "Add": torch.add,
    }

    def timer(precision: Any) -> float:
        tensors = {
            name: torch.tensor(array).to("cuda", precision) for name, array in arrays.items()
        }
        tensors["input"] = pixels.to(precision, memory_format=torch.channels_last)

        def run() -> None:
            for node in graph.node:
                if operator := operators.get(node.op_type):
                    tensors[node.output[0]] = operator(*(tensors[name] for name in node.input))
            torch.cuda.synchronize()

        return median_ms(run, GPU_BATCH)

    kinds = (torch.float32, torch.float16)
    return {f"{kind}, network only, no upload": partial(timer, kind) for kind in kinds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--haarscan", default="target/release/haarscan")
    parser.add_argument("--opencv-model", default=MODEL)
    parser.add_argument("--cuda", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    photo = cv2.imread(args.photo)
    if photo is None:
        raise SystemExit(f"{args.photo}: OpenCV cannot read it")

    timers = gpu_timers(photo) if args.cuda else cpu_timers(photo, args.opencv_model)
    timers["haarscan, whole search"] = lambda: time_haarscan(args)
    # Taking turns spreads any other load on the machine over all the runtimes.
    rounds = [[timer() for timer in timers.values()] for _ in range(args.rounds)]
    for name, times in zip(timers, zip(*rounds)):
        print(f"{statistics.median(times):9.3f} ms ({min(times):.3f} to {max(times):.3f})  {name}")


if __name__ == "__main__":
    main()
