"""A comparison as one page that needs no other file, with a flame graph for each change."""

import base64
import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from torchrl_asv.measure.reports import Comparison
from torchrl_asv.report import profile_wording, review_wording, wording
from torchrl_asv.store.finding import Function, Profile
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
    script, style, licenses = (
        "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)
        for names in (_SCRIPTS, _STYLES, _LICENSES)
    )
    return _TEMPLATES.get_template("page.html").render(
        comparison=comparison,
        findings=wording.in_reading_order(comparison),
        wording=wording,
        profile_wording=profile_wording,
        review_wording=review_wording,
        link=partial(profile_wording.link, comparison=comparison, links=links),
        flames=flames,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
        licenses=licenses,
    )


def flames(profile: Profile) -> dict[str, Any]:
    """Returns a tree of functions for each lane. A node has its own seconds on each side."""
    roots: dict[str, Any] = {}
    nodes: dict[tuple[str, tuple[Function, ...]], dict[str, Any]] = {}
    for entry in sorted(profile.stacks, key=lambda entry: entry.lane):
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
