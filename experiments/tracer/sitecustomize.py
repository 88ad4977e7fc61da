"""Logs each function of TorchRL or tensordict that runs, and the class that it runs on.

On the path of an interpreter, it covers the workers too. It writes at once, since they get killed.
"""

import inspect
import os
import re
import sys
import threading
from types import CodeType, FrameType

OURS = re.compile(r"/((?:torchrl|tensordict)/.*\.py)$")
log = os.open(os.environ["TEST_REACH_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
seen: set[CodeType | type] = set()


def trace(frame: FrameType, event: str, argument: object) -> None:
    code = frame.f_code
    if is_new := code not in seen:
        seen.add(code)
        is_function = code.co_flags & inspect.CO_OPTIMIZED and not code.co_name.startswith("<")
        if is_function and (file := OURS.search(code.co_filename)):
            os.write(log, f"function {file[1]}:{code.co_firstlineno}:{code.co_qualname}\n".encode())
    if (is_new or code.co_name == "__init__") and "/torchrl/" in code.co_filename:
        kind = type(frame.f_locals.get("self"))
        if kind not in seen and kind.__module__.startswith("torchrl."):
            seen.add(kind)
            os.write(log, f"class {' '.join(base.__name__ for base in kind.__mro__)}\n".encode())


sys.settrace(trace)
threading.settrace(trace)
