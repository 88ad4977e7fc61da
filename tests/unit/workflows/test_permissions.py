import json
import re

import pytest
from actions import read_workflow
from helpers import ROOT

MEASURING = {"backfill.yml", "nightly.yml", "pull-request.yml", "tests.yml"}


@pytest.mark.parametrize("path", sorted(ROOT.glob(".github/workflows/*")), ids=lambda p: p.name)
def test_measured_code_runs_with_no_write_token_no_secret_and_no_cache(path):
    workflow = read_workflow(path.name)
    assert workflow["permissions"] == {}
    assert workflow["cache-mode"] == "none"
    assert "cache" not in json.dumps(workflow["jobs"])
    measures = False
    for job in workflow["jobs"].values():
        for step in job.get("steps", []):
            if re.search("measure-|scripts/test", step.get("run", "")):
                measures = True
                assert job["permissions"] == {"contents": "read"}
                assert "secrets" not in json.dumps([job, workflow.get("env")])
                assert "GITHUB_TOKEN" not in step["env"]
                assert step["env"]["TORCHRL_ASV_TORCH_BACKEND"] == "cpu"
    assert measures == (path.name in MEASURING)
