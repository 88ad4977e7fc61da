"""`asv publish`: asv's site and the added pages, which replace the last site only once whole."""

import contextlib
import functools
import gc
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asv.console import log
from asv.repo import get_repo

from torchrl_asv.asv_bridge import stock_pages
from torchrl_asv.asv_bridge.graphs import Plot, Publish
from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.errors import UserError
from torchrl_asv.judge.accepted import Accepted
from torchrl_asv.project import Project
from torchrl_asv.report.site import pages
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.data import Story, write_data
from torchrl_asv.report.site.entries import Addresses
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import MACHINE_FILE, SUITE_FILE, read_suite, write_json
from torchrl_asv.store.damage import sound_runs
from torchrl_asv.store.files import folder_lock, replacing_folder
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import read_json
from torchrl_asv.store.runs import result_files
from torchrl_asv.store.shipped import FOLDER as SHIPPED
from torchrl_asv.store.shipped import Shipped, is_shipped
from torchrl_asv.versions.links import Links
from torchrl_asv.versions.places import UPSTREAM, find_places

_ASVS_DATA = ("graphs", "index.json", "info.json", "regressions.json", "regressions.xml")
# Ours, and one of asv alone.
_SIGNS_OF_A_SITE = ((f"{pages.FOLDER}/data/suite.json",), ("asv.js", "index.json", "graphs"))


def publish(conf: Any, html_dir: str | None = None, range_spec: str | None = None) -> None:
    project: Project = conf.torchrl_project
    history, site = project.history, Path(html_dir or conf.html_dir).expanduser().resolve()
    wanted = None if range_spec is None else set(history.repository.commits(range_spec))
    _require_replaceable(site)
    _require_lists(project, site)
    accepted = Accepted(project.results)
    with folder_lock(project.results), replacing_folder(site) as draft, _without_collection():
        shipped = Shipped(history.repository.tags if project.shows_shipped else None)
        suite = (read_suite(SHIPPED) if project.shows_shipped else {}) | read_suite(project.results)
        runs = itertools.chain(sound_runs(project.results, log.warning), shipped.runs())
        shown = (run for run in runs if wanted is None or run.commit in wanted)
        confirmed, checks = (
            shipped.findings(of(SHIPPED)) + of(project.results).latest()
            for of in (logs.changes, logs.checks)
        )
        places = find_places(history).with_upstream({c.commit: c.date for c in shipped.commits})
        archive = Archive(suite.values(), places, shown, confirmed, checks)
        addresses = _addresses(Links.of(history, conf.project_url), archive, shipped, confirmed)
        # The findings of earlier formats lack a pull request that only a trailer names.
        for change in (c for c in confirmed if c.exact and c.project != "tensordict"):
            linked = addresses.of_commits.get(change.commit, {}).get("pull_request")
            change.pull_request = change.pull_request or linked
        stories = [Story(archive, setup) for setup in archive.setups]
        for listed in (listed for story in stories for listed in story.changes):
            listed.accepted = accepted.reason(listed.finding)
        _publish_graphs(conf, archive, stories, draft)
        write_data(draft / pages.FOLDER / "data", archive, stories, addresses)
        pages.write_pages(draft, has_results=bool(stories))
        _copy_additions(site, draft)
    for warning in accepted.warnings():
        log.warning(warning)
    log.info(f"Published {site}")


def _addresses(
    links: Links, archive: Archive, shipped: Shipped, confirmed: list[Finding]
) -> Addresses:
    """Returns the links of the history's commits, and of upstream's that it lacks."""
    lacking = {
        own.commit: {
            "url": f"{links.upstream}/commit/{own.commit}",
            "pull_request": own.pull_request and f"{links.upstream}/pull/{own.pull_request}",
        }
        for own in shipped.commits
        if archive.places.place(own.commit).branch == UPSTREAM
    }

    @functools.cache
    def between(before: str, commit: str, is_next: bool) -> str:
        if commit not in lacking:
            return links.changes(before, commit, is_next)
        page = f"commit/{commit}" if is_next else f"compare/{before}...{commit}"
        return f"{links.upstream}/{page}"

    measured = {commit for setup in archive.setups for commit in setup.tensordicts}
    held = (measured | {change.commit for change in confirmed}) - lacking.keys()
    return Addresses({**lacking, **links.of_commits(sorted(held))}, between)


def _publish_graphs(conf: Any, archive: Archive, stories: list[Story], site: Path) -> None:
    """Runs asv's own publish on the archive, into a folder that does not exist yet."""
    project: Project = conf.torchrl_project
    branches = {_safe_name(branch, project): branch for branch in conf.branches}
    conf.branches = TorchRLRepo.branches = list(branches)
    # The judge has thresholds of its own, in place of asv's 5%.
    conf.regressions_thresholds = {".*": 0, **conf.regressions_thresholds}
    positions = get_repo(conf).get_revisions(archive.places.places)
    Publish.plot = plot = Plot(archive, stories, branches, positions)
    if not plot.results:
        return
    with tempfile.TemporaryDirectory() as lists:
        # asv reads these two by itself.
        write_json(Path(lists, SUITE_FILE), {n: b.dump() for n, b in archive.benchmarks.items()}, 2)
        for run in (story.setup.entries[0].run for story in plot.stories):
            stored = run.path.with_name(MACHINE_FILE)
            machine = read_json(stored) if stored.exists() else {"machine": run.machine}
            write_json(Path(lists, run.machine, MACHINE_FILE), machine, 1)
        conf.results_dir, conf.html_dir = lists, str(site)
        Publish.run(conf, pull=False)
    stock_pages.adapt(site, project, plot.additions())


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
