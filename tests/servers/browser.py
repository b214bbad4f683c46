"""Debian's Chromium, driven by Playwright."""

from contextlib import contextmanager

from servers import launch


@contextmanager
def serve():
    """A headless browser that can look up no name, and so reaches nothing but 127.0.0.1."""
    from playwright.sync_api import sync_playwright

    launch.debian("chromium")
    flags = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {launch.HOST}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium", args=flags)
