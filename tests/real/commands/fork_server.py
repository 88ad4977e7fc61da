"""Runs each command that it reads in a fork, which has the slow imports behind it."""

import importlib
import json
import os
import runpy
import sys
from pathlib import Path

# Not the plugin: asv must choose its command before it meets our subclasses of its commands.
PRELOADED = (
    *("asv.__main__", "typer", "rich.progress", "rich.table", "jinja2"),
    *("torchrl_asv.project", "torchrl_asv.search.blame", "torchrl_asv.report.site.pages"),
)


def become(argv, cwd, env, log):
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    sys.argv, sys.path[0] = argv, str(Path(argv[0]).parent)
    runpy.run_path(argv[0], run_name="__main__")


def serve():
    for name in PRELOADED:
        importlib.import_module(name)
    while line := sys.stdin.readline():
        if (child := os.fork()) == 0:
            become(**json.loads(line))
            return
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
