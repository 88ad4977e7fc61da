import re
import subprocess
import sys
import zipfile

from helpers import ROOT, Workspace, git


def test_the_last_line_is_the_site(tmp_path, repo):
    workspace = Workspace(tmp_path / "folder", repo.path)
    process = workspace.start("torchrl-asv", "quickstart")
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert not re.search(r"^ \w+\.\w+ +failed", output, re.MULTILINE), output
    (page,) = workspace.root.glob("html/*/index.html")
    assert output.splitlines()[-1] == str(page)
    assert len(output.splitlines()) <= 60
    assert re.search(r"collectors.MultiAsync +[\d,]+", output)
    assert "time_collect" in (workspace.root / ".asv/quickstart.log").read_text()
    commit = git(repo.path, "rev-parse", "v0.15.1^{commit}")
    assert workspace.row(commit, "collectors.MultiAsync.time_collect")["result"][0] > 0


def test_the_wheel_carries_the_suite_inside_the_package(tmp_path):
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-qq", "-w", tmp_path, ROOT]
    subprocess.run(command, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {
        "torchrl_asv",
        "torchrl_asv_runtime",
    }
    assert "torchrl_asv/template/benchmarks/support/compat/shims.py" in names
    assert "torchrl_asv/template/stacks/958bf373.txt" in names
    assert "torchrl_asv_runtime/jobs.py" in names
    assert "torchrl_asv/versions/wheels.jsonl" in names
    assert "torchrl_asv/shipped/findings.jsonl" in names
