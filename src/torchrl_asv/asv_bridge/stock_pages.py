"""Adapts asv's own pages: no CDN, our navigation, and nothing that was never run."""

import json
import re
import tarfile
from functools import partial
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

from asv.graph import Graph

from torchrl_asv.project import Project
from torchrl_asv.report.site.data import compressed
from torchrl_asv.report.site.pages import FOLDER, GRAPHS, header
from torchrl_asv.store.records import Record

FEED_ENTRIES = 500
_ATOM = "http://www.w3.org/2005/Atom"
# asv's pages load their libraries from CDNs. This is the last release of asv that shipped them.
_BUNDLE = "asv-0.5.1"
_BUNDLE_SHA256 = "805fc3cc46c0bcf3e7baeaa16a12e4b92f1276c25490db4cb80fc541afa52bfc"
_BUNDLED_AS = {
    "jquery-3.3.1.min.js": "jquery-3.3.1.min.js",
    "jquery.flot.min.js": "jquery.flot-0.8.3.min.js",
    "jquery.flot.time.min.js": "jquery.flot-0.8.3.time.min.js",
    "jquery.flot.selection.min.js": "jquery.flot-0.8.3.selection.min.js",
    "jquery.flot.categories.min.js": "jquery.flot-0.8.3.categories.min.js",
    "jquery.flot.orderBars.js": "jquery.flot.orderBars.js",
    "stupidtable.min.js": "stupidtable.js",
    "md5.min.js": "md5.js",
    "bootstrap.min.js": "bootstrap-3.1.0.min.js",
    "bootstrap.min.css": "bootstrap-3.1.0.min.css",
}
_CDN_LINK = re.compile(r'(src|href)="https://[^"]*/([^"/]+)" integrity="[^"]*" crossorigin="\w*"')
_BODY = re.compile(r"<body>(.*)(<!-- A modal dialog)", re.DOTALL)
_HEAD = f"""<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="{FOLDER}/common.css">
<link rel="stylesheet" href="{FOLDER}/graphs.css">
<script type="module" src="{FOLDER}/graphs.js"></script>
"""
# asv's pages write the names of branches and tags into their HTML as they are.
MARKUP = re.compile(r"""[<>&"']""")


def adapt(site: Path, project: Project, additions: Record) -> None:
    """Fixes asv's page, and moves it out of the front page's way. Our script reads `additions`."""
    _fix_index(site, additions)
    _shorten_feed(site / "regressions.xml")
    _pack_graphs(site / "graphs")
    _serve_libraries_locally(site, project)
    page = (site / "index.html").rename(site / f"{GRAPHS}.html")
    html = page.read_text().replace("</head>", f"{_HEAD}</head>")
    html = _BODY.sub(lambda m: f'<body>{header(GRAPHS)}<main id="main">{m[1]}</main>{m[2]}', html)
    page.write_text(html.replace("<html>", '<html lang="en">'))


def _pack_graphs(folder: Path) -> None:
    """Compresses the graphs, which would be most of a long history's site. Our script unpacks."""
    paths = list(folder.rglob("*.json"))
    # asv's page asks every machine for every benchmark.
    for place, name in product({path.parent for path in paths}, {path.name for path in paths}):
        text = (place / name).read_bytes() if (place / name).exists() else b"[]"
        (place / f"{name}.gz").write_bytes(compressed(text))
        (place / name).unlink(missing_ok=True)


def _shorten_feed(path: Path) -> None:
    """Keeps the newest entries, which asv writes first."""
    ElementTree.register_namespace("", _ATOM)
    feed = ElementTree.parse(path)
    old = set(feed.findall(f"{{{_ATOM}}}entry")[FEED_ENTRIES:])
    feed.getroot()[:] = [child for child in feed.getroot() if child not in old]
    feed.write(path, encoding="utf-8", xml_declaration=True)


def _fix_index(site: Path, additions: Record) -> None:
    index = json.loads((site / "index.json").read_text()) | additions
    # A label for every nightly would cover the graph.
    tags = {tag: at for tag, at in index["tags"].items() if not tag.startswith("nightly-")}
    index["tags"] = {MARKUP.sub("_", tag): at for tag, at in tags.items()}
    # asv lists the whole suite, with a blank and a failed request for all that was not run.
    index["benchmarks"] = {
        name: benchmark
        for name, benchmark in index["benchmarks"].items()
        if (site / f"{Graph.get_file_path({'summary': ''}, name)}.json").exists()
    }
    (site / "index.json").write_text(json.dumps(index))


def _serve_libraries_locally(site: Path, project: Project) -> None:
    filename = f"{_BUNDLE}.tar.gz"
    download = partial(project.index.download, "asv", filename, _BUNDLE_SHA256)
    entry = project.cache.get(f"libraries-{_BUNDLE_SHA256[:20]}", download)
    (site / "vendor").mkdir()
    with tarfile.open(entry.path / filename) as archive:
        for name in _BUNDLED_AS.values():
            member = archive.extractfile(f"{_BUNDLE}/asv/www/vendor/{name}")
            assert member is not None
            (site / "vendor" / name).write_bytes(member.read())
    page = site / "index.html"
    html = _CDN_LINK.sub(lambda m: f'{m[1]}="vendor/{_BUNDLED_AS[m[2]]}"', page.read_text())
    page.write_text(html)
