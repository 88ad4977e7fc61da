"""What the tests of the site share: made-up results, a browser, and ways to read a page."""

import contextlib
import csv
import itertools
import json
import random
import re
import shutil
from collections import defaultdict
from functools import partial
from urllib.parse import urlencode

from helpers import STORED, Workspace, wait_until
from playwright.sync_api import expect, sync_playwright

from experiments.browser import Quiet, serve
from experiments.simulated_results import simulate_history, simulate_results
from torchrl_asv.store import logs, shipped
from torchrl_asv.store.levels import PairedTime
from torchrl_asv.store.records import read_records
from torchrl_asv.store.runs import Run, case_name, result_files

ROLLOUT = "envs.Single.time_rollout"
CARTPOLE = f"{ROLLOUT}('CartPole-v1', 'cpu')"
FINDINGS = read_records(STORED / "findings.jsonl")
TAGS = {line["tag"]: line["commit"] for line in read_records(shipped.FOLDER / shipped.TAGS_FILE)}
TRANSFORMED = "envs.Transformed.time_rollout"
OWN_MACHINE = result_files(STORED)[0].parent.name
SHIPPED_MACHINE = shipped.PREFIX + OWN_MACHINE
# As an address names the machines of the `site`.
OWN, THEIRS, COUNTED = (
    f"{name} 958bf373" for name in (OWN_MACHINE, SHIPPED_MACHINE, shipped.COUNTS_MACHINE)
)
SHIPPED = {"TORCHRL_ASV_SHIPPED": ""}

expect.set_options(timeout=60_000)


class Browser:
    """One Chromium, and one server on loopback for every site under a folder."""

    def __init__(self, chromium, folder, origin):
        self._chromium, self._folder, self._origin = chromium, folder, origin
        # The errors of pages, and their requests for anything outside the server.
        self.problems = []

    @classmethod
    @contextlib.contextmanager
    def serving(cls, folder):
        installed = filter(
            None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        )
        with serve(partial(Quiet, directory=folder)) as origin, sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=next(installed, None))
            yield cls(chromium, folder, origin)
            chromium.close()

    def visit(self, site, **options):
        """Returns a page that shares nothing with earlier ones, and the site's address."""
        context = self._chromium.new_context(**options)
        context.route(re.compile(f"^(?!{re.escape(self._origin)}/)"), self._refuse)
        context.on("weberror", lambda failure: self.problems.append(str(failure.error)))
        context.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        return context.new_page(), f"{self._origin}/{site.relative_to(self._folder)}/"

    def close_pages(self):
        """Returns the problems that they had."""
        for context in self._chromium.contexts:
            context.close()
        problems, self.problems = self.problems, []
        return problems

    def _refuse(self, route):
        self.problems.append(route.request.url)
        route.abort()


def load(page, address):
    page.goto(address)
    return settled(page)


def settled(page):
    """Waits until a page has drawn all that it was asked for."""
    # A page's module ends once it has drawn, and importing it again waits for that.
    page.evaluate("""async () => {
        const script = document.querySelector("script[type=module]");
        if (script) await import(script.src);
        const isBusy = () => document.querySelector("[aria-busy=true]");
        while (isBusy()) await new Promise((resolve) => setTimeout(resolve, 5));
    }""")
    return page


def choose(page, control, text):
    option = page.locator(f"{control} option", has_text=re.compile(text)).first
    page.select_option(control, option.get_attribute("value"))
    settled(page)


def download(page, place):
    # Chromium silently drops a page's eleventh download within a second.
    page.wait_for_timeout(110)
    with settled(page).expect_download() as started:
        page.locator(place).get_by_text("Download CSV").click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def address_of(name, **query):
    return f"{name}.html?{urlencode(query)}".rstrip("?")


def datasets(page, chart, field):
    """Returns a field of each line of one of the timeline's charts, by its label."""
    script = "(c, key) => Chart.getChart(c).data.datasets.map(set => [set.label, set[key]])"
    return dict(settled(page).locator("#charts canvas").nth(chart).evaluate(script, field))


def spot(canvas, line, index):
    script = "(c, [n, i]) => Chart.getChart(c).getDatasetMeta(n).data.at(i).getCenterPoint()"
    return canvas.evaluate(script, [line, index])


def open_graph(page):
    """Waits until asv's page has drawn all the lines of its graph."""
    expect(page.locator("#main-graph canvas").first).to_be_attached()
    wait_until(
        lambda: page.evaluate("$('#main-graph').data('plot')?.getData().length && !$.active")
    )
    return page


def shipped_time(tag, name=ROLLOUT):
    (path,) = (shipped.FOLDER / SHIPPED_MACHINE).glob(f"{TAGS[tag][:8]}-*.json")
    run = Run.read(path)
    return next(r for r in run.readings(name, run.row(name).version).values() if r.value)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True)).first


def drawn(card):
    """By line, then by label on the x-axis."""
    settled(card.page)
    return card.locator("canvas").evaluate("""canvas => {
        const {labels, datasets} = Chart.getChart(canvas).data;
        const line = (set) => Object.fromEntries(labels.map((x, i) => [x, set.data[i]]));
        return Object.fromEntries(datasets.map((set) => [set.label, line(set)]));
    }""")


def simulated_site(tmp_path, subjects, measured):
    commits = simulate_history(tmp_path / "rl", subjects)
    workspace = Workspace(tmp_path / "folder", tmp_path / "rl")
    benchmark = json.loads((STORED / "benchmarks.json").read_text())[ROLLOUT]
    results = simulate_results(workspace.root, tmp_path / "rl", commits[:measured], [benchmark])
    return workspace, results, commits


def published(workspace, results):
    workspace.asv("publish")
    return workspace.root / "html" / results.name


def add_paired_run(results, before, commit, ratio, verdict, **fields):
    """Stores a blame's run of the first case. One with a change is a confirmed one."""
    run = next(f for f in FINDINGS if f["name"] == ROLLOUT) | {
        "before": before,
        "commit": commit,
        "label": commit[:8],
        "machine": "simulated",
        "environment": "simulated",
        "ratio": ratio,
        "low": ratio * 0.98,
        "high": ratio * 1.02,
        "verdict": verdict,
        "base_value": 1e-4,
        "head_value": 1e-4 * ratio,
        **fields,
    }
    logs.checks(results).add([run])
    if verdict != "same":
        logs.changes(results).add([run])


def pair_all(results, factor_at):
    """Turns simulated times into paired ones, with a planted level and little noise."""
    rng = random.Random(0)
    for run in map(Run.read, result_files(results)):
        row = run.row(ROLLOUT)
        for index, params in enumerate(itertools.product(*row.params)):
            ratio = (factor_at(run.commit) if index == 0 else 1) * rng.lognormvariate(0, 0.01)
            row.scale(index, 1e-4 * ratio / row.result[index])
            run.notes.paired[case_name(ROLLOUT, params)] = PairedTime(
                reference="0.15.0", level=1e-4, ratio=ratio, low=1, high=2, error=0.01, pairs=[]
            )
        run.save()


def slowdowns_in_asvs_list(site):
    """Returns each one's ratios by case and commit. It has one for each machine."""
    at = json.loads((site / "index.json").read_text())["revision_to_hash"]
    ratios = defaultdict(list)
    for name, *_, jumps in json.loads((site / "regressions.json").read_text())["regressions"]:
        for _, position, old, new in jumps:
            ratios[name, at[str(position)]].append(new / old)
    return dict(ratios)
