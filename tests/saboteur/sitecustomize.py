"""On PYTHONPATH, this strikes a real command at an exact moment, through Python's audit hooks.

SABOTAGE is JSON: at the `nth` audit `event` whose arguments match `pattern`, do `action`.
"""

import json
import os
import re
import resource
import signal
import sys
from pathlib import Path

# Taken out, so that only the command itself is watched, and none of its children.
plan, watched, seen = json.loads(os.environ.pop("SABOTAGE", "null")), os.getpid(), 0


def strike(event, args):
    global seen
    if event != plan["event"] or os.getpid() != watched:
        return
    if re.search(plan["pattern"], " ".join(map(str, args))) and (seen := seen + 1) == plan["nth"]:
        Path(os.environ["TEST_FOLDER"], "struck").touch()
        if plan["action"] == "full disk":
            # As on a full disk, a write now gets part of the way and then fails.
            resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))
        elif plan["action"] == "ctrl-c":
            os.killpg(0, signal.SIGINT)
        elif plan["action"] == "kill":
            os.killpg(0, signal.SIGTERM)
        else:
            os.kill(watched, signal.SIGKILL)


if plan:
    sys.addaudithook(strike)
