"""Reviewing and labelling photos."""

import io
import shutil
import signal
from pathlib import Path

from conftest import Review, read_records, write_records
from PIL import Image
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
BLACK, GREY = (0, 0, 0), (200, 200, 200)


def box(x, y, side, **fields):
    return {"x": x, "y": y, "width": side, "height": side, **fields}


def rects(record):
    return [[box[key] for key in ("x", "y", "width", "height")] for box in record["detections"]]


def photo(name, detections=(), **fields):
    """Saves a grey photo, and returns its record."""
    Image.new("RGB", (400, 300), GREY).save(name)
    return {"path": name, "width": 400, "height": 300, "detections": list(detections), **fields}


def colours(name, *points):
    with Image.open(name) as picture:
        return [picture.convert("RGB").getpixel(point) for point in points]


def shown_level(review, x, y):
    """The grey level that the page shows at a point of the photo."""
    sheet = Image.open(io.BytesIO(review.page.locator("#sheet").screenshot())).convert("L")
    return sheet.getpixel((x * sheet.width // 400, y * sheet.height // 300))


def test_a_search_is_corrected_interrupted_and_carried_on(start):
    Path("photos").mkdir()
    with Image.open(ROOT / "assets/astronaut.jpg") as astronaut:
        astronaut.save("photos/a.png")
    command = "blur photos -o public --style solid --review"
    review = start(command)
    review.click(225, 120)
    review.press("k")
    review.drag((100, 350), (160, 410))
    review.settle()
    review.process.send_signal(signal.SIGTERM)
    assert review.process.wait() == 130
    assert list(Path("public").iterdir()) == []

    review = start(command)
    expect(review.page.locator("#boxes .keep")).to_have_text("kept")
    review.finish()
    assert colours("public/a.png", (130, 380)) == [BLACK]
    assert colours("public/a.png", (225, 120)) == colours("photos/a.png", (225, 120))


def test_each_edit_by_pointer_reaches_the_copy(start):
    boxes = [box(20, 20, 40, who="Ann"), box(120, 20, 40), box(220, 20, 40), box(320, 20, 40)]
    suggestions = [box(20, 220, 40, score=0.5), box(320, 220, 30, score=0.5)]
    write_records("r.jsonl", [photo("a.png", boxes, suggestions=suggestions, note=[1])])
    review = start(
        "blur a.png -o b.png --style solid --shape box --margin 0 --boxes r.jsonl --review"
    )
    review.drag((40, 40), (40, 140))
    review.click(140, 40)
    review.drag((162, 62), (182, 122))
    review.click(240, 40)
    review.button("Delete").click()
    review.click(340, 40)
    review.button("Keep visible").click()
    review.click(40, 240)
    review.button("Dismiss").click()
    review.drag((250, 250), (200, 200))
    review.finish()

    (record,) = read_records("r.jsonl")
    moved, resized, drawn = [20, 120, 40, 40], [120, 20, 60, 100], [200, 200, 50, 50]
    assert rects(record) == [moved, resized, [320, 20, 40, 40], [20, 220, 40, 40], drawn]
    assert (record["note"], record["detections"][0]["who"]) == ([1], "Ann")
    assert "suggestions" not in record
    assert colours("b.png", (40, 140), (175, 115), (40, 240), (225, 225)) == [BLACK] * 4
    assert colours("b.png", (40, 40), (240, 40), (340, 40), (335, 235)) == [GREY] * 4


def test_the_keyboard_alone_is_enough_and_undo_takes_each_step_back(start):
    write_records("r.jsonl", [photo("a.png", suggestions=[box(20, 20, 40, score=0.5)])])
    before = Path("r.jsonl").read_text()
    review = start("review r.jsonl")
    review.press("n", "Enter", "Shift+ArrowRight", "Shift+Alt+ArrowDown", "0", "b")
    first, added = rects(read_records("r.jsonl")[0])
    assert first == [21, 20, 40, 41]
    review.press("Escape", ".", "Delete")
    assert rects(read_records("r.jsonl")[0]) == [added]
    review.press(*["Control+z"] * 5)
    assert Path("r.jsonl").read_text() == before
    review.press("Control+Shift+z")
    assert rects(read_records("r.jsonl")[0]) == [[20, 20, 40, 40]]


def test_a_small_box_is_drawn_exactly_when_zoomed_in(start):
    write_records("r.jsonl", [photo("a.png")])
    review = start("review r.jsonl")
    review.press("+", "+", "+", "+")
    review.drag((198, 148), (202, 153))
    review.settle()
    assert rects(read_records("r.jsonl")[0]) == [[198, 148, 4, 5]]


def test_the_published_view_shows_each_edit(start):
    write_records("r.jsonl", [photo("a.png", [box(20, 20, 60)])])
    review = start("blur a.png -o b.png --style solid --boxes r.jsonl --review")
    review.settle()
    assert shown_level(review, 50, 50) > 190
    review.press("v")
    assert shown_level(review, 50, 50) < 10
    assert shown_level(review, 250, 150) > 190
    review.drag((220, 120), (280, 180))
    review.settle()
    assert shown_level(review, 250, 150) < 60


def test_the_most_doubtful_comes_first_and_what_is_left_is_remembered(start):
    weak = box(20, 20, 100, score=0.55, landmarks=[[0, 0]] * 5)
    failed = {"path": "broken.png", "error": "the file is empty"}
    write_records("r.jsonl", [failed, photo("sure.png", [box(9, 9, 9)]), photo("weak.png", [weak])])
    review = start("review r.jsonl")
    expect(review.page.locator("#name")).to_have_text("weak.png")
    expect(review.page.locator("#checks")).to_contain_text("Really a face?")
    review.press("n", "n")
    expect(review.page.locator("#progress-text")).to_have_text("1 of 2 looked at; 1 failed")
    review.page.reload()
    expect(review.page.locator("#name")).to_have_text("sure.png")
    review.press("ArrowDown")
    expect(review.page.locator("#message")).to_contain_text("The file is empty.")


def test_photos_with_no_records_are_labelled_upright_and_names_stay_text(start):
    markup = "<img src=x onerror=alert(1)>"
    Path("photos").mkdir()
    photo(f"photos/{markup}.png")
    shutil.copy(ROOT / "tests/data/formats/large-turned-icc.heic", "photos/b.heic")
    photo("photos/unseen.png")
    review = start("review labels.jsonl photos")
    expect(review.page.locator("#name")).to_have_text(f"photos/{markup}.png")
    review.drag((10, 20), (110, 70))
    review.page.get_by_label("Label").fill(markup)
    review.press("Enter")
    expect(review.page.locator("#boxes .tag")).to_have_text(markup)
    review.press("ArrowDown")
    review.button("Nothing needs a box").click()
    expect(review.page.locator("#name")).to_have_text("photos/unseen.png")
    review.finish()

    labelled, empty = read_records("labels.jsonl")
    assert (rects(labelled), labelled["detections"][0]["label"]) == ([[10, 20, 100, 50]], markup)
    with Image.open(ROOT / "tests/data/formats/large.png") as upright:
        size = {"width": upright.width, "height": upright.height}
    assert empty == {"path": "photos/b.heic", **size, "detections": []}


def test_a_label_goes_to_the_box_that_it_was_typed_for(start):
    write_records("r.jsonl", [photo("a.png", [box(20, 20, 40), box(120, 20, 40)])])
    review = start("review r.jsonl")
    review.click(40, 40)
    review.page.get_by_label("Label").fill("cat")
    review.click(140, 40)
    review.page.get_by_label("Label").fill("dog")
    expect(review.page.locator("#boxes .tag")).to_have_text(["cat", "dog"])
    review.settle()
    assert [box["label"] for box in read_records("r.jsonl")[0]["detections"]] == ["cat", "dog"]


def test_a_double_click_deletes_only_one_doubtful_box(start):
    weak = [box(x, 20, 90, score=0.55, landmarks=[[0, 0]] * 5) for x in (20, 200)]
    write_records("r.jsonl", [photo("a.png", weak)])
    review = start("review r.jsonl")
    review.button("Delete").first.dblclick()
    review.settle()
    assert rects(read_records("r.jsonl")[0]) == [[200, 20, 90, 90]]


def test_no_key_edits_a_photo_while_the_next_is_on_its_way(start):
    write_records("r.jsonl", [photo(f"{name}.png", [box(20, 20, 40)]) for name in "abc"])
    before, waiting = Path("r.jsonl").read_text(), []
    review = start("review r.jsonl")
    review.page.route("**/part?file=1*", lambda route: waiting.append(route))
    review.click(40, 40)
    for key in ["ArrowDown", "Delete", "k", "b", "Shift+ArrowLeft", "ArrowDown"]:
        review.page.keyboard.press(key)
    expect(review.page.locator("#loading")).to_be_visible()
    waiting[0].continue_()
    expect(review.page.locator("#name")).to_have_text("c.png")
    expect(review.page.locator("#file-1")).to_have_accessible_name("Still to look at: b.png")
    review.settle()
    assert Path("r.jsonl").read_text() == before


def test_two_tabs_lose_none_of_each_others_edits(start):
    write_records("r.jsonl", [photo("a.png", [box(20, 20, 40)])])
    first = start("review r.jsonl")
    second = Review(first.process, first.address, first.page.context.new_page())
    second.click(40, 40)
    first.drag((40, 40), (140, 40))
    first.settle()
    second.press("Delete")
    expect(second.page.get_by_role("alert")).to_contain_text("another tab")
    second.drag((200, 200), (250, 250))
    second.settle()
    first.process.kill()
    assert rects(read_records("r.jsonl")[0]) == [[120, 20, 40, 40], [200, 200, 50, 50]]


def test_a_failed_save_is_shown_and_can_be_tried_again(start):
    Path("work").mkdir()
    write_records("work/r.jsonl", [photo("a.png")])
    review = start("review work/r.jsonl")
    Path("work").rename("away")
    review.drag((20, 20), (60, 60))
    expect(review.page.get_by_role("alert")).to_contain_text("Not saved. Cannot write work/r.jsonl")
    expect(review.button("Finish…")).to_be_disabled()
    review.drag((120, 20), (160, 60))
    Path("away").rename("work")
    review.button("Try again").click()
    expect(review.page.locator("#saving")).to_have_text("Saved")
    assert rects(read_records("work/r.jsonl")[0]) == [[20, 20, 40, 40], [120, 20, 40, 40]]


def test_an_empty_file_says_what_to_do(start):
    Path("r.jsonl").touch()
    expect(start("review r.jsonl").page.locator("#message")).to_contain_text("has no records")
