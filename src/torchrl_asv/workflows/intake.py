"""Takes an artifact's results in. Measured code could have written any byte of it."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from torchrl_asv.errors import UserError
from torchrl_asv.project import Project
from torchrl_asv.search.blame import linked
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import MACHINE_FILE, read_machine
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.levels import LevelKey, Levels
from torchrl_asv.store.limits import ARTIFACT
from torchrl_asv.store.merge import Merge
from torchrl_asv.store.records import Record, describe_invalid
from torchrl_asv.store.runs import Run, companions, result_files
from torchrl_asv.store.superseding import is_superseded
from torchrl_asv.store.wheels import Match, Matches
from torchrl_asv.versions.links import Links

MAX_FILE_BYTES = 50_000_000
# What reading arbitrary JSON as if it had the right shape can raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def require_plain_files(folder: Path) -> None:
    for path in (folder, *ARTIFACT.check(folder, folder.rglob("*"))):
        if path.is_symlink() or path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is a link, or larger than {MAX_FILE_BYTES:,} bytes.")


def describe_flaw(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return describe_invalid(error, error.title)
    return str(error) if isinstance(error, UserError) else f"it is malformed ({error!r})"


@dataclass
class Intake:
    project: Project
    links: Links
    # The commits that the job was given to measure.
    commits: set[str]

    def take(self, artifact: Path) -> None:
        """Merges all of an artifact or nothing. Only known, checked files are even copied."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                require_plain_files(artifact)
                self._copy(artifact, Path(folder))
                Merge(Path(folder), self.project.results, self.project.say).apply()
            except (UserError, *MALFORMED) as error:
                raise UserError(f"{artifact.name} was refused: {describe_flaw(error)}") from None

    def _copy(self, artifact: Path, checked: Path) -> None:
        results, stored = self.project.results, self.project.matches.all()
        offered = Matches(artifact).read(untrusted=True)
        new_matches = [m for m in offered if stored.get(m.commit) != m.tensordict]
        # The job took all that was stored when it began, which may have been corrected since.
        stale = {match.commit for match in new_matches if is_superseded(results, match)}
        matches = [self._match(match) for match in new_matches if match.commit not in stale]
        # A tensordict came out between two runs, and the first to store has matched the commit.
        conflicts = Merge(artifact, results, self.project.say).matched_otherwise()
        for conflict in conflicts.values():
            self.project.say(f"Left out of {artifact.name}: of two runs, {conflict}.")
        left_out = stale | conflicts.keys()
        Matches(checked).add(match for match in matches if match.commit not in left_out)
        used: set[LevelKey] = set()
        for path in result_files(artifact):
            if (run := self._run(path)).commit not in left_out:
                used.update(key for key, *_ in run.paired_times())
                (checked / path.parent.name).mkdir(exist_ok=True)
                for file in companions(path):
                    shutil.copyfile(file, checked / file.relative_to(artifact))
        # A level stands for good, so none is taken that no accepted time was made with.
        Levels(checked).add(Levels(artifact).read_untrusted(used))
        for log in (logs.checks, logs.changes):
            new = log(artifact).read_untrusted(besides=log(results))
            log(checked).add([self._check(c) for c in new if not left_out & {c.before, c.commit}])

    def _run(self, path: Path) -> Run:
        run, description = Run.read(path, untrusted=True), path.with_name(MACHINE_FILE)
        self._require_ours(run.commit)
        if not description.is_file():
            raise UserError(f"{description} is missing.")
        if read_machine(description, untrusted=True).machine != run.machine:
            raise UserError(f"{description} describes another machine.")
        return run

    def _match(self, match: Match) -> Match:
        self._require_ours(match.commit)
        if match.tensordict not in self.project.tensordicts.searchable:
            place = "its repository" if self.project.tensordict_git else "the index"
            raise UserError(f"{match.commit} is matched with a tensordict that {place} lacks.")
        return match

    def _check(self, finding: Finding) -> Record:
        """Replaces what git knows with git's word, so that no artifact can plant a link."""
        self._require_ours(finding.before, finding.commit)
        label, git = self.project.history.repository.label, self.project.tensordict_git
        finding.before_label, finding.label = label(finding.before), label(finding.commit)
        if step := finding.tensordict_step:
            known = {None, *(commit.commit for commit in (git.commits if git else ()))}
            if not {step.before_commit, step.commit} <= known:
                raise UserError("it names a commit that tensordict's repository lacks.")
        is_linked = finding.model_fields_set & {"url", "pull_request", "subject", "tensordict_step"}
        return (linked(finding, self.links, git) if is_linked else finding).dump()

    def _require_ours(self, *commits: str) -> None:
        for commit in commits:
            if commit not in self.commits:
                raise UserError(
                    f"it holds results for {commit}, which it was not asked to measure."
                )
