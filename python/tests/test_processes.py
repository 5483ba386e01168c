"""Threads, pickles, other processes, signals, and `python -m haarscan.run`."""

import copy
import multiprocessing
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import haarscan
import numpy as np
import pytest
from conftest import ASTRONAUT, SOFT

FACES = haarscan.data.haarcascades + "haarcascade_frontalface_alt2.xml"


def search(searcher, image):
    if isinstance(searcher, haarscan.CascadeClassifier):
        return searcher.detectMultiScale(image).tolist()
    found = searcher.detect(image)
    return found, [result.detections for result in searcher.detect_files([ASTRONAUT] * 2)]


def searchers(device=None):
    """A classifier or detector for each kind of search that is shared among threads."""
    return [
        haarscan.CascadeClassifier(FACES),
        haarscan.Detector(mirror=True, rotate=[9], scale_factor=1.5, device=device),
        haarscan.Detector(pyramid="features", scale_factor=1.5, device=device),
        haarscan.Detector("yunet", device=device),
        haarscan.Detector(SOFT, scales=3, device=device),
    ]


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        **options,
    )


def test_threads_share_one_object(portrait):
    with ThreadPoolExecutor(4) as pool:
        for searcher in searchers():
            results = list(pool.map(search, [searcher] * 8, [portrait] * 8))
            assert results == [search(searcher, portrait)] * 8


def test_a_search_releases_the_gil(portrait):
    """With timed switching off, the main thread runs again only if the search releases the GIL."""
    classifier, events = haarscan.CascadeClassifier(FACES), []
    image, interval = np.tile(portrait, (5, 5, 1)), sys.getswitchinterval()
    classifier.detectMultiScale(portrait)
    thread = threading.Thread(target=lambda: events.append(len(classifier.detectMultiScale(image))))
    sys.setswitchinterval(1000)
    try:
        thread.start()
        events.append("meanwhile")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["meanwhile", 25]


def test_a_pickle_needs_no_file(tmp_path, portrait):
    path = shutil.copy(FACES, tmp_path)
    objects = [
        haarscan.CascadeClassifier(path),
        haarscan.Detector(path, largest=True),
        *searchers(),
    ]
    shutil.rmtree(tmp_path)
    for original in objects:
        for twin in [pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]:
            assert search(twin, portrait) == search(original, portrait)


def test_an_empty_classifier_and_its_error_can_be_pickled():
    with pytest.raises(cv2.error) as caught:
        pickle.loads(pickle.dumps(haarscan.CascadeClassifier("missing.xml"))).getFeatureType()
    error = pickle.loads(pickle.dumps(caught.value))
    assert type(error) is caught.type
    assert "missing.xml" in str(error)


INHERITED = []


def search_inherited(index, image):
    return search(INHERITED[index], image)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_uses_what_the_parent_is_still_using(portrait):
    INHERITED[:] = searchers("auto")
    busy = INHERITED[1] = haarscan.Detector(mirror=True, scale_factor=1.5, device="cpu")
    expected = [search(searcher, portrait) for searcher in INHERITED]
    unfinished = busy.detect_files([ASTRONAUT] * 1000)
    next(unfinished)
    for _ in range(3):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.starmap_async(
                search_inherited, [(index, portrait) for index in range(5)]
            )
            assert results.get(120) == expected
    unfinished.close()


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_other_processes_get_pickles(method, portrait):
    jobs = [(searcher, portrait) for searcher in searchers()]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.starmap_async(search, jobs).get(120) == [search(*job) for job in jobs]


def test_a_forked_child_is_told_why_it_cannot_have_the_gpu():
    script = f"""
import haarscan, os
haarscan.Detector(device="auto").detect("{ASTRONAUT}")
if os.fork() == 0:
    haarscan.Detector(device="cuda").warm_up()
os.wait()
"""
    assert "spawn or forkserver" in python("-c", script).stderr


@pytest.mark.parametrize(
    "endless",
    [
        "haarscan.CascadeClassifier(faces).detectMultiScale(numpy.tile(image, (16, 16)), 1.001)",
        "haarscan.Detector(scale_factor=1.001, rotate=range(360)).detect(path)",
        "all(haarscan.Detector().detect_files(itertools.repeat(path)))",
    ],
)
def test_ctrl_c_ends_a_search(endless):
    script = f"""
import haarscan, itertools, numpy, os, PIL.Image, signal, threading
faces, path = "{FACES}", "{ASTRONAUT}"
image = numpy.asarray(PIL.Image.open(path).convert("L"))
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
{endless}
"""
    run = python("-c", script)
    assert run.returncode == -signal.SIGINT
    assert run.stderr.endswith("KeyboardInterrupt\n")


def test_the_interpreter_exits_with_work_in_flight():
    script = f"""
import haarscan, itertools, threading
detector = haarscan.Detector()
results = detector.detect_files(itertools.repeat("{ASTRONAUT}"))
threading.Thread(target=lambda: all(map(detector.detect, itertools.repeat("{ASTRONAUT}"))), daemon=True).start()
next(results)
"""
    run = python("-c", script)
    assert (run.returncode, run.stderr) == (0, "")


OLD_SCRIPT = """
import multiprocessing, sys
import cv2.data
from cv2 import CascadeClassifier
import beside

FACES = CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")

def find(path):
    boxes = FACES.detectMultiScale(cv2.imread(path, 0), flags=cv2.CASCADE_SCALE_IMAGE)
    return type(FACES).__module__.split(".")[0], boxes.tolist()

if __name__ == "__main__":
    (_, method, path), sys.argv = sys.argv, sys.argv[:1]
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(find(path), *pool.map(find, [path]))
    sys.exit(3)
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_run_patches_a_script_and_its_workers(method, tmp_path):
    (tmp_path / "old.py").write_text(OLD_SCRIPT)
    (tmp_path / "beside.py").touch()
    expected = " ".join([str(("haarscan", [[176, 66, 96, 96]]))] * 2) + "\n"
    for target, folder in [([tmp_path / "old.py"], "/"), (["-m", "old"], tmp_path)]:
        run = python("-m", "haarscan.run", *target, method, ASTRONAUT, cwd=folder)
        assert (run.returncode, run.stdout) == (3, expected), run.stderr


def test_run_explains_itself():
    assert "usage" in python("-m", "haarscan.run").stderr
    assert "missing.py: No such file" in python("-m", "haarscan.run", "missing.py").stderr


ORDINARY_SCRIPT = """
import concurrent.futures, os, sys
print(__name__, os.path.isabs(__file__), sys.path[0], sys.argv, {"numpy", "cv2"} & set(sys.modules), flush=True)
import cv2
if hasattr(cv2, "CascadeClassifier"):
    path = os.path.join(os.path.dirname(cv2.__file__), "data", "haarcascade_eye.xml")
    assert not cv2.CascadeClassifier(path).empty()

def job(number):
    print(number, flush=True)

if __name__ == "__main__":
    pool = concurrent.futures.ProcessPoolExecutor(1)
    for number in range(8):
        pool.submit(job, number)
"""


@pytest.mark.parametrize("target", [["folder/ordinary.py"], ["-m", "folder.ordinary"]])
def test_run_differs_from_python_in_nothing_else(target, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/ordinary.py").write_text(ORDINARY_SCRIPT)
    plain, patched = (
        python(*way, *target, "-x", cwd=tmp_path) for way in [[], ["-m", "haarscan.run"]]
    )
    assert plain.stdout.endswith("6\n7\n")
    assert (patched.returncode, patched.stdout, patched.stderr) == (0, plain.stdout, "")


def test_an_interrupted_search_stops_and_lets_go_of_its_pixels():
    script = f"""
import haarscan, mmap, numpy, os, PIL.Image, signal, time
tile = numpy.asarray(PIL.Image.open("{ASTRONAUT}").convert("L"))
memory = mmap.mmap(-1, 256 * tile.size)
image = numpy.ndarray((8192, 8192), numpy.uint8, buffer=memory)
image[:] = numpy.tile(tile, (16, 16))
classifier = haarscan.CascadeClassifier("{FACES}")
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(1)
try:
    classifier.detectMultiScale(image, 1.002)
except KeyboardInterrupt:
    del image
memory.close()
print(len(classifier.detectMultiScale(tile)))
"""
    run = python("-c", script)
    assert (run.returncode, run.stdout) == (0, "1\n"), run.stderr
