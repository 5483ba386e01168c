"""Compares CascadeClassifier with OpenCV 4.14's own, on seeded cases."""

import random
import sys
from pathlib import Path

import cv2
import haarscan
import numpy as np
import pytest
from conftest import ASTRONAUT, ROOT

sys.path.append(str(ROOT / "scripts"))
import made_up_cascades

FOLDER = Path(haarscan.data.haarcascades)
FILES = sorted(path.name for path in FOLDER.glob("*.xml"))
FACES = str(FOLDER / "haarcascade_frontalface_alt2.xml")
PHOTOS = [
    cv2.imread(str(path)) for path in [ASTRONAUT, *sorted(ROOT.glob("tests/data/photos/c*.png"))]
]


@pytest.fixture(autouse=True, scope="module")
def opencv_4():
    assert cv2.__version__.startswith("4.14")


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert ours.flags.writeable
        assert ours.flags.c_contiguous
        assert ours.flags.owndata
    else:
        assert ours == theirs


def compare(ours, theirs, image, *args, **kwargs):
    """Checks that each method gives the same for both, and returns the number of rectangles.

    OpenCV runs on one thread, because its order varies with more. haarscan's order must not vary.
    """
    calls = {
        "detectMultiScale": {},
        "detectMultiScale2": {},
        "detectMultiScale3": {"outputRejectLevels": True},
    }
    for threads, (method, more) in enumerate(calls.items(), 1):
        cv2.setNumThreads(1)
        expected = getattr(theirs, method)(image, *args, **kwargs, **more)
        cv2.setNumThreads(threads if isinstance(ours, haarscan.CascadeClassifier) else 1)
        assert_same(getattr(ours, method)(image, *args, **kwargs, **more), expected)
    return len(expected[0])


def random_image(rng):
    image = rng.choice(PHOTOS)
    side = rng.randint(60, 260)
    image = cv2.resize(image, (side, side + rng.randint(-20, 20)), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        image = np.hstack([image, image[:, ::-1]])
    code = rng.choice(
        [cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA, cv2.COLOR_BGR2RGB]
    )
    views = [
        lambda array: array,
        lambda array: array[rng.randint(0, 9) :, rng.randint(0, 30) : -rng.randint(1, 30)],
        lambda array: array[:, ::-1],
        lambda array: array.repeat(2, 0).repeat(3, 1)[::2, ::3],
        lambda array: array[..., ::-1],
        lambda array: array[..., 1] if array.ndim == 3 else array[..., None],
        np.asfortranarray,
        lambda array: array[::-1],
        lambda array: np.broadcast_to(array[:1], array.shape),
    ]
    return rng.choice(views)(cv2.cvtColor(image, code))


def random_arguments(rng):
    """Arguments for a search: the first few by position, and some of the rest by name."""
    values = {
        "scaleFactor": rng.choice([1.1, 1.05, 1.3, 2, np.float32(1.2), rng.uniform(1.03, 1.6)]),
        "minNeighbors": rng.choice([0, 0, 1, 1, 2, 3, np.int64(5), -1]),
        "flags": rng.randrange(16),
        "minSize": rng.choice([None, (0, 0), (30, 30), [25, 40], np.array([22, 22]), (-4, -4)]),
        "maxSize": rng.choice([None, (0, 0), (0, 30), (90, 70), (200, 200), (26, 26), (-1, 50)]),
    }
    positional = rng.randint(0, len(values))
    named = {name: values[name] for name in list(values)[positional:] if rng.random() < 0.6}
    return list(values.values())[:positional], named


def compare_seeded(path, seed, cases):
    rng = random.Random(seed)
    pair = haarscan.CascadeClassifier(path), cv2.CascadeClassifier(path)
    for getter in ["empty", "getFeatureType", "getOriginalWindowSize", "isOldFormatCascade"]:
        assert_same(*(getattr(classifier, getter)() for classifier in pair))
    found = 0
    for _ in range(cases):
        args, kwargs = random_arguments(rng)
        found += compare(*pair, random_image(rng), *args, **kwargs)
    return found


def test_the_files_are_opencvs():
    theirs = list(Path(cv2.data.haarcascades).glob("*.xml"))
    assert (len(theirs), len(FILES)) == (17, 22)
    assert all(path.read_bytes() == (FOLDER / path.name).read_bytes() for path in theirs)


def test_every_stock_cascade_gives_opencvs_results():
    assert sum(compare_seeded(str(FOLDER / name), name, 30) for name in FILES) > 500


@pytest.mark.parametrize("kind", ["upright", "tilted", "fractional", "lbp"])
@pytest.mark.parametrize("seed", range(4))
def test_made_up_cascades_give_their_many_results_in_opencvs_order(kind, seed, tmp_path):
    rng = random.Random(seed)
    window = rng.randint(10, 24), rng.randint(10, 24)
    stages = [made_up_cascades.random_stage(rng, window, kind, deep=True) for _ in range(6)]
    cascade = made_up_cascades.Cascade(window, stages)
    path = tmp_path / "cascade.xml"
    path.write_text(cascade.old_xml() if seed == 0 and kind != "lbp" else cascade.xml())
    assert compare_seeded(path, seed, 10) > 10


@pytest.mark.parametrize(
    "shape", [(0, 0), (0, 9, 3), (9, 0), (), (50,), (1, 1), (19, 300), (20, 20)]
)
def test_images_that_are_too_small_have_no_detections(shape):
    pair = haarscan.CascadeClassifier(FACES), cv2.CascadeClassifier(FACES)
    assert compare(*pair, np.zeros(shape, np.uint8)) == 0


def test_a_umat_is_accepted_and_none_stands_for_each_default(portrait):
    pair = haarscan.CascadeClassifier(FACES), cv2.CascadeClassifier(FACES)
    assert compare(*pair, cv2.UMat(portrait), None, None, None, None, None) == 1


def test_none_finds_nothing_but_warns():
    with pytest.warns(UserWarning, match="the image is None") as caught:
        assert haarscan.CascadeClassifier(FACES).detectMultiScale(None) == ()
    assert caught[0].filename == __file__


GREY = np.zeros((30, 30), np.uint8)


@pytest.mark.parametrize(
    ("args", "kind", "words"),
    [
        ([GREY.astype(float)], TypeError, "uint8, not float64"),
        ([GREY > 0], TypeError, "uint8, not bool"),
        ([GREY.tolist()], TypeError, "numpy array, not list"),
        (["face.png"], TypeError, "numpy array, not str"),
        ([np.dstack([GREY] * 2)], ValueError, r"not \(30, 30, 2\)"),
        ([GREY, 1], ValueError, "scale factor"),
        ([GREY, float("nan")], ValueError, "scale factor"),
        ([GREY, "1.1"], TypeError, "scaleFactor"),
        ([GREY, 1.1, 3.5], TypeError, "minNeighbors"),
        ([GREY, 1.1, 2**31], OverflowError, "minNeighbors"),
        ([GREY, 1.1, 3, (30, 30)], TypeError, "flags"),
        ([GREY, 1.1, 3, 0, 30], TypeError, "minSize"),
        ([GREY, 1.1, 3, 0, (30,)], ValueError, "minSize"),
        ([GREY, 1.1, 3, 0, None, (30.5, 30)], TypeError, "maxSize"),
    ],
)
def test_what_opencv_refuses_raises_an_ordinary_exception_that_is_its_error_too(args, kind, words):
    with pytest.raises(cv2.error):
        cv2.CascadeClassifier(FACES).detectMultiScale(*args)
    with pytest.raises(kind, match=words) as caught:
        haarscan.CascadeClassifier(FACES).detectMultiScale(*args)
    assert isinstance(caught.value, cv2.error)


def test_a_failed_load_leaves_the_classifier_empty_or_raises(tmp_path, portrait):
    classifier = haarscan.CascadeClassifier(tmp_path / "missing.xml")
    assert classifier.empty()
    assert haarscan.CascadeClassifier().empty()
    for use in [lambda: classifier.detectMultiScale(GREY), classifier.getOriginalWindowSize]:
        with pytest.raises(cv2.error, match="missing.xml: No such file"):
            use()
    assert classifier.load(FACES.encode())
    assert len(classifier.detectMultiScale(portrait)) == 1
    assert not classifier.load(ROOT / "tests/data/cascades/soft.xml")
    assert classifier.empty()
    for path in [ROOT / "README.md", "/dev/zero"]:
        with pytest.raises(cv2.error, match=f"{path}: "):
            classifier.load(path)


@pytest.mark.parametrize("name", ["haarcascade_lefteye_2splits.xml", "lbpcascade_frontalface.xml"])
def test_a_file_node_is_read_as_opencv_reads_it(name, portrait):
    flags = cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
    storage = cv2.FileStorage((FOLDER / name).read_text(), flags)
    pair = haarscan.CascadeClassifier(), cv2.CascadeClassifier()
    assert all(classifier.read(storage.getFirstTopLevelNode()) for classifier in pair)
    assert compare(*pair, portrait, 1.1, 0) > 0
    assert not pair[0].read(storage.getNode("missing"))
    assert pair[0].empty()


def test_the_old_layout_is_converted_as_opencv_converts_it(tmp_path, portrait):
    stage = made_up_cascades.random_stage(random.Random(0), (20, 20), "tilted", deep=True)
    old, ours, theirs = (str(tmp_path / f"{name}.xml") for name in ["old", "ours", "theirs"])
    Path(old).write_text(made_up_cascades.Cascade((20, 20), [stage] * 2).old_xml())
    for source, is_converted in [(FACES, False), ("missing.xml", False), (old, True)]:
        assert haarscan.CascadeClassifier.convert(source, ours) is is_converted
        assert cv2.CascadeClassifier.convert(source, theirs) is is_converted
    assert compare(cv2.CascadeClassifier(ours), cv2.CascadeClassifier(theirs), portrait[:60], 2) > 0


def test_a_subclass_may_use_any_private_name(portrait):
    class Eyes(haarscan.CascadeClassifier):
        def __init__(self):
            super().__init__(FACES)
            self._cascade = self._loaded = self._search = "its own"

    assert compare(Eyes(), cv2.CascadeClassifier(FACES), portrait, minSize=(None, None)) == 1
