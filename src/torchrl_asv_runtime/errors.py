"""How an error in a job is told to the tooling."""

import os
import re
import sys
import traceback
from pathlib import Path

from . import suite
from .skips import MemorySkip, Skip

LONGEST_MESSAGE, LONGEST_TRACEBACK = 400, 4000
# Without these, one error reads the same on both sides.
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
# What TorchRL's versions say when they miss their C++ extension.
_FOR_THE_EXTENSION = re.compile(r"SegmentTree|torchrl\._torchrl|C\+\+ (extension|binaries)")
_OURS = (str(Path(__file__).parent), "<frozen ")


class OwnCodeError(Exception):
    """A failure of the user's code that was caught elsewhere: in pytest, or in another process."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace


def describe(error: BaseException) -> dict[str, object]:
    """Returns an error in one line, and its traceback without the runtime's own frames.

    One that is no fault of the code becomes a skip, and a skip gives its reason.
    """
    if isinstance(error, Skip):
        message, trace = str(error), ""
    elif isinstance(error, OwnCodeError):
        message, trace = str(error), error.trace
    elif isinstance(error, SystemExit) and (complaint := _complaint_of_argparse(error)):
        message, trace = f"{complaint} (its arguments go after --)", ""
    elif isinstance(error, SystemExit) and isinstance(error.code, int) and error.__context__:
        # A launcher such as Hydra prints the real error, and exits with a bare status.
        return describe(error.__context__)
    else:
        found = traceback.TracebackException.from_exception(error)
        found.stack[:] = [frame for frame in found.stack if not frame.filename.startswith(_OURS)]
        message, trace = f"{type(error).__name__}: {error}", "".join(found.format())
    if _FOR_THE_EXTENSION.search(message) and (why := suite.support("compat").missing_extension()):
        return {"skipped": f"it needs TorchRL's C++ extension, and {why}"}
    if isinstance(error, Skip):
        return {"skipped": message, "lacks_memory": isinstance(error, MemorySkip)}
    # Whether it fits on the device shows only once it runs there.
    if "CUDA out of memory" in message:
        return {"skipped": "it does not fit in the GPU's memory", "lacks_memory": True}
    # It may be published, and the folders of two builds would make two errors of one.
    for folder in sorted(filter(os.path.isabs, map(str, sys.path)), key=len, reverse=True):
        message = message.replace(f"{folder}/", "")
    return {
        "error": _ADDRESS.sub("", " ".join(message.split()))[:LONGEST_MESSAGE],
        "traceback": trace[-LONGEST_TRACEBACK:].strip(),
        "types": [kind.__name__ for kind in type(error).__mro__],
    }


def _complaint_of_argparse(ending: SystemExit) -> str | None:
    """Returns what argparse printed as it exited. The exception itself only says 2."""
    for frame, _ in traceback.walk_tb(ending.__traceback__):
        if frame.f_code.co_qualname == "ArgumentParser.error":
            return str(frame.f_locals["message"])
    return None
