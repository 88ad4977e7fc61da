"""The shell that a command is typed in does not change what is measured."""

import json
import os
import shutil

import pytest
from helpers import RAW, SINGLE_CALLS, append, commit, git
from upstream import ADDS_CALLS

CALLS, WORKERS = "envs.Single.track_rollout_calls", "faults.WithWorkers.time_rollout"


def test_only_the_matrix_sets_a_variable_and_that_starts_a_series(on_git, repo):
    shell = {"TORCHRL_PROFILING": "1", "PYTHONTRACEMALLOC": "1", "LD_BIND_NOW": "1"}
    matrix = json.loads((on_git.root / "asv.conf.json").read_text())["matrix"]
    on_git.configure(matrix=matrix | {"env_nobuild": {"ON_PURPOSE": [None, "1"]}})
    # Tracing would slow asv itself, which sets it for its children only.
    hook = on_git.root / "hook" / "sitecustomize.py"
    hook.parent.mkdir()
    hook.write_text(f"import os; os.environ.update({shell})")
    on_git.asv(
        "run", f"{repo.mended}^!", "-b", "Variables.time", PYTHONPATH=str(hook.parent), **RAW
    )

    seen = list(map(json.loads, (on_git.root / "variables").read_text().splitlines()))
    assert {variables.get("ON_PURPOSE") for variables in seen} == {None, "1"}
    assert not any(variables.keys() & shell.keys() for variables in seen)
    assert len(list(on_git.root.glob(f"results/*/*/{repo.mended[:8]}-*.json"))) == 2


@pytest.mark.slow
def test_a_build_made_under_pythonoptimize_counts_as_any_other(on_git, tree, tmp_path):
    append(tree / "torchrl/envs/gym_like.py", ADDS_CALLS.replace("  _planted", "  assert _planted"))
    head = commit(tree, "Assert")
    on_git.env["TORCHRL_SOURCE"] = str(tree)

    def count(**env):
        shutil.rmtree(on_git.root / "results", ignore_errors=True)
        on_git.asv("run", f"{head}^!", "-b", SINGLE_CALLS, **env)
        return on_git.row(head, CALLS)["result"][0]

    own_cache = {"TORCHRL_ASV_CACHE": str(tmp_path / "cache")}
    assert count(PYTHONOPTIMIZE="1", **own_cache) == count(**own_cache) == count()


def test_workers_inherit_the_cpu_affinity_and_run_under_a_long_tmpdir(on_git, repo, tmp_path):
    core = max(os.sched_getaffinity(0))
    (folder := tmp_path / ("t" * 90)).mkdir()
    options = ("-b", f"{WORKERS}.*works", f"--cpu-affinity={core}")
    on_git.asv("run", f"{repo.mended}^!", *options, TMPDIR=str(folder), **RAW)
    assert json.loads((on_git.root / "cores").read_text()) == [[core], [core]]
    assert "-1cpu-" in on_git.result_file(repo.mended).parent.name
    assert on_git.row(repo.mended, WORKERS)["result"][2] > 0
    assert list(folder.iterdir()) == []


@pytest.mark.slow
def test_compare_measures_a_folder_as_it_was_at_the_start(on_git, repo, tree, tmp_path):
    git(tree, "checkout", "--detach", repo.mended)
    init = shutil.copytree(tree, tmp_path / "head") / "torchrl/__init__.py"
    append(init, f"# {on_git.mark}\n")
    # The base is imported first, and then edits the head.
    append(tree / "torchrl/__init__.py", f"open({str(init)!r}, 'a').write('IS_HEAD = 1\\n')\n")
    on_git.compare(tree, init.parents[1], "-b", r"Tracked.*1000", "--budget=1s", "--json=r.json")
    assert "IS_HEAD" in init.read_text()
    (benchmark,) = json.loads((on_git.root / "r.json").read_text())["benchmarks"]
    assert benchmark["head_value"] == 1000
