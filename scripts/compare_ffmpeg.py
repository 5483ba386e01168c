"""Times `haarscan detect` on a video beside its two halves: ffmpeg's decoding, and the scan.

    python3 scripts/compare_ffmpeg.py clip.mp4 -d cuda -c yunet

Options after the video go to haarscan. A GPU is slow to start, so use thousands of frames.
"""

import json
import subprocess
import sys
import tempfile
import time

SCANNED_FRAMES = 8


def run(*command: str) -> tuple[float, str]:
    """Runs a command, and returns the seconds that it took and its output."""
    start = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, output


video, *options = sys.argv[1:]
ffmpeg = ["ffmpeg", "-v", "error", "-i", video]
seconds, records = run("haarscan", "detect", video, *options)
frames = records.count("\n")
whole = frames / seconds
decoding = frames / run(*ffmpeg, "-an", "-f", "null", "-")[0]
with tempfile.TemporaryDirectory() as folder:
    every = f"framestep={max(1, frames // SCANNED_FRAMES)}"
    run(*ffmpeg, "-vf", every, "-frames:v", str(SCANNED_FRAMES), f"{folder}/%d.png")
    figures = json.loads(run("haarscan", "bench", "--json", folder, *options)[1])
scan = figures["devices"][0]["images_per_second"]
share = whole / min(decoding, scan)
print(f"frames a second: ffmpeg {decoding:.0f}, scan {scan:.0f}, both {whole:.0f} ({share:.0%})")
