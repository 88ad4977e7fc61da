"""`asv publish`: a site that needs no CDN, and that replaces the last one only once it is whole."""

import json
import re
import shutil
import tarfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from asv.console import log
from asv.graph import Graph
from asv.results import iter_results_paths

from torchrl_asv.errors import UserError
from torchrl_asv.project import Project
from torchrl_asv.storage import folder_lock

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


def publish(stock: Callable[[Any, Namespace], Any], conf: Any, args: Namespace) -> None:
    project: Project = conf.torchrl_project
    if not any(iter_results_paths(conf.results_dir)):
        raise UserError(
            f"There are no results for {project.source} in {project.results}. "
            "Measure something with `asv run`, or set TORCHRL_SOURCE to the source that you used."
        )
    site = Path(args.html_dir or conf.html_dir).resolve()
    draft, last = (site.with_name(f".{site.name}.{state}") for state in ("draft", "last"))
    with folder_lock(project.results):
        try:
            args.html_dir = str(draft)
            stock(conf, args)
            _leave_out_unmeasured(draft)
            _serve_libraries_locally(draft, project)
            shutil.rmtree(last, ignore_errors=True)
            if site.exists():
                site.rename(last)
            draft.rename(site)
            shutil.rmtree(last, ignore_errors=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    log.info(f"Published {site}")


def _leave_out_unmeasured(site: Path) -> None:
    """asv lists the whole suite, with a blank and a failed request for all that was not run."""
    index = json.loads((site / "index.json").read_text())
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
