"""Writes the pages into a site."""

import shutil
from pathlib import Path

import jinja2

# asv's own page, which it writes as index.html.
GRAPHS = "graphs"
NAVIGATION = {
    "index": "Summary",
    **{page: page.capitalize() for page in ("timeline", "changes", "upgrade", "scaling", GRAPHS)},
}
# Addresses that lead to another page.
FORWARDED = {"overview": "index", "coverage": "timeline"}
FOLDER = "observatory"
_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.globals.update(navigation=NAVIGATION)


def header(page: str) -> str:
    """Returns the navigation as HTML, for a page that is not made from our templates."""
    return _TEMPLATES.get_template("header.html").render(page=page, has_graphs=True)


def write_pages(site: Path, has_results: bool) -> None:
    shutil.copytree(_HERE / "static", site / FOLDER, dirs_exist_ok=True)
    context = {"has_results": has_results, "has_graphs": (site / f"{GRAPHS}.html").exists()}
    for page in (NAVIGATION.keys() | FORWARDED.keys()) - {GRAPHS}:
        template = _TEMPLATES.get_template("forward.html" if page in FORWARDED else f"{page}.html")
        html = template.render(page=FORWARDED.get(page, page), **context)
        (site / f"{page}.html").write_text(html, encoding="utf-8")
