"""Starts the real command, and opens its page in the chromium on the PATH."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

BINARY = Path(os.environ.get("HAARSCAN", Path(__file__).parents[2] / "target/debug/haarscan"))

expect.set_options(timeout=30_000)


class Review:
    """A running command and a tab of its page. Points are in the picture's own pixels."""

    def __init__(self, process, address, page):
        self.process, self.address, self.page = process, address, page
        page.goto(address)

    def settle(self):
        """Waits until every edit is saved and the picture is shown."""
        expect(self.page.locator("#saving")).not_to_have_text("Saving…")
        expect(self.page.locator("#stage")).to_have_attribute("aria-busy", "false")

    def press(self, *keys):
        for key in keys:
            self.settle()
            self.page.keyboard.press(key)
        self.settle()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def point_at(self, x, y):
        sheet = self.page.locator("#sheet").bounding_box()
        width = self.page.locator("#picture img").evaluate("img => img.naturalWidth")
        scale = sheet["width"] / width
        self.page.mouse.move(sheet["x"] + x * scale, sheet["y"] + y * scale, steps=3)

    def drag(self, start, end):
        self.settle()
        self.point_at(*start)
        self.page.mouse.down()
        self.point_at(*end)
        self.page.mouse.up()

    def click(self, x, y):
        self.drag((x, y), (x, y))

    def go_to_frame(self, number):
        self.page.get_by_role("spinbutton", name="Frame").fill(str(number))
        self.press("Enter")

    def finish(self):
        self.button("Finish…").click()
        self.page.locator("#confirm").click()
        expect(self.page.get_by_role("heading", name="Done")).to_be_visible()
        assert self.process.wait() == 0


def read_records(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def write_records(name, records):
    Path(name).write_text("".join(f"{json.dumps(record)}\n" for record in records))


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def start(browser, tmp_path, monkeypatch):
    """Gives a function that starts a review in an empty directory.

    Afterwards, it checks that the page raised no error and contacted no other server.
    """
    monkeypatch.chdir(tmp_path)
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    processes, addresses, errors, requests = [], [], [], []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))

    def start(arguments):
        command = [BINARY, *arguments.split(), "--no-open"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        addresses.append(processes[-1].stdout.readline().strip())
        return Review(processes[-1], addresses[-1], context.new_page())

    yield start
    context.close()
    for process in processes:
        process.kill()
        process.communicate()
    assert errors == []
    assert [url for url in requests if not url.startswith(("blob:", *addresses))] == []
