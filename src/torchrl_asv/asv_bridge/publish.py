"""`asv publish`: asv's site and the added pages, which replace the last site only once whole."""

import contextlib
import functools
import gc
import itertools
import shutil
import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.repo import get_repo

from torchrl_asv.asv_bridge import regressions, stock_pages
from torchrl_asv.asv_bridge.graphs import GraphData
from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project
from torchrl_asv.report.site import pages
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.changes import confirmed
from torchrl_asv.report.site.graphs import Jump, jumps, tensordict_notes
from torchrl_asv.store import findings
from torchrl_asv.store.asv_files import MACHINE_FILE, SUITE_FILE, read_suite
from torchrl_asv.store.damage import sound_runs
from torchrl_asv.store.files import folder_lock, replacing_folder
from torchrl_asv.store.findings import Check, Finding
from torchrl_asv.store.runs import result_files
from torchrl_asv.store.shipped import FOLDER as SHIPPED
from torchrl_asv.store.shipped import Shipped, is_shipped
from torchrl_asv.versions.links import Links
from torchrl_asv.versions.places import find_places

_ASVS_DATA = ("graphs", "index.json", "info.json", "regressions.json", "regressions.xml")
# Ours, and one of asv alone.
_SIGNS_OF_A_SITE = ((f"{pages.FOLDER}/data/suite.json",), ("asv.js", "index.json", "graphs"))


def install() -> None:
    stock_pool = util.get_multiprocessing_pool

    def pool_deaf_to_ctrl_c(parallel: int | None = None) -> Any:
        """Starts workers that ignore Ctrl-C. Each would print a traceback, and asv ends them."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return stock_pool(parallel)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    util.get_multiprocessing_pool = pool_deaf_to_ctrl_c


def publish(stock: Callable[[Any, Namespace], Any], conf: Any, args: Namespace) -> None:
    project: Project = conf.torchrl_project
    history, site = project.history, Path(args.html_dir or conf.html_dir).expanduser().resolve()
    wanted = None if args.range is None else set(history.repository.commits(args.range))
    _require_replaceable(site)
    _require_lists(project, site)
    with folder_lock(project.results), replacing_folder(site) as draft, _without_collection():
        shipped = Shipped(history.repository.tags if project.shows_shipped else {})
        suite = (read_suite(SHIPPED) if shipped.commits else {}) | read_suite(project.results)
        archive = Archive(suite.values(), find_places(history))
        plotted, links = GraphData(archive), Links.of(history, conf.project_url)
        runs = itertools.chain(sound_runs(project.results, log.warning), shipped.runs())
        runs_shown = (run for run in runs if wanted is None or run.commit in wanted)
        pages.write_runs(draft, archive, plotted.noting(runs_shown))
        changes = findings.findings(project.results).latest()
        _add_links(archive, changes, links)
        changes = shipped.records(findings.findings(SHIPPED)) + changes
        checks = (
            shipped.records(findings.checks(SHIPPED)) + findings.checks(project.results).latest()
        )
        if any(run["measured"] for run in archive.runs):
            # asv empties the folder that it writes to.
            args.html_dir = str(graphs := draft / "graphs.draft")
            plotted.use(lists := draft / "lists.draft")
            conf.results_dir = str(lists)
            branches = {_safe_name(branch, project): branch for branch in conf.branches}
            conf.branches = TorchRLRepo.branches = list(branches)
            # The rule has a tolerance of its own, in place of asv's 5%.
            conf.regressions_thresholds = {".*": 0, **conf.regressions_thresholds}
            positions = get_repo(conf).get_revisions(archive.places.places)
            regressions.use(_jumps(archive, changes, checks, branches), positions)
            stock(conf, args)
            notes = tensordict_notes(archive, changes, checks)
            stock_pages.adapt(graphs, project, notes, plotted.thumbnails)
            for path in list(graphs.iterdir()):
                path.rename(draft / path.name)
            graphs.rmdir()
            shutil.rmtree(lists)
        link = functools.cache(links.changes)
        pages.write_pages(draft, archive, changes, checks, link)
        _copy_additions(site, draft)
    log.info(f"Published {site}")


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Pauses the garbage collector, which would scan millions of points again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _add_links(archive: Archive, changes: list[Finding], links: Links) -> None:
    """Links each run's commit, and the pull requests that the findings of earlier formats lack."""
    unlinked = [c for c in changes if c.exact and not c.pull_request and c.project != "tensordict"]
    found = links.of_commits([entry["commit"] for entry in (*archive.runs, *unlinked)])
    for run in archive.runs:
        run.update(found.get(run["commit"], {}))
    for change in unlinked:
        change.pull_request = found.get(change.commit, {}).get("pull_request")


def _jumps(
    archive: Archive, changes: list[Finding], checks: list[Check], branches: dict[str, str]
) -> regressions.Jumps:
    """Returns a function that finds the changes of one case of one of asv's graphs."""
    placed, by_setup = confirmed(archive, changes), {}
    numbers = {(case.name, case.index): number for number, case in enumerate(archive.cases)}
    for setup in archive.setups.values():
        variables = frozenset((f"env-{name}", value) for name, value in setup.variables.items())
        key = setup.description["machine"], setup.description["stack"], variables
        by_setup[key] = jumps(archive, setup, placed, checks)

    def find(params: dict[str, Any], name: str, index: int) -> list[Jump]:
        variables = frozenset(
            p for p in params.items() if p[0].startswith("env-") and p[1] is not None
        )
        own = by_setup.get((params.get("machine"), params.get("stack"), variables), {})
        return own.get((branches.get(params.get("branch", "")), numbers.get((name, index), -1)), [])

    return find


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
