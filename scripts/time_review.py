"""Times the review page in Chromium, with 10,000 photos and with an hour of 1080p video.

python3 scripts/time_review.py target/release/haarscan PHOTOS CLIP

The JPEG files in PHOTOS, and CLIP, are searched once. They are then repeated, with their records.
It needs Linux, ffmpeg, chromium, and Playwright for Python.
"""

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

PHOTOS = 10_000
RATE = 30
FRAMES = 3600 * RATE
STEPS = 30
SHOWN = """() => document.querySelector("#picture img")
    && document.querySelector("#stage").ariaBusy === "false" """


def search(binary: Path, work: Path, source: Path) -> list[dict[str, Any]]:
    command = ["blur", str(source), "-o", str(work / "copies"), "--records", "-", "-q"]
    lines = subprocess.check_output([binary, *command]).splitlines()
    return [json.loads(line) for line in lines]


def many_photos(binary: Path, work: Path, photos: Path) -> Path:
    records = itertools.cycle(search(binary, work, photos))
    with (work / "photos.jsonl").open("w") as out:
        for number, record in zip(range(PHOTOS), records):
            # A symbolic link would count as the same input.
            path = work / f"{number}.jpg"
            first = work / Path(record["path"]).name
            path.hardlink_to(first if first.exists() else shutil.copy(record["path"], first))
            print(json.dumps({**record, "path": str(path)}, separators=(",", ":")), file=out)
    return work / "photos.jsonl"


def long_video(binary: Path, work: Path, clip: Path) -> Path:
    short, long = work / "short.mp4", work / "long.mp4"
    # The short video is longer than the encoder's usual 250 frames between key frames.
    loop = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i"]
    encoding = f"-an -vf scale=1920:1080,fps={RATE} -frames:v 500 -sc_threshold 0 -preset veryfast"
    subprocess.check_call([*loop, clip, *encoding.split(), short])
    subprocess.check_call([*loop, short, "-c", "copy", "-frames:v", str(FRAMES), long])
    records = search(binary, work, short)
    with (work / "video.jsonl").open("w") as out:
        for frame in range(FRAMES):
            record = records[frame % len(records)]
            record.update(path=str(long), frame=frame, time=round(frame / RATE, 6))
            print(json.dumps(record, separators=(",", ":")), file=out)
            for box in record["detections"] + record.get("suggestions", []):
                box["track"] += 10_000
    return work / "video.jsonl"


def seconds(page: Page, action: Callable[[], object], until: str = SHOWN) -> float:
    started = time.perf_counter()
    action()
    page.wait_for_function(until)
    return time.perf_counter() - started


def report(what: str, times: list[float]) -> None:
    print(f"  {what}: median {statistics.median(times):.2f} s, most {max(times):.2f} s")


def measure(page: Page, binary: Path, records: Path) -> None:
    print(f"{records.name}, {records.stat().st_size / 1e6:.0f} MB")
    started = time.perf_counter()
    command = [str(binary), "review", str(records), "--no-open", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            address = process.stdout.readline().strip()
            print(f"  address: {time.perf_counter() - started:.2f} s")
            seconds(page, lambda: page.goto(address))
            print(f"  first screen: {time.perf_counter() - started:.2f} s")
            press = page.keyboard.press
            report("next", [seconds(page, lambda: press("ArrowRight")) for _ in range(STEPS)])
            report("back", [seconds(page, lambda: press("ArrowLeft")) for _ in range(STEPS)])
            if page.is_visible("#timeline"):
                parts = page.locator(".part").all()[7::20]
                report("jump", [seconds(page, part.click) for part in parts])
            saved = """() => document.querySelector("#saving").textContent === "Saved" """
            report("save", [seconds(page, lambda: press("b"), saved) for _ in range(5)])
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
            print(f"  haarscan's memory: {peak / 1024:.0f} MB")
        finally:
            process.kill()


def main() -> None:
    binary, photos, clip = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        work = Path(directory)
        all_records = [many_photos(binary, work, photos), long_video(binary, work, clip)]
        # Otherwise the files that were just made would be written out during the timing.
        os.sync()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for records in all_records:
            with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
                # The tab is still starting, which is not haarscan's time.
                page.wait_for_timeout(2000)
                measure(page, binary, records)


if __name__ == "__main__":
    main()
