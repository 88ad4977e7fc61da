"""A comparison or a profile as one page that needs no other file, with flame graphs."""

import base64
import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from torchrl_asv.measure.one_version import VersionProfile
from torchrl_asv.measure.reports import Comparison
from torchrl_asv.report import explanation, profile_wording, review_wording, wording
from torchrl_asv.report.version_profile import lines
from torchrl_asv.store.finding import Function, StackTime
from torchrl_asv.versions.links import CodeLinks

_HERE = Path(__file__).parent
_SCRIPTS = ("vendor/d3-selection.min.js", "vendor/d3-flamegraph.min.js", "flames.js")
_STYLES = (
    "vendor/d3-flamegraph.css",
    "../site/static/common.css",
    "../site/static/site.css",
    "page.css",
)
_LICENSES = ("vendor/d3-selection.LICENSE", "vendor/d3-flamegraph.LICENSE")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def comparison_page(comparison: Comparison, links: CodeLinks | None = None) -> str:
    return _render(
        "comparison.html",
        title=wording.headline(comparison),
        comparison=comparison,
        findings=wording.in_reading_order(comparison),
        wording=wording,
        explanation=explanation,
        profile_wording=profile_wording,
        review_wording=review_wording,
        link=partial(profile_wording.link, comparison=comparison, links=links),
    )


def profile_page(profile: VersionProfile) -> str:
    title = f"Where the time goes on {wording.version(profile.version)}"
    return _render("profile.html", title=title, profiles=profile.benchmarks, lines=lines)


def _render(template: str, **values: object) -> str:
    script, style, licenses = (
        "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)
        for names in (_SCRIPTS, _STYLES, _LICENSES)
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(template).render(
        flames=flames, script=script, script_hash=digest, style=style, licenses=licenses, **values
    )


def flames(stacks: list[StackTime]) -> dict[str, Any]:
    """Returns a tree of functions for each lane. A node has its own seconds on each side."""
    roots: dict[str, Any] = {}
    nodes: dict[tuple[str, tuple[Function, ...]], dict[str, Any]] = {}
    for entry in sorted(stacks, key=lambda entry: entry.lane):
        node = roots.setdefault(entry.lane, _node(Function(entry.lane, None, None)))
        for depth, function in enumerate(entry.stack, 1):
            if (key := (entry.lane, entry.stack[:depth])) not in nodes:
                nodes[key] = _node(function)
                node["children"].append(nodes[key])
            node = nodes[key]
        node["own"] = [entry.base, entry.head]
    return roots


def _node(function: Function) -> dict[str, Any]:
    place = function.file and f"{function.file}:{function.line}"
    return {"name": function.function, "place": place, "own": [0, 0], "children": []}
