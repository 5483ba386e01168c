"""Compares reading, blurring, cropping and annotating with the command that the wheel installs."""

import dataclasses
import json
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import haarscan
import numpy as np
import pytest
from conftest import ASTRONAUT, COMMAND, ROOT
from haarscan import Cropper, Detector, Redactor
from PIL import Image

DATA = ROOT / "tests/data"
# Each photo has one face. The second has alpha, and the last two are stored on their sides.
PHOTOS = [
    ASTRONAUT,
    DATA / "faults/alpha-cutout.png",
    DATA / "faults/exif-after-idat.png",
    DATA / "formats/large-turned-icc.heic",
]
each_photo = pytest.mark.parametrize("photo", PHOTOS, ids=lambda photo: photo.name)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clip(portrait):
    """Twelve frames of a face, with sound."""
    Image.fromarray(portrait).save("face.png")
    inputs = "-loop 1 -i face.png -f lavfi -i sine=d=0.5"
    subprocess.run(f"ffmpeg -v error {inputs} -frames:v 12 clip.mov".split(), check=True)
    return "clip.mov"


def command(verb, source, options):
    """Runs the command, and returns the records that it prints."""
    arguments = [COMMAND, verb, source, *options.split()]
    output = subprocess.run(arguments, check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def content(name):
    return Path(name).read_bytes()


def pixels(name):
    return np.asarray(Image.open(name))


def rects(detections):
    found = [box if isinstance(box, dict) else dataclasses.asdict(box) for box in detections]
    return [(box["x"], box["y"], box["width"], box["height"]) for box in found]


@each_photo
def test_read_image_gives_the_pixels_that_the_boxes_refer_to(photo):
    (record,) = command("detect", photo, "-c yunet")
    image = haarscan.read_image(photo)
    assert image.shape == (record["height"], record["width"], 3)
    assert rects(Detector("yunet").detect(image)) == rects(record["detections"]) != []
    assert np.array_equal(haarscan.read_image(photo.read_bytes(), alpha=True)[..., :3], image)


def test_a_grey_file_is_read_as_rgb_too(portrait):
    Image.fromarray(portrait[..., 0]).save("grey.png")
    assert np.array_equal(haarscan.read_image("grey.png"), portrait[..., [0, 0, 0]])


def test_detect_video_gives_the_commands_frames(clip):
    frames = list(Detector("yunet").detect_video(clip))
    records = command("detect", clip, "-c yunet")
    assert [(frame.number, frame.time, rects(frame.detections)) for frame in frames] == [
        (record["frame"], record["time"], rects(record["detections"])) for record in records
    ]
    assert len(frames) == 12
    assert all(frame.detections for frame in frames)
    assert [image.shape for image in haarscan.read_video(clip)] == [(180, 200, 3)] * 12


@each_photo
@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({}, ""),
        ({"style": "pixelate", "quick": True}, "--style pixelate --quick"),
        ({"shape": "box", "margin": 0.4, "quality": 50}, "--shape box --margin 0.4 --quality 50"),
    ],
)
def test_blur_file_writes_the_commands_bytes(photo, keywords, options):
    command("blur", photo, f"-o command.jpg {options}")
    (frame,) = Redactor(**keywords).blur_file(photo, "own.jpg")
    assert frame.detections
    assert content("own.jpg") == content("command.jpg")


def test_blur_file_writes_the_commands_videos_and_animations(clip):
    for source, extension in [(clip, "mp4"), (DATA / "faults/frames-late.gif", "gif")]:
        command("blur", source, f"-o command.{extension} --style pixelate --hold 1")
        frames = Redactor(style="pixelate", hold=1).blur_file(source, f"own.{extension}")
        assert len(frames) > 1
        assert content(f"own.{extension}") == content(f"command.{extension}")


def test_blur_gives_a_new_array_with_the_commands_pixels():
    command("blur", ASTRONAUT, "-o command.png")
    image = haarscan.read_image(ASTRONAUT)
    hidden = Redactor().blur(image)
    assert np.array_equal(hidden, pixels("command.png"))
    assert not np.array_equal(hidden, image)
    assert np.array_equal(image, haarscan.read_image(ASTRONAUT))
    assert Detector("yunet").detect(hidden) == []


def test_given_boxes_take_the_place_of_a_search(clip):
    box = {"x": 5, "y": 7, "width": 20, "height": 30}
    Path("boxes").write_text(json.dumps({"path": "face.png", "detections": [box]}))
    command("blur", "face.png", "-o command.png --boxes boxes")
    redactor = Redactor()
    redactor.blur_file("face.png", "own.png", boxes=[box])
    assert content("own.png") == content("command.png")
    hidden = redactor.blur(pixels("face.png"), boxes=np.array([[5, 7, 20, 30]]))
    assert np.array_equal(hidden, pixels("command.png"))
    assert np.array_equal(redactor.blur("face.png", boxes=[]), pixels("face.png"))

    frames = redactor.blur_file(clip, "own.mp4", boxes={3: [box]})
    estimated = {
        frame.number: frame.detections[0].estimated for frame in frames if frame.detections
    }
    assert estimated == {number: number != 3 for number in range(9)}


def test_tracks_and_choices_are_the_commands(clip):
    records = command("detect", clip, "-c yunet --track")
    frames = list(Detector("yunet").detect_video(clip, track=True))
    assert [frame.detections[0].track for frame in frames] == [1] * len(records)
    assert {record["detections"][0]["track"] for record in records} == {1}

    for name, point in [("keep", (95, 95)), ("only", [(95, 95, 0.2)])]:
        command("blur", clip, f"-o command.mp4 --{name} 95,95")
        frames = Redactor(**{name: point}).blur_file(clip, "own.mp4")
        assert {frame.detections[0].keep for frame in frames} == {name == "keep"}
        assert content("own.mp4") == content("command.mp4")
        boxes = {frame.number: frame.detections for frame in frames}
        Redactor().blur_file(clip, "again.mp4", boxes=boxes)
        assert content("again.mp4") == content("command.mp4")

    assert np.array_equal(Redactor(keep=(95, 95)).blur("face.png"), pixels("face.png"))
    with pytest.raises(haarscan.Error, match="no face was found at 2,3"):
        Redactor(only=(2, 3)).blur("face.png")


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([(1, 1, 9, 9)], "frame"),
        ({12: [(1, 1, 9, 9)]}, "frame 12"),
        ({0: [(900, 0, 9, 9)]}, "outside"),
    ],
)
def test_boxes_that_would_hide_nothing_give_no_copy(clip, boxes, cause):
    with pytest.raises(haarscan.Error, match=cause):
        Redactor().blur_file(clip, "own.mp4", boxes=boxes)
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mov", "face.png"]


@each_photo
def test_a_cropper_gives_the_commands_portraits(photo):
    command("crop", photo, "-o command --size 96x128 --align")
    cropper = Cropper(size=(96, 128), align=True)
    (path,) = cropper.crop_file(photo, "own")
    assert [content(file) for file in Path("command").rglob(path.name)] == [content(path)]
    (portrait,) = cropper.crop(photo)
    assert portrait.shape[:2] == (128, 96)
    assert path.suffix == ".jpg" or np.array_equal(portrait, pixels(path))


@pytest.mark.parametrize("options", [["group"], ["largest"], ["largest", "arcface"]], ids=str)
def test_a_cropper_gives_the_commands_one_picture(options):
    command("crop", ASTRONAUT, "-o command.png --" + " --".join(options))
    cropper = Cropper(**dict.fromkeys(options, True))
    assert cropper.crop_file(ASTRONAUT, "own.png") == [Path("own.png")]
    assert content("own.png") == content("command.png")
    (picture,) = pickle.loads(pickle.dumps(cropper)).crop(ASTRONAUT)
    assert np.array_equal(picture, pixels("command.png"))


def test_annotate_draws_what_the_command_does():
    detector, image = Detector("yunet"), haarscan.read_image(ASTRONAUT)
    for label, option in [(None, ""), ("face", "--label face")]:
        command("detect", ASTRONAUT, f"-c yunet --annotate command.png {option}")
        outlined = haarscan.annotate(image, detector.detect(image), label=label)
        haarscan.write_image("own.png", outlined)
        assert np.array_equal(pixels("own.png"), pixels("command.png"))
    detector.annotate_file(ASTRONAUT, "own.png", label="face")
    assert content("own.png") == content("command.png")


def test_mistakes_raise_and_lose_nothing():
    shutil.copy(ASTRONAUT, "a.jpg")
    unknown = {"x": 0, "y": 0, "width": 9, "height": 9, "landmarks": [(np.nan, np.nan)] * 5}
    for call, error, cause in [
        (lambda: Redactor().blur_file("a.jpg", "./a.jpg"), haarscan.Error, "a.jpg"),
        (lambda: Redactor().blur_file("a.jpg", "b.txt"), haarscan.Error, "b.txt"),
        (lambda: Redactor().blur_file("none.jpg", "b.jpg"), FileNotFoundError, "none.jpg"),
        (lambda: Redactor(style="smudge"), haarscan.Error, "style.*smudge"),
        (lambda: Redactor(margin=-1), haarscan.Error, "margin"),
        (lambda: Redactor(min_neighbors=3), haarscan.Error, "min_neighbors"),
        (lambda: Cropper(align=True).crop("a.jpg", boxes=[unknown]), haarscan.Error, "landmarks"),
        (lambda: Cropper("eye", align=True), haarscan.Error, "yunet"),
        (lambda: Cropper(arcface=True, size=256), haarscan.Error, "size"),
        (lambda: Cropper(arcface=True, margin=0.35), haarscan.Error, "margin"),
        (lambda: Cropper(arcface=True, group=True), haarscan.Error, "group"),
        (lambda: Cropper(largest=True, group=True), haarscan.Error, "group"),
        (lambda: Cropper().crop_file("a.jpg", "b.jpg"), haarscan.Error, "b.jpg.*several"),
        (lambda: list(Detector().detect_video(ROOT / "LICENSE")), haarscan.Error, "LICENSE"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert [path.name for path in Path().iterdir()] == ["a.jpg"]
    assert content("a.jpg") == content(ASTRONAUT)


def test_editors_can_be_pickled_and_replaced(portrait):
    redactor = dataclasses.replace(Redactor(margin=0.3), style="solid")
    expected = Redactor(margin=0.3, style="solid").blur(portrait)
    assert np.array_equal(pickle.loads(pickle.dumps(redactor)).blur(portrait), expected)
    assert pickle.loads(pickle.dumps(Cropper(size=32))).crop(portrait)[0].shape == (32, 32, 3)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of_the_manual_run(page):
    for folder in ["assets", "tests"]:
        Path(folder).symlink_to(ROOT / folder)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})  # noqa: S102


def test_a_copy_keeps_only_the_metadata_that_was_asked_for(tmp_path):
    photo, copy = DATA / "tagged/photo.jpg", tmp_path / "copy.jpg"
    for metadata, expected in [(None, []), (["rights"], [0]), ("camera,rights", [0, 1])]:
        Redactor(metadata=metadata).blur_file(photo, copy)
        (portrait,) = Cropper(metadata=metadata).crop_file(photo, tmp_path / str(expected))
        for file in copy, portrait:
            texts = [b"EXIF copyright", b"Model 5", b"SECRET"]
            assert [i for i, text in enumerate(texts) if text in file.read_bytes()] == expected
    with pytest.raises(haarscan.Error, match="metadata: unknown variant `all`"):
        Redactor(metadata=["all"])
