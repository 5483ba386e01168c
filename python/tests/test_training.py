"""Compares training and evaluation with the command, OpenCV and pycocotools."""

import json
import subprocess

import cv2
import haarscan
import numpy as np
import pytest
from conftest import COMMAND
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """An info file of made-up photos, each with a ring among discs and bars."""
    folder, rng, lines = tmp_path_factory.mktemp("rings"), np.random.default_rng(1), []
    for number in range(25):
        photo = Image.fromarray(rng.integers(90, 150, (80, 100), np.uint8))
        draw = ImageDraw.Draw(photo)
        for x, y, width, height, shade in rng.integers(0, [90, 70, 30, 30, 255], (12, 5)).tolist():
            (draw.ellipse if shade % 2 else draw.rectangle)((x, y, x + width, y + height), shade)
        x, y, side = rng.integers([0, 0, 18], [70, 50, 28]).tolist()
        draw.ellipse((x, y, x + side - 1, y + side - 1), 220, 20, side // 5)
        photo.save(folder / f"{number}.png")
        lines.append(f"{number}.png 1 {x} {y} {side} {side}\n")
    (folder / "info.txt").write_text("".join(lines))
    return folder / "info.txt"


@pytest.mark.parametrize("features", ["haar", "lbp"])
def test_a_cascade_is_the_commands_and_gives_opencv_the_same_rectangles(labels, tmp_path, features):
    ours, commands = tmp_path / "python.xml", tmp_path / "command.xml"
    training = haarscan.train(labels, ours, features=features, seed=3)
    options = ["--features", features, "--seed", "3"]
    subprocess.run([COMMAND, "train", labels, "-o", commands, *options], check=True)
    assert ours.read_bytes() == commands.read_bytes()
    assert training.evaluation.objects == 5

    detector = haarscan.Detector(ours, min_neighbors=1)
    assert haarscan.evaluate(labels, detector).given.recall > 0.8
    for path in labels.parent.glob("*.png"):
        grey = np.asarray(Image.open(path))
        theirs = cv2.CascadeClassifier(str(ours)).detectMultiScale(grey, minNeighbors=1)
        found = [(box.x, box.y, box.width, box.height) for box in detector.detect(grey)]
        assert sorted(found) == sorted(map(tuple, theirs))


def test_a_faulty_set_raises_an_error_with_its_line(labels, tmp_path):
    faulty = tmp_path / "info.txt"
    faulty.write_text(labels.read_text() + "lost.png 1 0 0 20 20\n")
    with pytest.raises(haarscan.Error, match=r"line 26: .*lost\.png: no such photo"):
        haarscan.train(faulty, tmp_path / "rings.xml", images=labels.parent)


@pytest.mark.parametrize("iou", [0.3, 0.5, 0.75])
@pytest.mark.parametrize("seed", range(4))
def test_average_precision_equals_pycocotools(tmp_path, seed, iou):
    """The sets have fractional boxes, crowds, duplicates, equal scores and images out of order."""
    rng = np.random.default_rng(seed)
    images = [{"id": int(id), "file_name": f"{id}.jpg"} for id in rng.permutation(40) + 1]
    truth, found = [], []
    for image in images:
        for box in rng.uniform([0, 0, 10, 10], [100, 100, 60, 60], (rng.integers(5), 4)):
            common = {"image_id": image["id"], "category_id": 1}
            more = {
                "id": len(truth) + 1,
                "area": box[2] * box[3],
                "iscrowd": int(rng.random() < 0.1),
            }
            truth.append({**common, **more, "bbox": list(box)})
            for near in np.maximum(box + rng.normal(0, 4, (rng.integers(4), 4)), 1):
                found.append({**common, "bbox": list(near), "score": round(rng.random(), 1)})
    for name, annotations in [("truth", truth), ("found", found)]:
        content = {"info": {}, "images": images, "categories": [{"id": 1, "name": "thing"}]}
        (tmp_path / f"{name}.json").write_text(json.dumps({**content, "annotations": annotations}))

    coco = COCO(tmp_path / "truth.json")
    theirs = COCOeval(coco, coco.loadRes(found), "bbox")
    theirs.params.iouThrs = np.array([iou])
    theirs.evaluate()
    theirs.accumulate()
    expected = theirs.eval["precision"][0, :, 0, 0, -1].mean()
    ours = haarscan.evaluate(tmp_path / "truth.json", tmp_path / "found.json", iou=iou)
    assert 0 < expected < 1
    assert ours.average_precision == pytest.approx(expected, abs=1e-12)
    assert ours.given.recall == pytest.approx(theirs.eval["recall"][0, 0, 0, -1], abs=1e-12)
