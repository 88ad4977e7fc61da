import re
from importlib.metadata import requires

from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CONSTRAINTS = ROOT / ".github/constraints.txt"
# The first major version of each that runs on Node 24.
OLDEST = {
    "checkout": 5,
    "setup-python": 6,
    "upload-artifact": 6,
    "download-artifact": 7,
}
FILES = [p.read_text() for p in (ROOT / "action.yml", *ROOT.glob(".github/**/*")) if p.is_file()]


def test_all_that_the_tooling_pulls_in_is_locked():
    lines = (line for line in CONSTRAINTS.read_text().splitlines() if not line.startswith("#"))
    pins = (pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate())
    locked = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}
    waiting, seen = ["torchrl-asv"], {"pip"}
    while waiting:
        name = waiting.pop()
        extra = {"extra": "dev" if name == "torchrl-asv" else ""}
        for needed in map(Requirement, requires(name) or []):
            key = canonicalize_name(needed.name)
            if key not in seen and (not needed.marker or needed.marker.evaluate(extra)):
                assert locked[key] in needed.specifier
                seen.add(key)
                waiting.append(key)
    assert "pydantic-core" in seen


def test_every_install_uses_the_lock():
    installs = [line for text in FILES for line in text.splitlines() if "pip install" in line]
    assert installs
    assert all("--constraint .github/constraints.txt" in line for line in installs)


def test_actions_are_pinned_to_versions_that_github_still_runs():
    uses = {use for text in FILES for use in re.findall(r"uses: actions/(.*)", text)}
    assert uses
    for use in uses:
        name, major = re.fullmatch(r"([\w-]+)@[0-9a-f]{40} # v(\d+)\..*", use).groups()
        assert int(major) >= OLDEST[name], use
