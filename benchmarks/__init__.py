"""The TorchRL benchmark suite. It runs inside the pinned stack, on any supported TorchRL.

asv imports every module here just to list the benchmarks, so topic modules import torch and
TorchRL inside `setup`. support/ has no __init__.py, which keeps that listing out of it.
"""

import sys
from pathlib import Path

from .support.asv_types import register

# asv imports the suite by a hook that spawned workers don't inherit. They do inherit the path.
if (_parent := str(Path(__file__).parent.parent)) not in sys.path:
    sys.path.append(_parent)

register()
