#!/usr/bin/env python3
"""Times OpenCV and haarscan on the same files, one image at a time.

Needs `pip install "opencv-python-headless<5"`. With an OpenCL device, OpenCV uses OpenCL too.
For `--pyramid features`, install 3.4.18.65 and name cascade files in the old layout.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import cv2

BUILT_INS = Path(__file__).resolve().parent.parent / "assets" / "cascades"
USUAL_CASCADES = ["frontalface_alt", "frontalface_alt2", "frontalface_default", "lbp_frontalface"]


def cascade_file(name: str) -> str:
    built_in = BUILT_INS / f"{name}.xml.gz"
    return str(built_in) if built_in.is_file() else name


def time_opencv(cascade: str, args: argparse.Namespace) -> tuple[float, int]:
    """The milliseconds for an image (the mean of their medians), and the number of detections."""
    cv2.setNumThreads(args.jobs)
    classifier = cv2.CascadeClassifier(cascade)
    on_opencl = args.device.startswith("opencl")
    if on_opencl and not cv2.ocl.haveOpenCL():
        raise SystemExit("OpenCV finds no OpenCL device")
    medians, detections = [], 0
    for path in args.images:
        seconds = []
        for _ in range(args.repeats):
            started = time.perf_counter()
            image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
            if image is None:
                raise SystemExit(f"{path}: OpenCV cannot read it")
            if args.without_decoding:
                started = time.perf_counter()
            # OpenCV's stubs lack the constructor that takes an array.
            pixels = cv2.UMat(image) if on_opencl else image  # type: ignore[call-overload]
            found = classifier.detectMultiScale(pixels)
            seconds.append(time.perf_counter() - started)
        medians.append(statistics.median(seconds))
        detections += len(found)
    return 1000 * statistics.mean(medians), detections


def time_haarscan(cascade: str, args: argparse.Namespace) -> tuple[float, int]:
    """The milliseconds for an image and the number of detections, from `haarscan bench`."""
    options = ["--json", "--cascade", cascade, "--device", args.device, "--jobs", str(args.jobs)]
    options += ["--pyramid", args.pyramid]
    command = [args.haarscan, "bench", *options, "--", *args.images]
    try:
        figures = json.loads(subprocess.check_output(command))
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"haarscan bench failed: {error}") from error
    device = figures["devices"][0]
    decoding_ms = 0.0 if args.without_decoding else figures["decoding"]["single_ms"]
    return decoding_ms + device["single_ms"], device["detections"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="+", metavar="IMAGE")
    parser.add_argument("-c", "--cascade", action="append", help="a built-in or a file; repeatable")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="threads for both (default: 1)")
    parser.add_argument("-d", "--device", default="cpu", help="haarscan's device (default: cpu)")
    parser.add_argument("--pyramid", default="image", help="haarscan's pyramid (default: image)")
    parser.add_argument("--repeats", type=int, default=1, help="OpenCV's runs of each image")
    parser.add_argument("--without-decoding", action="store_true", help="time from grey pixels")
    parser.add_argument("--haarscan", default="haarscan", help="the executable")
    args = parser.parse_args()
    if min(args.jobs, args.repeats) < 1:
        parser.error("--jobs and --repeats must be at least 1")
    return args


def main() -> None:
    args = parse_arguments()
    print(f"OpenCV {cv2.__version__}; haarscan on {args.device}; threads: {args.jobs}")
    print(f"{'cascade':24}{'OpenCV ms':>12}{'haarscan ms':>13}{'ratio':>8}  found by each")
    for name in args.cascade or USUAL_CASCADES:
        our_ms, our_count = time_haarscan(cascade_file(name), args)
        their_ms, their_count = time_opencv(cascade_file(name), args)
        times = f"{their_ms:12.1f}{our_ms:13.2f}{their_ms / our_ms:8.1f}"
        print(f"{name:24}{times}  {their_count}, {our_count}", flush=True)


if __name__ == "__main__":
    main()
