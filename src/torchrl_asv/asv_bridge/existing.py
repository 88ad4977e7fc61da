"""asv's `--python=same` and `-E existing`, which run the suite on an installed TorchRL."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from asv.environment import ExistingEnvironment

from torchrl_asv.asv_bridge.configuration import find_environment
from torchrl_asv.asv_bridge.environment import Installation, Measuring
from torchrl_asv.build import own_stack
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import UserError
from torchrl_asv.suite import Case


def as_installed(spec: str) -> str:
    """Returns an environment's specifier, with ours in place of asv's existing one."""
    kind, _, python = spec.partition(":")
    is_existing = kind == ExistingEnvironment.tool_name or spec == ":same"
    return f"{InstalledEnvironment.tool_name}:{python or 'same'}" if is_existing else spec


class InstalledEnvironment(Measuring, ExistingEnvironment):
    """An existing environment that is lent what the suite imports. Nothing is installed into it."""

    tool_name = "installed"

    def __init__(self, conf: Any, executable: str, *_: object) -> None:
        super().__init__(conf, executable, {}, {})
        # Its results keep asv's name for it.
        self.tool_name = ExistingEnvironment.tool_name
        self.open(conf)

    @cached_property
    def stack(self) -> Stack:
        conf, project = self._conf, self.project
        python = own_stack.find_interpreter(self._executable, "an existing environment")
        stack = own_stack.own_stack(python, Path(conf.benchmark_dir))
        if not {"torchrl", "torchrl-nightly"} & stack.packages.keys():
            raise UserError(
                f"{python} has no TorchRL to measure. Install it there, "
                "or name another interpreter: -E existing:PATH"
            )
        pins = own_stack.needed(find_environment(conf).lock.read())
        return own_stack.with_packages(
            stack, pins, project.cache, conf.install_timeout, project.say
        )

    def prepare_for(self, cases: Sequence[Case]) -> None:
        super().prepare_for(cases)
        # asv installs nothing here unless it is given a commit.
        self.begin(Installation())

    def install_project(self, conf: Any, repo: Any, commit_hash: str | None = None) -> None:
        self.begin(Installation(commit_hash))

    def run(self, args: list[str], **kwargs: Any) -> Any:
        return super().run(args, **kwargs | {"env": self.stack.host_environment(None, 0)})
