"""The page that tools/web.sh has built, drawn on with a mouse and a finger in headless Chromium."""

import base64
import json
import math
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from comparing import WEB


def arc(x, y, across, down, start, end):
    """Of an ellipse, in degrees that run clockwise from the right."""
    angles = np.radians(np.linspace(start, end, 9))
    return [(x + across * math.cos(angle), y + down * math.sin(angle)) for angle in angles]


# The strokes of each digit, in a square from 0 to 1.
DIGITS = [
    [arc(0.5, 0.5, 0.33, 0.5, -90, -450)],
    [[(0.55, 0), (0.45, 1)]],
    [[*arc(0.5, 0.27, 0.3, 0.27, 190, 390), (0.15, 1), (0.9, 1)]],
    [arc(0.45, 0.24, 0.3, 0.24, 210, 450) + arc(0.45, 0.74, 0.35, 0.26, 270, 510)],
    [[(0.25, 0), (0.15, 0.58), (0.9, 0.58)], [(0.7, 0.05), (0.68, 1)]],
    [[(0.3, 0), (0.25, 0.45), *arc(0.45, 0.7, 0.33, 0.3, 240, 510)], [(0.3, 0), (0.85, 0)]],
    [[(0.65, 0), (0.35, 0.3), *arc(0.5, 0.74, 0.28, 0.26, 180, -180)]],
    [[(0.12, 0), (0.85, 0), (0.4, 1)]],
    [arc(0.5, 0.23, 0.24, 0.23, 90, 450), arc(0.5, 0.73, 0.28, 0.27, -90, 270)],
    [[*arc(0.48, 0.25, 0.27, 0.25, 0, -360), (0.68, 1)]],
]


class Browser:
    """Speaks the DevTools protocol, over the pipes that Chromium takes as its files 3 and 4."""

    def __init__(self, profile):
        command = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking"
        command += f" --user-data-dir={profile} --remote-debugging-pipe 3<&0 4>&1 &>/dev/null"
        self.process = subprocess.Popen(
            ["bash", "-c", command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread, self.session = b"", {}
        page = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **page)

    def call(self, method, **parameters):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": parameters, **self.session}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                more = self.process.stdout.read1()
                assert more, "Chromium has ended"
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            if "id" in (message := json.loads(text)):
                assert "result" in message, message
                return message["result"]

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def text(self, name):
        return self.value(f"document.getElementById('{name}')?.textContent")

    def open(self, width, height, phone):
        self.phone = phone
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1 + phone,
            mobile=phone,
        )
        self.call("Emulation.setTouchEmulationEnabled", enabled=phone)
        self.call("Page.navigate", url=(WEB / "digits/index.html").as_uri())
        self.wait_until_ready()

    def wait_until_ready(self):
        deadline = time.monotonic() + 60
        while self.text("status") != "Ready":
            assert time.monotonic() < deadline, self.text("status")
            time.sleep(0.05)

    def drag(self, name, points):
        """Over an element, whose corners are at 0 and 1."""
        box = self.value(f"document.getElementById('{name}').getBoundingClientRect().toJSON()")
        places = [{"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in points]
        if self.phone:
            for at, place in enumerate(places):
                self.call(
                    "Input.dispatchTouchEvent", type="touchMove" if at else "touchStart", touchPoints=[place]
                )
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        else:
            kinds = ["mousePressed", *["mouseMoved"] * (len(places) - 1), "mouseReleased"]
            for kind, place in zip(kinds, [*places, places[-1]], strict=True):
                self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def draw(self, digit, left, top, size):
        for stroke in DIGITS[digit]:
            self.drag("pad", [(left + size * x, top + size * y) for x, y in stroke])


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.process.terminate()
    browser.process.wait()


@pytest.mark.parametrize(
    ("window", "place"),
    [((900, 620, False), (0.15, 0.17, 0.7)), ((390, 844, True), (0.05, 0.65, 0.3))],
    ids=["large_with_a_mouse", "small_in_a_corner_with_a_finger"],
)
def test_each_digit_is_read(browser, window, place):
    browser.open(*window)
    answers = ""
    for digit in range(10):
        browser.draw(digit, *place)
        answers += browser.text("answer")
        if digit == 3:
            Path("page.png").write_bytes(base64.b64decode(browser.call("Page.captureScreenshot")["data"]))
        browser.drag("clear", [(0.5, 0.5)])
        browser.wait_until_ready()
    assert answers == "0123456789"


def test_a_drawing_is_scaled_and_centred_as_mnists_were(browser):
    browser.open(900, 620, False)
    browser.draw(7, 0.6, 0.5, 0.35)
    ink = np.reshape(browser.value("Array.from(picture())"), (28, 28))
    centre = [np.average(range(28), weights=ink.sum(axis=axis)) for axis in (0, 1)]
    np.testing.assert_allclose(centre, 14, atol=0.2)
    assert np.count_nonzero(ink.max(axis=1) > 127) == 20
