"""Gives a process its own version of some folders, so that nothing it writes there lasts.

An overlay costs nothing whatever the folder's size. Where the system allows none, a copy is made.
As a script, this tries overlays on its arguments.
"""

import ctypes
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_RECURSIVE_AND_PRIVATE = 0x4000 | 0x40000
_libc = ctypes.CDLL(None, use_errno=True)


def overlay(folders: Sequence[str], scratch: Path) -> None:
    """Covers folders for this process and its descendants, which write into `scratch` instead.

    The process must have one thread. The mounts end with the last of them, however that ends.
    """
    options = "volatile,userxattr" if _enter_a_namespace() else "volatile"
    # All are opened first, since one of the folders may hold `scratch`.
    layers = [(f, os.open(tempfile.mkdtemp(dir=scratch), os.O_PATH)) for f in folders]
    for folder, layer in layers:
        try:
            _cover(folder, Path(f"/proc/self/fd/{layer}"), options)
        except OSError:
            # What is written can't lie in the folder itself, nor on every file system.
            _mount("tmpfs", memory := os.readlink(f"/proc/self/fd/{layer}"), "tmpfs")  # noqa: PTH115
            _cover(folder, Path(f"/proc/self/fd/{os.open(memory, os.O_PATH)}"), options)
    os.rename, os.replace = map(_also_across_layers, (os.rename, os.replace))


def _also_across_layers(rename: Callable[..., None]) -> Callable[..., None]:
    """Returns a rename that copies a folder which was there before, as an overlay demands."""

    def rename_or_copy(source: Any, target: Any, **options: Any) -> None:
        try:
            rename(source, target, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or options or not Path(source).is_dir():
                raise
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(source)

    return rename_or_copy


def _enter_a_namespace() -> bool:
    """Makes this process's mounts its own. Says whether that took a namespace of users too."""
    user, group = os.geteuid(), os.getegid()
    if is_unprivileged := bool(_libc.unshare(_NEW_MOUNTS)):
        _check(_libc.unshare(_NEW_USER | _NEW_MOUNTS))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount("none", "/", "", _RECURSIVE_AND_PRIVATE)
    return is_unprivileged


def _cover(folder: str, layer: Path, options: str) -> None:
    for part in ("upper", "work"):
        (layer / part).mkdir()
    # By descriptor, since a comma or a colon in a name would end the option.
    lower = f"/proc/self/fd/{os.open(folder, os.O_PATH)}"
    places = f"lowerdir={lower},upperdir={layer}/upper,workdir={layer}/work"
    _mount("overlay", folder, "overlay", 0, f"{places},{options}")
    # Linux makes these with no permissions, and they could then not be removed.
    for made, _, _ in os.walk(layer / "work"):
        Path(made).chmod(0o700)


def _mount(source: str, target: str, kind: str, flags: int = 0, options: str = "") -> None:
    names = map(os.fsencode, (source, target, kind))
    _check(_libc.mount(*names, ctypes.c_ulong(flags), options.encode()))


def _check(status: int) -> None:
    if status:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))


def entries(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yields what lies under a folder, and whether a copy would only link to it."""
    for path in folder.iterdir():
        yield path, (is_linked := path.is_symlink() or (path.is_dir() and _is_left_out(path)))
        if not is_linked and path.is_dir():
            yield from entries(path)


def _is_left_out(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK) or folder.is_mount():
        return True
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return is_environment or folder.name in (".git", ".asv") or folder.name.startswith("trlasv-")


def copy(folder: Path, scratch: Path) -> Path:
    """Returns a copy of a folder. A link that stayed within the folder stays within the copy."""
    # Under its whole path, so that the way from one copy to another stays the same.
    (root := scratch / "copies" / folder.relative_to("/")).mkdir(parents=True)
    for path, is_linked in entries(folder):
        own, real = root / path.relative_to(folder), path.resolve()
        if path.name == ".git":
            # A script that commits or stashes would do so in the user's repository.
            continue
        if is_linked:
            is_within = path.is_symlink() and real.is_relative_to(folder)
            own.symlink_to(root / real.relative_to(folder) if is_within else real)
        elif path.is_dir():
            own.mkdir()
        elif path.is_file() and os.access(path, os.R_OK):
            shutil.copy2(path, own)
    return root


if __name__ == "__main__":
    overlay(sys.argv[2:], Path(sys.argv[1]))
    for covered in sys.argv[2:]:
        # That fails in a folder whose owner or group this namespace doesn't know.
        for item in filter(lambda p: os.access(p, os.W_OK), Path(covered).iterdir()):
            if item.is_dir() and not item.is_symlink():
                os.utime(item)
