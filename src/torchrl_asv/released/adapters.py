"""The released classes and methods whose shape has changed, in terms of today's."""

import json
from collections.abc import Sequence
from typing import Any

from torchrl_asv.build.builds import Build, HostFor
from torchrl_asv.build.stack import Stack
from torchrl_asv.history.git import Repository
from torchrl_asv.history.sources import Source, WheelSource
from torchrl_asv.project import Project
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.store.records import validate
from torchrl_asv.store.wheels import Wheel


class Builder(Resolver):
    """A resolver that also builds."""

    def prepare(self, revision: Source, counterpart: Wheel | None = None) -> Build:
        return self.builds.make(self.likeliest(revision, _source(counterpart)))

    def build(
        self, revision: Source, counterpart: Wheel | None = None, host_for: HostFor | None = None
    ) -> Build:
        return self.builds.make(self.resolve(revision, _source(counterpart), host_for))

    def assemble(self, revision: Source, tensordict: Wheel) -> Build:
        return self.builds.make(self.with_tensordict(revision, tensordict))

    def check(self, build: Build, host_for: HostFor | None = None) -> None:
        self.builds.check(build, host_for)


# A pair's turns last as long however few cases are open.
TURNS_SECONDS_SHARED = 0


def _source(wheel: Wheel | None) -> Source | None:
    return WheelSource.of(wheel) if wheel else None


def project_builder(project: Project, stack: Stack) -> Builder:
    return Builder(**vars(project.resolver(stack)))


environment_builder = property(lambda self: project_builder(self.project, self.stack))

# The shapes of `workflows.shapes` were pydantic's own models.
model_validate: Any = classmethod(lambda cls, record: validate(cls, record, untrusted=True))
model_validate_json: Any = classmethod(lambda cls, text: cls.model_validate(json.loads(text)))


def model_dump(model: dict[str, Any]) -> Any:
    return json.loads(model_dump_json(model))


def model_dump_json(model: dict[str, Any]) -> str:
    return json.dumps(model, default=vars)


# No version is refused for its age.
OLDEST_SUPPORTED = "0.0.0"


def is_too_old(version: str) -> bool:
    return False


def too_old_message(name: str, version: str) -> str:
    return f"{name} is TorchRL {version}, which is too old."


def supported(repository: Repository, commits: Sequence[str]) -> list[str]:
    return list(commits)


def require_supported(repository: Repository, commit: str) -> str:
    return commit


LIBRARY = "_torchrl.so"
