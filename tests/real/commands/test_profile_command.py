"""`torchrl-asv profile`, end to end."""

import json

from helpers import MAKE_ENV
from playwright.sync_api import expect

from experiments.browser import visit


def test_profile_says_where_the_time_and_memory_of_one_version_go(on_pypi, write):
    text = "def idle():\n    __import__('time').sleep(0.3)\n"
    text += "big = __import__('torch').ones(9000, 1000)\n"
    script = write(
        "s.py", f"{MAKE_ENV}{text}idle(), make_env().rollout(5, break_when_any_done=False)"
    )
    screen = on_pypi.tool("profile", "latest", "--script", script, "--json=r.json", "--html=p.html")
    (found,) = json.loads((on_pypi.root / "r.json").read_text())["benchmarks"]
    assert found["functions"][0]["name"] == "idle (in s.py)"
    assert "36 MB 1 of [9000, 1000] torch.float32" in screen
    assert "collecting, for 5 frames" in screen
    with visit(on_pypi.root) as (page, address):
        page.goto(f"{address}p.html")
        expect(page.locator(".graph")).to_contain_text("idle (in s.py)")
