"""Errors that are shown as one message, without a traceback. Every layer raises them."""

import platform
import re


class UserError(Exception):
    """The command can't go on. The message names the cause and the remedy."""


class DamagedError(UserError):
    """A stored file can't be read."""


class BuildError(Exception):
    """One version of TorchRL can't be built. Other versions may be fine."""

    def __init__(self, reason: str, may_pass: bool = False) -> None:
        super().__init__(reason)
        # Whether the machine, or the index, may do better at another time.
        self.may_pass = may_pass


# What a failure's reason says if the machine, or the index, may do better at another time.
_MACHINES_FAULT = re.compile(
    r"timed out after|SIGKILL|signal \((Terminated|Bus error|File size|CPU time)"
    r"|No space left|quota exceeded|File too large|File size limit|Input/output error|Stale file"
    r"|MemoryError|out of memory|(Cannot|can't) allocate memory|memory exhausted"
    r"|Too many open files|temporarily unavailable|can't start new thread|Address already in use"
    # A compiler, whose driver reports that one of its programs was ended.
    r"|signal terminated program|terminated with signal|(error|command): (Killed|Terminated)"
    r"|there is no C\+\+ compiler|C headers are not installed"
    r"|index no longer has|no published tensordict|could not be installed"
)


def is_machines_fault(reason: str) -> bool:
    """Says whether a failure may pass. For text from elsewhere: our own errors know it."""
    return _MACHINES_FAULT.search(reason) is not None


def unsupported() -> str | None:
    """Returns why nothing can be measured on this system, if that is so."""
    system, processor = platform.system(), platform.machine()
    if (system, processor) == ("Linux", "x86_64"):
        return None
    return f"This is {system} on {processor}. torchrl-asv needs a machine with Linux on x86-64."
