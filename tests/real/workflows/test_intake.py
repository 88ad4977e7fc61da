"""The job that writes: what it takes from an artifact, and how it pushes."""

import json
import shutil

import pytest
from helpers import ROOT, STORED, git, snapshot, wheel

from torchrl_asv.errors import UserError
from torchrl_asv.project import Project
from torchrl_asv.store import logs
from torchrl_asv.store.levels import Level, Levels
from torchrl_asv.store.records import read_records, write_records
from torchrl_asv.store.runs import Run, result_files
from torchrl_asv.store.superseding import supersede
from torchrl_asv.versions.links import Links
from torchrl_asv.versions.origin import Origin
from torchrl_asv.workflows.branch import ResultsBranch
from torchrl_asv.workflows.intake import Intake


@pytest.fixture
def intake(tmp_path, releases):
    project = Project(
        ROOT, Origin.parse("pypi", ""), [], tmp_path / "results", tmp_path, False, print
    )
    project.index = releases.index
    links = Links.of(project.history, "https://example.invalid")
    return Intake(project, links, set(project.history.repository.commits("main")))


@pytest.fixture
def artifact(tmp_path):
    return shutil.copytree(STORED, tmp_path / "artifact")


def edit(pattern, **changes):
    def change(artifact):
        path = min(artifact.glob(pattern))
        if path.suffix == ".json":
            path.write_text(json.dumps(json.loads(path.read_text()) | changes))
        else:
            write_records(path, [record | changes for record in read_records(path)])

    return change


FORGERIES = {
    "not asked to measure": edit("*/*-stack-*.json", commit_hash="0" * 40),
    "Machine.cpu": edit("*/machine.json", cpu="<script>alert(1)</script>"),
    "describes another machine": edit("*/machine.json", machine="other"),
    "Input should be a valid": edit("*/*-stack-*.json", results={"envs.Single.time_step": [["1"]]}),
    "does not bear its verdict out": edit("findings.jsonl", low=0.0, high=100.0),
    "Match.tensordict.Wheel.project": edit("pairings.jsonl", tensordict={"filename": "own.whl"}),
    "tensordict that the index lacks": edit(
        "pairings.jsonl", tensordict=wheel("tensordict", "0.6.0", 0).record()
    ),
    "'save_beside' is unknown": edit("*/*.notes.jsonl", save_beside=1),
    "'script' is unknown": edit("*/machine.json", script="<script>"),
    "where and when": edit("checks.jsonl", measured=0),
    "Finding.base_value": edit("checks.jsonl", base_value=float("nan")),
    "malformed": edit("checks.jsonl", pair_ratios=[float("nan")]),
    "is a link": lambda artifact: (artifact / "link").symlink_to(artifact / "checks.jsonl"),
}


def test_known_files_are_taken_and_links_come_from_git(intake, artifact):
    edit("findings.jsonl", url="https://example.invalid/planted", subject="Planted")(artifact)
    (artifact / "nightly.jsonl").write_text("")
    (artifact / "index.html").write_text("")
    Levels(artifact).add([Level.of(("machine", "stack", "unused", "1", "0.15.0"), 1.0)])
    intake.take(artifact)
    results = intake.project.results
    assert [p.name for p in result_files(results)] == [p.name for p in result_files(STORED)]
    assert not {"nightly.jsonl", "index.html", "levels.jsonl"} & {
        path.name for path in results.iterdir()
    }
    assert "lanted" not in (results / "findings.jsonl").read_text()


@pytest.mark.parametrize("cause", FORGERIES)
def test_a_forged_artifact_is_refused_whole(intake, artifact, cause):
    FORGERIES[cause](artifact)
    with pytest.raises(UserError, match=f"artifact was refused: .*{cause}"):
        intake.take(artifact)
    assert snapshot(intake.project.results) == {}


@pytest.mark.parametrize("branch_exists", [False, True])
def test_two_runs_that_push_at_once_lose_nothing(tmp_path, branch_exists):
    git(tmp_path, "init", "--bare", server := tmp_path / "server.git")

    def start(name):
        branch = ResultsBranch(server.as_uri(), "", tmp_path / name, tmp_path / f"{name}.git")
        branch.fetch()

        def add_a_line():
            with (tmp_path / name / "log").open("a") as log:
                log.write(f"{name}\n")

        return lambda: branch.update(add_a_line, name)

    if branch_exists:
        start("earlier")()
    for push in [start("one"), start("other")]:
        push()
    lines = git(server, "show", "results:log").split()
    assert lines == ["earlier"] * branch_exists + ["one", "other"]


def test_a_commit_that_another_run_matched_first_costs_only_its_own_results(intake, artifact):
    commit = read_records(STORED / "pairings.jsonl")[0]["commit"]
    intake.project.matches.keep(commit, wheel("tensordict", "0.0.1", 0))
    intake.take(artifact)
    taken = {path.name for path in result_files(intake.project.results)}
    assert taken == {p.name for p in result_files(STORED) if not p.name.startswith(commit[:8])}


def test_numbers_of_a_match_that_has_since_been_superseded_stay_out(intake, artifact):
    results = shutil.copytree(STORED, intake.project.results)
    changed = logs.changes(results).latest()[0].commit
    match = next(m for m in intake.project.matches.read() if m.commit == changed)
    supersede(results, {match.commit: match.tensordict.version}, print)
    intake.project.matches.settle({match.commit}, ())
    intake.take(artifact)
    assert [Run.read(path).names for path in result_files(results, match.commit)] == [[]]
    assert all(match.commit not in (c.before, c.commit) for c in logs.changes(results).latest())
