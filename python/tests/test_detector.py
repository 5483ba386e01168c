"""Compares Detector with the command that the wheel installs."""

import ctypes.util
import dataclasses
import io
import itertools
import json
import re
import subprocess
from pathlib import Path

import haarscan
import numpy as np
import pytest
from conftest import ASTRONAUT, COMMAND, ROOT, SOFT
from haarscan import Detector
from PIL import Image


@pytest.fixture
def face(tmp_path, monkeypatch, portrait):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(portrait).save("face.png")
    mask = np.zeros(portrait.shape[:2], np.uint8)
    mask[:, :95] = 1
    Image.fromarray(mask).save("mask.png")
    return "face.png"


def as_records(detections, fields):
    records = json.loads(json.dumps([dataclasses.asdict(found) for found in detections]))
    # The command leaves out the landmarks of a cascade's detection.
    return [
        {name: record[name] for name in fields if record[name] is not None} for record in records
    ]


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({}, ""),
        ({"model": "yunet", "min_score": 0.5, "double": True}, "-c yunet --min-score 0.5 --double"),
        ({"cascade": "yunet", "thorough": True, "jobs": 1}, "-c yunet --thorough"),
        ({"cascade": ["yunet", "eye"], "second_look": True}, "-c yunet -c eye --second-look"),
        ({"cascade": ["eye", "smile"]}, "-c eye -c smile"),
        (
            {"cascade": ["eye", "smile"], "pool": True, "largest": True},
            "-c eye -c smile --pool --largest",
        ),
        (
            {"scale_factor": 1.2, "min_neighbors": 0, "equalize": True},
            "--scale-factor 1.2 --min-neighbors 0 --equalize",
        ),
        ({"min_size": 95, "max_size": (120, 110)}, "--min-size 95 --max-size 120x110"),
        ({"pyramid": "integral", "pixel_step": 2}, "--pyramid integral --pixel-step 2"),
        ({"pyramid": "features"}, "--pyramid features"),
        ({"roi": (-5, 0, 100, 180)}, "--roi -5,0,100,180"),
        ({"roi": [(0, 0, 9, 9)], "mask": "mask.png"}, "--roi 0,0,9,9 --mask mask.png"),
        ({"mirror": True, "rotate": [-10, 5]}, "--mirror --rotate -10,5"),
        ({"thorough": True, "min_neighbors": 2}, "--thorough --min-neighbors 2"),
        (
            {"cascade": SOFT, "scales": 5, "channels": "blurred", "pad": 8, "no_suppress": True},
            f"-c {SOFT} --scales 5 --channels blurred --pad 8 --no-suppress",
        ),
    ],
)
def test_keywords_are_the_commands_options(face, keywords, options):
    printed = subprocess.check_output([COMMAND, "detect", face, *options.split()])
    expected = json.loads(printed)["detections"]
    assert as_records(Detector(**keywords).detect(face), expected[0]) == expected


def test_no_option_of_the_search_lacks_a_keyword():
    usage = subprocess.check_output([COMMAND, "bench", "-h"], text=True)
    options = set(re.findall(r"^ +(?:-., )?--([a-z-]+)", usage, re.MULTILINE))
    keywords = {
        field.name.replace("_", "-") for field in dataclasses.fields(Detector) if field.init
    }
    assert options - {"model", "json", "help", "quiet", "verbose", "exclude", "hidden"} == keywords


@pytest.mark.parametrize("model", ["frontalface_alt2", "yunet"])
def test_every_form_of_an_image_gives_one_result(face, portrait, model):
    detect, picture, content = Detector(model).detect, Image.open(face), Path(face).read_bytes()
    padded = np.dstack([portrait, portrait[..., :1]])
    forms = [Path(face), content, bytearray(content), memoryview(content), picture]
    forms += [
        picture.convert("RGBA"),
        portrait,
        padded,
        padded[..., :3],
        np.asfortranarray(portrait),
    ]
    expected = detect(face)
    assert len(expected) == 1
    assert all(detect(form) == expected for form in forms)

    grey = picture.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    forms = [np.asarray(grey), grey.convert("LA"), grey.convert("P"), deep]
    assert all(detect(form) == detect(grey) != [] for form in forms)
    picture.close()


def test_an_array_serves_as_a_mask(face, portrait):
    mask = np.indices(portrait.shape[:2])[1] < 95
    assert Detector(mask=mask).detect(face) == Detector(mask="mask.png").detect(face)


def test_a_sideways_file_is_turned_and_a_sideways_pillow_image_gets_a_warning(face, portrait):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(portrait)).save(file := io.BytesIO(), "PNG", exif=exif)
    assert Detector().detect(file.getvalue()) == Detector().detect(face)
    with pytest.warns(UserWarning, match="exif_transpose"):
        Detector().detect(Image.open(file))


def test_a_cut_file_warns_with_its_name(tmp_path):
    (cut := tmp_path / "cut.jpg").write_bytes(ASTRONAUT.read_bytes()[:-9000])
    with pytest.warns(UserWarning, match="cut.jpg: "):
        assert len(Detector().detect(cut)) == 1
    assert next(Detector().detect_files([cut])).warning


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: Detector("faces"), haarscan.Error, "not a built-in"),
        (lambda: Detector("missing.xml"), FileNotFoundError, "missing.xml"),
        (lambda: Detector("face.png"), haarscan.Error, "face.png: not a model"),
        (lambda: Detector([]), haarscan.Error, "needs a cascade"),
        (lambda: Detector(7), TypeError, "int"),
        (lambda: Detector(device="gpu"), haarscan.Error, "a device is"),
        (lambda: Detector(device="cuda:99").warm_up(), haarscan.DeviceError, "."),
        (lambda: Detector(device=0), TypeError, "device"),
        (lambda: Detector("eye", model="yunet"), TypeError, "not both"),
        (lambda: Detector(rotate=range(10**15)), haarscan.Error, "rotate"),
        (lambda: Detector(jobs=0), haarscan.Error, "jobs"),
        (lambda: Detector(scales=3), haarscan.Error, "does not apply to Haar"),
        (lambda: Detector(SOFT, thorough=True), haarscan.Error, "does not apply to soft"),
        (lambda: Detector(pyramid="tall"), haarscan.Error, "pyramid must be"),
        (lambda: Detector(pixel_step=2), haarscan.Error, "pixel_step"),
        (lambda: Detector(roi=(0, 0, -1, 5)), haarscan.Error, "roi"),
        (lambda: Detector(min_size="30"), TypeError, "min_size"),
        (lambda: Detector(min_neighbors=-1), OverflowError, "min_neighbors"),
        (lambda: Detector(mask=__file__), haarscan.Error, "the mask: not an image"),
        (lambda: Detector(max_pixels=99).detect("face.png"), haarscan.Error, "face.png: "),
        (lambda: Detector().detect("missing.png"), FileNotFoundError, "missing.png"),
        (lambda: Detector().detect(b"junk"), haarscan.Error, "not an image"),
        (lambda: Detector().detect(None), TypeError, "not NoneType"),
        (lambda: Detector().detect(np.zeros((9, 9))), TypeError, "uint8"),
        (lambda: Detector().detect(np.zeros((3, 9, 9), np.uint8)), ValueError, "channels"),
        (lambda: Detector().detect(Image.new("F", (9, 9))), TypeError, "mode F"),
        (lambda: Detector().detect_files("photos"), TypeError, "several files"),
    ],
)
def test_bad_input_raises_with_the_cause(face, call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_files_come_in_order_and_a_bad_one_affects_no_other(face):
    detector = Detector()
    files = [face, Path("missing.png"), b"junk", Path(face).read_bytes(), "mask.png", "a\0b"] * 40
    results = list(detector.detect_files(files))
    assert all(result.path is file for result, file in zip(results, files, strict=True))
    found = detector.detect(face)
    assert [result.detections for result in results] == [found, [], [], found, [], []] * 40
    is_good = [True, False, False, True, True, False]
    assert [result.error is None for result in results] == is_good * 40
    assert (results[0].width, results[0].height) == (200, 180)


def test_files_are_read_only_a_little_ahead(face):
    counter = itertools.count()
    results = Detector(jobs=2).detect_files(face for _ in counter)
    assert len(list(itertools.islice(results, 10))) == 10
    results.close()
    assert next(counter) <= 10 + 64


def test_results_that_precede_a_failing_iterator_are_not_lost(face):
    results = Detector().detect_files([face, face, 7, face])
    assert [next(results).path, next(results).path] == [face, face]
    with pytest.raises(TypeError, match="not int"):
        next(results)


def test_a_detector_shows_its_options_and_can_be_varied():
    varied = dataclasses.replace(Detector("eye", min_size=30), largest=True)
    assert repr(varied) == "Detector('eye', min_size=30, largest=True)"


@pytest.mark.skipif(not ctypes.util.find_library("heif"), reason="needs libheif")
@pytest.mark.parametrize("name", ["large-turned-icc.heic", "large-tiles.avif"])
def test_a_phones_photo_is_read_upright(name):
    path = ROOT / "tests/data/formats" / name
    (expected,) = Detector("yunet").detect(path.with_name("large.png"))
    for photo in [path, path.read_bytes()]:
        (face,) = Detector("yunet").detect(photo)
        assert abs(face.x - expected.x) <= 2
        assert abs(face.y - expected.y) <= 2
