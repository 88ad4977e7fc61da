"""What a step gets from its runner, and gives back."""

import os
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.project import setting

# Where a measuring job leaves its artifact, and where a writing job finds it.
ARTIFACTS = Path("artifacts")


def required(name: str) -> str:
    if value := setting(name):
        return value
    raise UserError(f"{name} is not set. This step runs in a workflow: see docs/github.md.")


def repository_url(repository: str) -> str:
    return f"{required('GITHUB_SERVER_URL')}/{repository}.git"


def set_outputs(**outputs: str) -> None:
    """Sets outputs of the step. Each must be one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def _append(variable: str, text: str) -> None:
    with Path(os.environ.get(variable, "/dev/stdout")).open("a", encoding="utf-8") as file:
        file.write(text)
