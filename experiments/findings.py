"""The tables of docs/findings.md and the README's picture, from the site of `pypi`.

.venv/bin/python -m experiments.findings
"""

import json
from typing import Any

from experiments.browser import visit
from experiments.planted import ROOT
from torchrl_asv.report.markdown import code, table
from torchrl_asv.store.records import Record

SITE, PICTURES = ROOT / "html" / "pypi", ROOT / "docs" / "pictures"


def data(name: str) -> Any:
    return json.loads((SITE / "observatory" / "data" / f"{name}.json").read_text())


def step_row(step: Record) -> list[str]:
    moved = step["calls"]["functions"] if step["explained"] else []
    functions = list(dict.fromkeys((f["caller"] or f)["function"] for f in moved))[:2]
    narrowed, status = step["tensordict_step"], step["fate"]
    return [
        step["label"].removeprefix("nightly-"),
        step["name"].rpartition(".")[0],
        f"{step['ratio']:.2f} ({step['low']:.2f} to {step['high']:.2f})",
        step["project_text"] + (f", at {narrowed['after']}" if narrowed else ""),
        ", ".join(map(code, functions)) or "none explains it",
        f"{'seems ' * ('by' in status)}{status['state']} in {status['label']}".replace(
            "nightly-", ""
        )
        if status["label"]
        else "stands",
    ]


def print_steps() -> None:
    header = ("Version", "Benchmark", "Time ratio", "Project", "Calls that moved most", "Since")
    for branch in ("main", "nightly"):
        steps = [step for step in data("steps") if step["branch"] == branch]
        print(table(header, map(step_row, sorted(steps, key=lambda s: s["rank"]))), end="\n\n")


def draw() -> None:
    PICTURES.mkdir(exist_ok=True)
    with visit(SITE, viewport={"width": 1200, "height": 720}) as (page, address):
        page.goto(address, wait_until="networkidle")
        page.locator("#chart").screenshot(path=PICTURES / "releases.png")


if __name__ == "__main__":
    print_steps()
    draw()
