"""Reviewing a video, in which each frame's grey level identifies it."""

import io
import subprocess

from conftest import read_records, write_records
from PIL import Image
from playwright.sync_api import expect

WIDTH, HEIGHT, RATE = 320, 180, 25
BLUR = "blur a.mkv -o b.mkv --style solid --shape box --margin 0 --boxes r.jsonl --review"
RAW = ["-f", "rawvideo", "-pix_fmt", "gray"]


def grey(frame):
    return 60 + frame * 20 % 180


def make_video(count):
    frames = b"".join(bytes([grey(frame)]) * (WIDTH * HEIGHT) for frame in range(count))
    source = [*RAW, "-s", f"{WIDTH}x{HEIGHT}", "-r", str(RATE), "-i", "-"]
    command = ["ffmpeg", "-v", "error", *source, "-pix_fmt", "yuv420p", "-g", "30", "a.mkv"]
    subprocess.run(command, input=frames, check=True)


def make_records(count, detections=(), suggestions=()):
    """Makes a video and its records. Each track is a number, a left edge and a range of frames."""

    def boxes(tracks, frame, score):
        box = {"y": 20, "width": 40, "height": 40, "score": score, "landmarks": [[0, 0]] * 5}
        return [{**box, "x": x, "track": track} for track, x, frames in tracks if frame in frames]

    def record(frame):
        facts = {"frame": frame, "time": frame / RATE, "width": WIDTH, "height": HEIGHT}
        found, near = boxes(detections, frame, 0.9), boxes(suggestions, frame, 0.5)
        return {"path": "a.mkv", **facts, "detections": found, "suggestions": near}

    make_video(count)
    write_records("r.jsonl", map(record, range(count)))


def covered_frames(x, y):
    pixels = subprocess.check_output(["ffmpeg", "-v", "error", "-i", "b.mkv", *RAW, "-"])
    levels = pixels[y * WIDTH + x :: WIDTH * HEIGHT]
    return [frame for frame, level in enumerate(levels) if level < 30]


def assert_shows(review, frame):
    expect(review.page.locator("#frame")).to_have_value(str(frame))
    review.settle()
    sheet = Image.open(io.BytesIO(review.page.locator("#sheet").screenshot())).convert("L")
    assert abs(sheet.getpixel((sheet.width // 2, sheet.height - 9)) - grey(frame)) < 8


def test_tracks_are_changed_whole_or_in_part(start):
    tracks = [(1, 10, range(20)), (2, 70, range(20)), (3, 130, range(20))]
    make_records(20, tracks, suggestions=[(1, 190, range(5, 15))])
    review = start(BLUR)
    expect(review.page.locator("#track-rows canvas")).to_have_count(4)
    review.button("Track 1").click()
    review.press("Delete")
    review.button("Track 2").click()
    review.press("k")
    review.go_to_frame(12)
    review.click(150, 40)
    review.page.get_by_label("Apply to").select_option("this frame and later")
    review.button("Delete").click()
    review.click(210, 40)
    expect(review.button("Track 4")).to_be_visible()
    review.finish()
    assert covered_frames(30, 40) == covered_frames(90, 40) == []
    assert covered_frames(150, 40) == list(range(12))
    assert covered_frames(210, 40) == list(range(5, 15))


def test_every_one_of_many_tracks_can_be_reached(start):
    make_records(5, [(number, 4 * number, range(5)) for number in range(1, 61)])
    review = start("review r.jsonl")
    review.press(",")
    expect(review.page.locator("#track-rows .selected")).to_have_text("Track 60")
    expect(review.button("Track 60")).to_be_in_viewport()
    review.button("Track 60").hover()
    review.page.mouse.wheel(0, -5000)
    expect(review.button("Track 1")).to_be_in_viewport()


def test_a_box_drawn_in_two_frames_is_filled_in_between(start):
    make_records(20)
    review = start(BLUR)
    review.press("ArrowRight", "ArrowRight")
    review.drag((20, 100), (50, 130))
    review.go_to_frame(12)
    review.drag((220, 100), (250, 130))
    review.press("ArrowRight")
    # This drag starts inside the outline of the last box.
    review.drag((240, 110), (280, 140))
    review.finish()
    assert [covered_frames(x, 115) for x in (25, 135, 235, 275)] == [[2], [7], [12], [13]]


def test_drawing_never_pulls_a_found_track_from_its_face(start):
    make_records(20, [(1, 10, range(5))])
    review = start(BLUR)
    review.drag((30, 40), (34, 40))
    review.go_to_frame(15)
    review.drag((220, 100), (250, 130))
    expect(review.button("Track 2")).to_be_visible()
    review.finish()
    assert (covered_frames(30, 40), covered_frames(225, 105)) == (list(range(5)), [15])


def test_a_gap_is_pointed_out_and_filled_in(start):
    make_records(30, [(1, 100, range(10)), (2, 110, range(20, 30))])
    review = start(BLUR)
    expect(review.page.locator("#checks")).to_contain_text("frames 10–19")
    review.press("n")
    assert_shows(review, 14)
    review.button("Fill in").click()
    expect(review.page.locator("#checks li")).to_have_count(0)
    review.finish()
    assert covered_frames(125, 40) == list(range(30))


def test_a_long_video_opens_near_its_suggestion_and_every_step_shows_the_right_frame(start):
    make_records(1300, suggestions=[(1, 100, range(700, 710))])
    review = start("review r.jsonl")
    assert_shows(review, 600)
    for key, frame in [("ArrowLeft", 599), ("ArrowLeft", 598), ("l", 628), ("n", 700)]:
        review.press(key)
        assert_shows(review, frame)
    review.press("0")
    review.go_to_frame(1295)
    review.page.keyboard.press("Space")
    assert_shows(review, 1299)
    expect(review.page.locator("#seen-text")).to_have_text("5% looked at")


def test_a_video_with_no_records_is_counted_and_labelled(start):
    make_video(40)
    review = start("review r.jsonl a.mkv")
    expect(review.page.locator("#clock")).to_have_text("of 0–39 · 0:00.00")
    review.go_to_frame(33)
    assert_shows(review, 33)
    review.drag((20, 20), (60, 50))
    review.finish()
    box = {"x": 20, "y": 20, "width": 40, "height": 30, "score": 1.0, "track": 1}
    assert read_records("r.jsonl") == [{"path": "a.mkv", "frame": 33, "detections": [box]}]
