import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT, Workspace, git
from torchrl_asv.quickstart import lay_out, spread

from torchrl_asv.errors import UserError


def test_the_releases_span_the_history():
    assert spread(list("abcdefghij")) == list("adgj")
    assert spread(["a", "b"]) == ["a", "b"]


def test_a_new_folder_is_laid_out_and_a_used_one_is_left_alone(tmp_path):
    lay_out(tmp_path / "new")
    assert (tmp_path / "new/benchmarks/support/jobs.py").exists()
    (tmp_path / "new/asv.conf.json").write_text("edited")
    lay_out(tmp_path / "new")
    assert (tmp_path / "new/asv.conf.json").read_text() == "edited"
    with pytest.raises(UserError, match="new or empty"):
        lay_out(tmp_path)


def test_the_last_line_is_the_site(tmp_path, repo):
    workspace = Workspace(tmp_path / "folder", repo.path)
    output = workspace.start("torchrl-asv", "quickstart").communicate()[0]
    (page,) = workspace.root.glob("html/*/index.html")
    assert output.splitlines()[-1] == str(page)
    commit = git(repo.path, "rev-parse", "v0.15.1^{commit}")
    assert workspace.row(commit, "collectors.MultiAsync.time_collect")["result"][0] > 0


def test_the_wheel_carries_the_suite_inside_the_package(tmp_path):
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-qq", "-w", tmp_path, ROOT]
    subprocess.run(command, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {"torchrl_asv"}
    assert "torchrl_asv/template/benchmarks/support/jobs.py" in names
    assert "torchrl_asv/history/wheels.jsonl" in names
