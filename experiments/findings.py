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
    narrowed, status = step["tensordict_step"], step["fate"]
    state = status["state"].replace("gone", "mended" if step["ratio"] > 1 else "lost again")
    return [
        step["label"],
        step["name"].rpartition(".")[0],
        f"{step['ratio']:.2f} ({step['low']:.2f} to {step['high']:.2f})",
        step["project_text"] + (f", at {narrowed['after']}" if narrowed else ""),
        code(step["profile"]["functions"][0]["function"].rpartition("<locals>.")[2]),
        f"{'seems ' * ('by' in status)}{state} in {status['label']}" if status["label"] else state,
    ]


def print_steps() -> None:
    header = ("Version", "Benchmark", "Time ratio", "Project", "Time moved most in", "Since")
    print(table(header, map(step_row, sorted(data("steps"), key=lambda step: step["rank"]))))


def draw() -> None:
    PICTURES.mkdir(exist_ok=True)
    with visit(SITE, viewport={"width": 1200, "height": 720}) as (page, address):
        page.goto(address, wait_until="networkidle")
        page.locator("#chart").screenshot(path=PICTURES / "releases.png")


if __name__ == "__main__":
    print_steps()
    draw()
