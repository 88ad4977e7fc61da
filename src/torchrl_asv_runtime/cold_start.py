"""A script that serves one case in a new interpreter. Its arguments: SUITE CHANNEL ARGS."""

import importlib
import json
import sys

if __name__ == "__main__":
    suite, channel, args = sys.argv[1:]
    importlib.import_module(f"{suite}.support.jobs").serve(int(channel), **json.loads(args))
elif __name__ == "__mp_main__":
    # A spawned worker imports its parent's main module first, and TorchRL straight after.
    importlib.import_module(f"{sys.argv[1]}.support.compat").apply_shims()
    importlib.import_module("torchrl_asv_runtime.profiling").allow_if_asked()
    importlib.import_module("torchrl_asv_runtime.tracing").start_if_asked()
    importlib.import_module("torchrl_asv_runtime.remote").listen()
