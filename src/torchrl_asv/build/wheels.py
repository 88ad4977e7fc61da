"""Published wheels, downloaded once and unpacked without their stray top-level folders."""

import email
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from torchrl_asv.build.cache import Cache
from torchrl_asv.errors import BuildError
from torchrl_asv.store.wheels import Wheel
from torchrl_asv.versions.index import STACK_PYTHON, Index
from torchrl_asv.versions.sources import INNER_TENSORDICT, Source, WheelSource, files_in

# By path, from the root of a repository or a wheel.
Files = Mapping[str, bytes]


@dataclass
class Wheels:
    """Opens wheels from the cache, where they are downloaded on first use."""

    index: Index
    cache: Cache

    def export(self, source: Source, root: Path, python: tuple[int, int] = STACK_PYTHON) -> None:
        """Writes a source's package into a folder, with the metadata that an install would."""
        if isinstance(source, WheelSource):
            with self._open(self._for_python(source.wheel, python)) as archive:
                for name in archive.namelist():
                    top = name.partition("/")[0]
                    if top.removesuffix(".libs") == source.package or top.endswith(".dist-info"):
                        archive.extract(name, root)
        else:
            source.export(root / source.package)
            # A checkout asks importlib.metadata for its own version.
            (about := root / f"{source.package}-0.dist-info").mkdir()
            fields = f"Metadata-Version: 2.1\nName: {source.package}\nVersion: {source.version}\n"
            (about / "METADATA").write_text(fields)

    def read(self, source: Source, folder: str) -> Files:
        """Returns the files of a source's package, or of a folder beside it, such as its tests."""
        if not isinstance(source, WheelSource):
            return source.read_folder(folder)
        with self._open(source.wheel) as archive:
            return files_in(archive, folder)

    def _for_python(self, wheel: Wheel, python: tuple[int, int]) -> Wheel:
        """Returns that version's wheel for another Python. TorchRL's library is dropped anyway."""
        is_bound = "tensordict" in wheel.project and not wheel.filename.endswith("-any.whl")
        if python == STACK_PYTHON or not is_bound:
            return wheel
        for other in self.index.wheels(wheel.project, python):
            if other.version == wheel.version:
                return other
        raise BuildError(
            f"tensordict {wheel.version} has no wheel for Python {python[0]}.{python[1]}. "
            "Choose another with TENSORDICT_VERSION, or use an older Python."
        )

    def holds_tensordict(self, wheel: Wheel) -> bool:
        with self._open(wheel) as archive:
            return f"torchrl/{INNER_TENSORDICT}" in archive.namelist()

    def tensordict_bound(self, wheel: Wheel) -> SpecifierSet:
        with self._open(wheel) as archive:
            name = next(n for n in archive.namelist() if n.endswith(".dist-info/METADATA"))
            metadata = email.message_from_bytes(archive.read(name))
        requirements = map(Requirement, metadata.get_all("Requires-Dist", []))
        return next((r.specifier for r in requirements if r.name == "tensordict"), SpecifierSet())

    def _open(self, wheel: Wheel) -> zipfile.ZipFile:
        download = partial(self.index.download, wheel.project, wheel.filename, wheel.sha256)
        entry = self.cache.get(f"wheel-{wheel.sha256[:20]}", download)
        return zipfile.ZipFile(entry.path / wheel.filename)
