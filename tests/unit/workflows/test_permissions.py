import json
import os
import re
from unittest import mock

import pytest
from actions import read_workflow
from helpers import ROOT

from torchrl_asv.workflows.runner import authorize_sources

MEASURING = {"backfill.yml", "nightly.yml", "pull-request.yml", "tests.yml"}


@pytest.mark.parametrize("path", sorted(ROOT.glob(".github/workflows/*")), ids=lambda p: p.name)
def test_measured_code_runs_with_only_tokens_that_read_and_no_cache(path):
    workflow = read_workflow(path.name)
    assert workflow["permissions"] == {}
    assert workflow["cache-mode"] == "none"
    assert "cache" not in json.dumps(workflow["jobs"])
    measures = False
    for job in workflow["jobs"].values():
        for step in job.get("steps", []):
            if re.search("measure-|scripts/test", step.get("run", "")) or step.get("uses") == "./":
                measures = True
                assert job["permissions"] == {"contents": "read"}
                secrets = re.findall(r"secrets\.(\w+)", json.dumps([job, workflow.get("env")]))
                assert set(secrets) <= {"READ_TOKEN"}
                assert "GITHUB_TOKEN" not in step["env"]
    assert measures == (path.name in MEASURING)


def test_the_read_token_goes_to_no_other_host():
    variables = {
        "GITHUB_SERVER_URL": "https://hub.invalid",
        "READ_TOKEN": "secret",
        "TORCHRL_SOURCE": "https://hub.invalid/o/rl.git",
        "TENSORDICT_SOURCE": "https://hub.invalid.other.invalid/o/tensordict.git",
    }
    with mock.patch.dict(os.environ, variables, clear=True):
        authorize_sources()
        keys = {value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_KEY")}
    assert keys == {"http.https://hub.invalid/o/rl.git.extraHeader"}
