"""The TorchRL benchmark suite. It runs inside the stack, on any supported TorchRL.

asv imports every module here just to list the benchmarks, so topic modules import torch and
TorchRL inside `setup`. support/ has no __init__.py, which keeps that listing out of it.
"""

import os
import sys
from pathlib import Path

# The stack holds no copy of the runtime. Its folder is on the path for this one import, because
# tensordict 0.13 and 0.14 search the whole path at every step.
sys.path.append(os.environ.get("TORCHRL_ASV_RUNTIME", str(Path(__file__).parents[1] / "src")))
from torchrl_asv_runtime import suite

sys.path.pop()
suite.attach(__name__)
