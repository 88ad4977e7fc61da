"""`asv publish`: asv's site and the added pages, which replace the last site only once whole."""

import contextlib
import functools
import gc
import itertools
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asv.console import log
from asv.repo import get_repo

from torchrl_asv.asv_bridge import stock_pages
from torchrl_asv.asv_bridge.graphs import Plot, Publish
from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project
from torchrl_asv.report.blame_wording import move
from torchrl_asv.report.site import pages
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.changes import Listed, listed_changes
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import MACHINE_FILE, SUITE_FILE, read_suite, write_json
from torchrl_asv.store.damage import sound_runs
from torchrl_asv.store.files import folder_lock, replacing_folder
from torchrl_asv.store.records import read_json
from torchrl_asv.store.runs import result_files
from torchrl_asv.store.shipped import FOLDER as SHIPPED
from torchrl_asv.store.shipped import Shipped, is_shipped
from torchrl_asv.versions.links import Links
from torchrl_asv.versions.places import find_places

_ASVS_DATA = ("graphs", "index.json", "info.json", "regressions.json", "regressions.xml")
# Ours, and one of asv alone.
_SIGNS_OF_A_SITE = ((f"{pages.FOLDER}/data/suite.json",), ("asv.js", "index.json", "graphs"))


def publish(conf: Any, html_dir: str | None = None, range_spec: str | None = None) -> None:
    project: Project = conf.torchrl_project
    history, site = project.history, Path(html_dir or conf.html_dir).expanduser().resolve()
    wanted = None if range_spec is None else set(history.repository.commits(range_spec))
    _require_replaceable(site)
    _require_lists(project, site)
    with folder_lock(project.results), replacing_folder(site) as draft, _without_collection():
        shipped = Shipped(history.repository.tags if project.shows_shipped else {})
        suite = (read_suite(SHIPPED) if shipped.commits else {}) | read_suite(project.results)
        runs = itertools.chain(sound_runs(project.results, log.warning), shipped.runs())
        shown = (run for run in runs if wanted is None or run.commit in wanted)
        archive = Archive(suite.values(), find_places(history), shown)
        confirmed, checks = (
            shipped.findings(of(SHIPPED)) + of(project.results).latest()
            for of in (logs.changes, logs.checks)
        )
        links = Links.of(history, conf.project_url)
        addresses = links.of_commits(
            [e.place.commit for e in archive.entries] + [c.commit for c in confirmed]
        )
        # The findings of earlier formats lack a pull request that only a trailer names.
        for change in (c for c in confirmed if c.exact and c.project != "tensordict"):
            linked = addresses.get(change.commit, {}).get("pull_request")
            change.pull_request = change.pull_request or linked
        changes = listed_changes(archive, confirmed, checks, functools.cache(links.changes))
        if any(setup.readings for setup in archive.setups):
            _publish_graphs(conf, archive, changes, draft)
        pages.write_pages(draft, archive, changes, checks, addresses)
        _copy_additions(site, draft)
    log.info(f"Published {site}")


def _publish_graphs(conf: Any, archive: Archive, changes: list[Listed], site: Path) -> None:
    """Runs asv's own publish on the archive, into a folder that does not exist yet."""
    project: Project = conf.torchrl_project
    branches = {_safe_name(branch, project): branch for branch in conf.branches}
    conf.branches = TorchRLRepo.branches = list(branches)
    # The judge has thresholds of its own, in place of asv's 5%.
    conf.regressions_thresholds = {".*": 0, **conf.regressions_thresholds}
    positions = get_repo(conf).get_revisions(archive.places.places)
    Publish.plot = Plot(archive, changes, branches, positions)
    with tempfile.TemporaryDirectory() as lists:
        # asv reads these two by itself.
        write_json(Path(lists, SUITE_FILE), {b.name: b.dump() for b in archive.benchmarks}, 2)
        for folder in {entry.run.path.parent for entry in archive.entries}:
            write_json(Path(lists, folder.name, MACHINE_FILE), read_json(folder / MACHINE_FILE))
        conf.results_dir, conf.html_dir = lists, str(site)
        Publish.run(conf, pull=False)
    stock_pages.adapt(site, project, _tensordict_notes(changes), Publish.plot.thumbnails)


def _tensordict_notes(changes: list[Listed]) -> dict[str, str]:
    """Returns, by commit, what to say beside a jump there that tensordict has made, or may have.

    asv's rows of all cases share a note, so it clears a project only if every change does.
    """
    projects, moves = defaultdict(set), {}
    for finding in (change.finding for change in changes):
        projects[finding.commit].add(finding.project)
        if finding.tensordict and finding.project != "torchrl":
            moves[finding.commit] = move(finding.tensordict)
    return {
        commit: f"not torchrl, but {text}" if projects[commit] == {"tensordict"} else f"or {text}"
        for commit, text in moves.items()
    }


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Pauses the garbage collector, which would scan millions of points again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _require_replaceable(site: Path) -> None:
    is_site = any(all((site / name).exists() for name in names) for names in _SIGNS_OF_A_SITE)
    if site.exists() and not (is_site or (site.is_dir() and not any(site.iterdir()))):
        raise UserError(
            f"{site} is not a site that `asv publish` made, and would be replaced. "
            "Name a new or empty folder."
        )


def _copy_additions(site: Path, draft: Path) -> None:
    """Keeps what a user has put at the top of the last site, such as a CNAME or a .git."""

    def published(folder: str, names: list[str]) -> list[str]:
        is_top = Path(folder) == site
        return [n for n in names if is_top and (n in _ASVS_DATA or (draft / n).exists())]

    if site.exists():
        shutil.copytree(site, draft, symlinks=True, ignore=published, dirs_exist_ok=True)


def _require_lists(project: Project, site: Path) -> None:
    """Refuses results that lack a list: asv would leave them out, and say that all went well."""
    folders = {path.parent for path in result_files(project.results)}
    lists = [folder / MACHINE_FILE for folder in folders] + [project.results / SUITE_FILE]
    if folders and (missing := next((path for path in lists if not path.exists()), None)):
        raise UserError(
            f"{missing} is missing. Restore it, or write it anew on the machine that measured: "
            "asv run --bench just-discover"
        )
    if not folders:
        message = (
            f"There are no results for {project.source} in {project.results}. "
            "Measure something with `asv run`, or set TORCHRL_SOURCE to the source that you used."
        )
        machines = (path.name.removeprefix("machine-") for path in site.glob("graphs/**/machine-*"))
        if not all(map(is_shipped, machines)):
            raise UserError(f"{message} The last site is left as it was.")
        log.warning(message)


def _safe_name(branch: str, project: Project) -> str:
    return (
        project.history.repository.resolve(branch)[:12]
        if stock_pages.MARKUP.search(branch)
        else branch
    )
