"""A real Chromium on a site that is served from a sub-path of loopback."""

import contextlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextlib.contextmanager
def serve(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def visit(site):
    """Yields a page and the site's address. An error or an outside request fails the test."""
    problems = []
    installed = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with serve(partial(Quiet, directory=site.parent)) as origin, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(installed, None))
        page = browser.new_page()

        def only_loopback(route):
            if route.request.url.startswith(origin):
                route.continue_()
            else:
                problems.append(route.request.url)
                route.abort()

        page.route("**/*", only_loopback)
        page.on("pageerror", problems.append)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        yield page, f"{origin}/{site.name}/"
        browser.close()
    assert problems == []
