"""A browser for each module, and the published sites that several modules read."""

import os

import pytest
from filelock import FileLock
from helpers import Workspace, snapshot
from sites import SHIPPED, Browser, address_of, load


@pytest.fixture(scope="session")
def everyones_folder(tmp_path_factory):
    """The folder that holds the temporary ones of all of pytest's workers."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


# No longer than a module, since a thread can run only one Playwright, and others start their own.
@pytest.fixture(scope="module")
def browser(everyones_folder):
    with Browser.serving(everyones_folder) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Gives a page and a site's address. An error or an outside request fails the test."""
    yield browser.visit
    assert browser.close_pages() == []


@pytest.fixture(scope="session")
def site(everyones_folder):
    """All that is shipped, and a second machine with one blame. One worker publishes it."""
    root = everyones_folder / "shared-site"
    with FileLock(root.with_suffix(".lock")):
        if not root.exists():
            workspace = Workspace(root, "pypi")
            before = snapshot(results := workspace.add_stored_sample())
            workspace.asv("publish", "--no-pull", **SHIPPED)
            assert {p: text for p, text in snapshot(results).items() if p.name != ".lock"} == before
    return root / "html/pypi"


@pytest.fixture
def go(visit, site):
    """Opens a page of the `site` with a query."""
    page, address = visit(site)
    return lambda name, **query: load(
        page, address + (name if "#" in name else address_of(name, **query))
    )
