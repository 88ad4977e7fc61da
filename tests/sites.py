"""What the tests of the site share: made-up results, and ways to read a page."""

import csv
import itertools
import json
import random

from helpers import STORED, Workspace
from playwright.sync_api import expect

from experiments.simulated_results import simulate_history, simulate_results
from torchrl_asv.store.levels import PairedTime
from torchrl_asv.store.records import read_records
from torchrl_asv.store.runs import Run, case_name, result_files

ROLLOUT = "envs.Single.time_rollout"
CARTPOLE = f"{ROLLOUT}('CartPole-v1', 'cpu')"
FINDINGS = read_records(STORED / "findings.jsonl")

expect.set_options(timeout=60_000)


def load(page, address):
    page.goto(address, wait_until="networkidle")
    return load_done(page)


def load_done(page):
    # A page's module ends once it has drawn, and importing it again waits for that.
    page.evaluate("""async () => {
        const script = document.querySelector("script[type=module]");
        if (script) await import(script.src);
    }""")
    return page


def download(page, place):
    with page.expect_download() as started:
        page.locator(place).get_by_text("Download CSV").click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True)).first


def drawn(card):
    """By line, then by label on the x-axis."""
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
