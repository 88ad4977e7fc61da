"""A stack's lock: the version of every package in it, also of those that the pins pull in.

Some pins of asv.conf.json have a reason. envpool stays below 1.1, since MultiThreadedEnv expects
legacy gym's spaces, and that class needs gym and treevalue, which nothing declares. Builds install
no dependencies, so hoptorch, pyvers, orjson, cloudpickle and importlib_metadata are there for the
versions that import them. torchvision is left out, since its wheel must fit torch's build exactly.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from torchrl_asv.errors import UserError
from torchrl_asv.store.files import write_atomically


def lockable(packages: Mapping[str, str]) -> dict[str, str]:
    """Returns packages as a lock names them. torch's CPU and CUDA builds are one version."""
    versions = {canonicalize_name(n): v.partition("+")[0] for n, v in packages.items()}
    return {name: version for name, version in versions.items() if name != "pip"}


@dataclass(frozen=True)
class Lock:
    path: Path
    # The package's own copy, for a benchmark folder that has none.
    shipped: Path

    def of_added(self, simulator: str) -> "Lock":
        """Returns the lock of what one added simulator, NAME-VERSION, pulls in."""
        return Lock(*(p.with_stem(f"{p.stem}-{simulator}") for p in (self.path, self.shipped)))

    def read(self) -> dict[str, str]:
        path = self.path if self.path.exists() else self.shipped
        versions: dict[str, str] = {}
        for line in path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else ():
            if text := line.partition("#")[0].strip():
                versions |= _parse_pin(text, path)
        return lockable(versions)

    def extend(self, packages: Mapping[str, str]) -> bool:
        """Adds the packages that it lacks, and says whether there were any. No line changes."""
        locked = self.read()
        if len(versions := lockable(packages) | locked) > len(locked):
            write_atomically(self.path, "".join(f"{n}=={versions[n]}\n" for n in sorted(versions)))
        return len(versions) > len(locked)


def _parse_pin(text: str, path: Path) -> dict[str, str]:
    try:
        requirement = Requirement(text)
        if [specifier.operator for specifier in requirement.specifier] == ["=="]:
            return {requirement.name: str(requirement.specifier).removeprefix("==")}
    except InvalidRequirement:
        pass
    raise UserError(
        f"{path} has the line {text[:60]!r}. Write NAME==VERSION, and save it as UTF-8."
    )
