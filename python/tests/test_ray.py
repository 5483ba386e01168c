"""Runs examples/ray_data.py on a local cluster."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import haarscan
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from PIL import Image

# Ray needs a CPU for reading and writing besides those of the workers, so the cluster claims four
# even on a smaller machine.
CLUSTER = "import ray, runpy, sys; ray.init('local', num_cpus=4, include_dashboard=False)"
EXAMPLE = f"{CLUSTER}; runpy.run_path('{ROOT}/python/examples/ray_data.py', run_name='__main__')"


def start(*arguments):
    quiet = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
    return subprocess.Popen(
        [sys.executable, "-c", EXAMPLE, *map(str, arguments), "--workers=2"], env=quiet
    )


def boxes(row):
    return [(box["x"], box["y"], box["score"], box["landmarks"][0]) for box in row["detections"]]


@pytest.fixture
def face(tmp_path, portrait):
    Image.fromarray(portrait).save(path := tmp_path / "face.png")
    (found,) = haarscan.Detector("yunet").detect(path)
    return path, [(found.x, found.y, found.score, list(found.landmarks[0]))]


def kill_the_reader_of(pipe, driver):
    """Waits until a worker blocks on this named pipe amid its images, and then kills the worker."""
    deadline = time.monotonic() + 300
    while driver.poll() is None and time.monotonic() < deadline:
        try:
            writer = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            time.sleep(0.1)
            continue
        time.sleep(1)
        for worker in psutil.Process(driver.pid).children(recursive=True):
            if any(link.resolve() == pipe for link in Path(f"/proc/{worker.pid}/fd").glob("*")):
                pipe.unlink()
                pipe.write_text("no image")
                worker.send_signal(signal.SIGKILL)
                return os.close(writer)
    pytest.fail("no worker came to the pipe")


def test_a_folder_gets_one_row_for_each_file_though_a_worker_is_killed(tmp_path, face):
    (folder := tmp_path / "photos").mkdir()
    names = [f"_DSC{number:04}.PNG" for number in range(1500)]
    for name in names:
        (folder / name).hardlink_to(face[0])
    os.mkfifo(pipe := folder / "_DSC0800.pipe")
    driver = start(folder, tmp_path / "boxes")
    try:
        kill_the_reader_of(pipe, driver)
        assert driver.wait(300) == 0
    finally:
        driver.terminate()
        driver.wait()

    rows = pq.read_table(tmp_path / "boxes").to_pylist()
    assert sorted(Path(row["path"]).name for row in rows) == sorted([*names, pipe.name])
    for row in rows:
        is_image = row["path"] != str(pipe)
        assert (boxes(row), row["error"] is None) == (face[1] if is_image else [], is_image)


def test_parquet_keeps_its_key_and_earlier_output_is_not_touched(tmp_path, face):
    images = [face[0].read_bytes(), None, b"junk"]
    pq.write_table(pa.table({"id": [7, 8, 9], "jpeg": images}), tmp_path / "images.parquet")
    arguments = [tmp_path / "images.parquet", tmp_path / "boxes", "--column=jpeg", "--key=id"]
    assert start(*arguments).wait(300) == 0
    assert start(*arguments).wait(300) != 0
    rows = pq.read_table(tmp_path / "boxes").sort_by("id").to_pylist()
    found = [(row["id"], boxes(row), row["error"] is None) for row in rows]
    assert found == [(7, face[1], True), (8, [], False), (9, [], False)]
