"""A real Chromium on a site that is served from a sub-path of loopback."""

import contextlib
import gzip
import json
import shutil
import threading
from collections.abc import Callable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, Route, sync_playwright


def site_data(site: Path, name: str, machine: str | None = None) -> Any:
    """Returns a data file of one machine, by default of the one that the pages open on."""
    suite = json.loads((site / "observatory/data/suite.json").read_text())
    number = [s["machine"] for s in suite["setups"]].index(machine) if machine else suite["usual"]
    path = site / "observatory/data" / suite["edition"] / str(number) / f"{name}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def serve(handler: Callable[..., BaseHTTPRequestHandler]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def visit(site: Path, **options: Any) -> Iterator[tuple[Page, str]]:
    """Yields a page and the site's address. An error or an outside request raises."""
    with serve(partial(Quiet, directory=site.parent)) as origin, browse(origin, **options) as page:
        yield page, f"{origin}/{site.name}/"


@contextlib.contextmanager
def browse(origin: str, **options: Any) -> Iterator[Page]:
    """Yields a page. An error, or a request for anything outside `origin`, raises."""
    problems: list[object] = []
    installed = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(installed, None))
        page = browser.new_page(**options)

        def only_origin(route: Route) -> None:
            if route.request.url.startswith(origin):
                route.continue_()
            else:
                problems.append(route.request.url)
                route.abort()

        page.route("**/*", only_origin)
        page.on("pageerror", problems.append)
        page.on("console", lambda line: problems.extend([line.text] * (line.type == "error")))
        yield page
        browser.close()
    assert problems == [], problems
