"""Programs and benchmarks that were written against 014bb4d, as they were written."""

import subprocess
import tarfile
from dataclasses import replace
from io import BytesIO

import pytest
from helpers import ROOT, STORED, track

from torchrl_asv import suite

# The example of that release's docs/adding.md, with the rest of what its rules name.
EXAMPLE = """
from .support import compat, process
from .support.sections import REST
from .support.simulators import PENDULUM, make_env, verify_frames
from .support.skips import require_workers
from .support.workload import Workload, baseline, expect, grid, only, per


class Normalized(Workload):
    version = "1"
    params = [[50]]
    param_names = ["steps"]

    def setup(self, steps):
        from torchrl.envs import ObservationNorm, TransformedEnv

        transform = ObservationNorm(loc=0.0, scale=2.0, in_keys=["observation"])
        self.env, self.steps = TransformedEnv(make_env(PENDULUM), transform), steps
        self.defer(self.env.close)
        self.env.set_seed(process.SEED)

    def time_rollout(self, steps):
        return self.env.rollout(steps, break_when_any_done=False)

    def verify(self, frames):
        return verify_frames(PENDULUM, frames, (self.steps,))
"""
COUNTS = r"envs.(Single|Transformed).track_rollout_(calls|operators)\(.CartPole-v1.(, .cpu.)?\)"


def test_a_benchmark_runs_unchanged(on_git, repo):
    (on_git.root / "benchmarks/example.py").write_text(EXAMPLE)
    on_git.asv("run", f"{repo.mended}^!", "-b", "Normalized")
    for method in ("time_rollout", "track_rollout_calls", "track_rollout_operators"):
        assert on_git.row(repo.mended, f"example.Normalized.{method}")["result"][0] > 0


def test_a_builder_builds(releases):
    from torchrl_asv.build.builder import Builder
    from torchrl_asv.history.names import find_revision

    names = ("history", "index", "cache", "stack", "tensordict_override", "say")
    builder = Builder(pairings=releases.matches, **{n: getattr(releases, n) for n in names})
    revision = find_revision("0.15.0", builder.history)
    build = builder.build(revision)
    assert build.revision == builder.history.revision(revision.commit)
    assert builder.pairings.get(revision.commit) == build.tensordict
    assert builder.prepare(revision).path == builder.assemble(revision, build.tensordict).path


def test_stored_records_may_still_be_plain_dictionaries():
    from torchrl_asv.storage import read_records

    from torchrl_asv.report.alert import body
    from torchrl_asv.workflows import shapes

    steps = read_records(STORED / "findings.jsonl")[:1]
    assert steps[0]["subject"] in body(steps=steps)
    assert shapes.Finding.model_validate(steps[0]).commit == steps[0]["commit"]
    assert shapes.Finding.model_validate(steps[0]).model_dump()["ratio"] == steps[0]["ratio"]
    with pytest.raises(ValueError, match="validation error"):
        shapes.Machine.model_validate_json('{"machine": "<b>"}')


@pytest.fixture(scope="module")
def old_stack(stack, tmp_path_factory):
    """The stack under that release's own copy of the suite, as its quickstart laid it out."""
    archive = subprocess.run(
        ["git", "archive", "014bb4d", "benchmarks"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("this clone lacks the commit")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder := tmp_path_factory.mktemp("old"))
    return replace(stack, suite=folder / "benchmarks")


def test_no_benchmark_has_changed_its_version(old_stack, benchmarks):
    versions = {benchmark["name"]: benchmark["version"] for benchmark in suite.discover(old_stack)}
    assert versions.items() <= {b.name: b.version for b in benchmarks}.items()


# 0.14.1's tensordict searches the import path at every step, and so counts its entries.
@pytest.mark.parametrize(
    "tag", ["v0.14.1", *(pytest.param(f"v0.{n}.0", marks=pytest.mark.slow) for n in (4, 9, 15))]
)
def test_the_counts_are_those_of_the_old_suite(
    stack, old_stack, release, benchmarks, tag, tmp_path
):
    build, cases, counts = release(tag), suite.select(suite.all_cases(benchmarks), [COUNTS]), []
    for each in (old_stack, stack):
        with each.host(build.path) as host:
            counts.append([track(each, host, case, tmp_path) for case in cases])
    print(tag, counts)
    assert len(cases) == 4
    assert counts[0] == counts[1]
