"""asv's `--python=same` and `-E existing`, which run the suite on an installed TorchRL."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from torchrl_asv.asv_bridge.configuration import find_environment, say_in_log
from torchrl_asv.build import own_stack
from torchrl_asv.errors import UserError


def needs_no_history(args: Namespace) -> bool:
    specs = vars(args).get("env_spec") or []
    is_existing = specs and all(spec.startswith("existing") or spec == ":same" for spec in specs)
    return bool(is_existing and "set_commit_hash" in args and not args.set_commit_hash)


def prepare(environment: Any, conf: Any) -> None:
    """Lends an existing environment what the suite imports. Nothing is installed into it."""
    python = own_stack.find_interpreter(environment._executable, "an existing environment")
    stack = own_stack.own_stack(python, Path(conf.benchmark_dir))
    if not {"torchrl", "torchrl-nightly"} & stack.packages.keys():
        raise UserError(
            f"{python} has no TorchRL to measure. Install it there, "
            "or name another interpreter: -E existing:PATH"
        )
    pins = own_stack.needed(find_environment(conf).lock.read())
    cache = conf.torchrl_project.cache
    stack = own_stack.with_packages(stack, pins, cache, conf.install_timeout, say_in_log)
    stock = environment.run

    def run(args: list[str], **kwargs: Any) -> Any:
        variables = stack.host_environment(None, 0) | environment.env_vars
        return stock(args, **kwargs | {"env": variables})

    environment.run = run
