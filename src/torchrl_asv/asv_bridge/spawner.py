"""Runs asv's cases under hosts: a time in turns with the reference, and anything else alone."""

import json
from pathlib import Path
from typing import Any

from asv import runner, util

from torchrl_asv.asv_bridge.environment import Attempt, Measuring, TorchRLEnvironment
from torchrl_asv.build.builds import Build
from torchrl_asv.errors import BuildError
from torchrl_asv.measure.pair import NotMeasuredError, Pair, unless_skipped
from torchrl_asv.measure.reference import LEVEL_PAIRS, time_in_turns
from torchrl_asv.store.finding import Absence, SideName
from torchrl_asv.store.levels import Levels
from torchrl_asv.suite import Case

# Of a noisy measure that is taken alone. asv's own tools find no change in fewer than seven.
LEAST_SAMPLES = 10


def get_spawner(env: Measuring, benchmark_dir: str, launch_method: str | None) -> "HostSpawner":
    env.hosts.warm = launch_method != "spawn"
    return HostSpawner(env, benchmark_dir)


class HostSpawner(runner.Spawner):
    env: Measuring

    def preimport(self) -> tuple[bool, str]:
        self.env.check_build()
        return self.env.installation.error is None, ""

    def run(
        self,
        name: str,
        params_str: str,
        profile_path: str,
        result_file_name: str,
        timeout: float,
        cwd: str,
    ) -> tuple[str, int]:
        """Measures a case, and returns what it printed and its exit status."""
        case, self._timeout, self._pairs = self.env.cases[name], timeout, list[Pair]()
        attempt = self.env.installation.attempts[case] = Attempt()
        try:
            if not case.is_workload:
                request = {"settings": params_str, "profile": profile_path, "cwd": cwd}
                result = self._ask(case, do="asv", **request)["result"]
            else:
                result = json.dumps(self._measure(case, attempt, json.loads(params_str)))
                if profile_path != "None":
                    self._ask(case, do="profile", path=profile_path)
        except NotMeasuredError as error:
            attempt.absence, attempt.unpaired, result = error.absences[-1], None, "NaN"
        Path(result_file_name).write_text(result)
        status = int(bool(attempt.absence and attempt.absence.kind == "failed"))
        if attempt.absence and attempt.absence.trouble == "timeout":
            status = util.TIMEOUT_RETCODE
        return self._pairs[-1].output.get("head", ""), status

    def close(self) -> None:
        """Does nothing, because the hosts serve the next commit too."""

    def _measure(self, case: Case, attempt: Attempt, settings: dict[str, Any]) -> object:
        if not (case.reference or case.series == "overhead"):
            return self._ask(case, do=case.series or "time")["value"]
        repeat, bursts = settings.get("repeat", 0), int(settings.get("number", 0))
        # asv also takes (least, most, seconds).
        turns = int(repeat[0] if isinstance(repeat, list | tuple) else repeat)
        if case.reference and isinstance(env := self.env, TorchRLEnvironment) and env.is_paired:
            self._pair_with_reference(env, case, attempt, turns, bursts)
        pairs = attempt.pairs or [self._pair().sample(case, 0, max(LEAST_SAMPLES, turns), bursts)]
        # The results turn a paired time's raw samples into scaled ones, once they know the level.
        samples = [turn for pair in pairs for turn in pair["head"]]
        return {"samples": samples, "number": self._pairs[-1].bursts}

    def _pair_with_reference(
        self, env: TorchRLEnvironment, case: Case, attempt: Attempt, turns: int, bursts: int
    ) -> None:
        """Gives an attempt its pairs, or else the reason why the case may only run alone."""
        least = 1 if env.level_key(case) in Levels(env.project.results).all() else LEVEL_PAIRS
        try:
            base = env.reference(str(case.reference))
            attempt.pairs = time_in_turns(lambda n: self._pair(n, base), case, least, turns, bursts)
        except BuildError as error:
            attempt.unpaired = Absence.of_build("base", error)
        except NotMeasuredError as error:
            absence = error.absences[-1]
            # One copy may fit in memory where two don't.
            if absence.side == "head" and absence.trouble != "memory":
                raise
            reason = f"{absence.kind} beside the reference: {absence.reason}"
            attempt.unpaired = Absence("base", absence.kind, reason, trouble=absence.trouble)

    def _pair(self, number: int = 0, reference: Build | None = None) -> Pair:
        builds: dict[SideName, Build | None] = {"base": reference} if reference else {}
        builds["head"] = self.env.installation.build
        self._pairs.append(Pair(self.env.hosts, builds, self._timeout, number))
        return self._pairs[-1]

    def _ask(self, case: Case, **request: object) -> dict[str, Any]:
        return unless_skipped("head", self._pair().ask(case, request)["head"])
