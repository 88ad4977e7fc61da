"""Where a job and its workers are, for the report of a timeout."""

import contextlib
import itertools
import re
import signal
import time
from pathlib import Path

import psutil

from torchrl_asv_runtime.remote import STACKS_SIGNAL

ANSWER_SECONDS, MOST_PROCESSES, FRAMES_SHOWN = 0.3, 12, 6
# As faulthandler prints a frame, the innermost first.
_FRAME = re.compile(r'  File "(?P<file>.*)", line (?P<line>\d+) in (?P<name>.*)')
_OURS = re.compile(r"/torchrl_asv(_runtime)?/|^<frozen |/(_pytest|pluggy|psutil)/")
_LIBRARY = re.compile(r".*/(site-packages|build-\d+_\w+|lib/python[\d.]+)/")


def stacks_of(leader: psutil.Process, log: Path) -> str:
    """Returns the innermost frames of each process, which it prints to the log when asked."""
    stacks: dict[str, str] = {}
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in [leader, *leader.children(recursive=True)][:MOST_PROCESSES]:
            # The main thread is printed last.
            for frames in filter(None, map(_frames, _ask(process, log).split("\n\n")[::-1])):
                stacks.setdefault(frames, "A worker or thread" if stacks else "The process")
    return "\n".join(f"{who} was in:\n{frames}" for frames, who in stacks.items())


def _ask(process: psutil.Process, log: Path) -> str:
    with log.open(errors="replace") as file, contextlib.suppress(psutil.NoSuchProcess):
        file.seek(0, 2)
        process.send_signal(signal.SIGCONT)
        process.send_signal(STACKS_SIGNAL)
        time.sleep(ANSWER_SECONDS)
        return file.read()
    return ""


def _frames(thread: str) -> str:
    # A forked process has its parent's frames below its own.
    own = itertools.takewhile(lambda f: f["name"] != "_bootstrap", _FRAME.finditer(thread))
    frames = [frame for frame in own if not _OURS.search(frame["file"])]
    # Such as the fork server, which only waits.
    if all("/lib/python" in f["file"] and "site-packages" not in f["file"] for f in frames):
        return ""
    # The user's own line may lie far out.
    theirs = [frame for frame in frames[FRAMES_SHOWN:] if not _LIBRARY.match(frame["file"])][:1]
    lines = (
        f"  {f['name']}  {_LIBRARY.sub('', f['file'])}:{f['line']}"
        for f in (*frames[:FRAMES_SHOWN], *theirs)
    )
    return "\n".join(lines)
