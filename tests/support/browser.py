"""Debian's Chromium, without a window and without its own traffic."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.support import programs

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 375, "height": 700}

_QUIET = ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--disable-background-networking"]


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=programs.find("chromium"), args=_QUIET)
        with contextlib.closing(browser):
            yield browser
