"""A browser for each module, and the published sites that several modules read."""

import pytest
from helpers import Workspace, snapshot
from sites import SHIPPED, Browser


# No longer than a module, since a thread can run only one Playwright, and others start their own.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser.serving(tmp_path_factory.getbasetemp()) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Gives a page and a site's address. An error or an outside request fails the test."""
    yield browser.visit
    assert browser.close_pages() == []


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Every shipped release, and a second machine with one blame."""
    workspace = Workspace(tmp_path_factory.mktemp("site"), "pypi")
    results = workspace.add_stored_sample()
    before = snapshot(results)
    workspace.asv("publish", "--no-pull", **SHIPPED)
    assert {p: text for p, text in snapshot(results).items() if p.name != ".lock"} == before
    return workspace.root / "html/pypi"
