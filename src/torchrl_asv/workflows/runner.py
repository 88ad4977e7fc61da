"""What a step gets from its runner, and gives back."""

import base64
import os
import re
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
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
        raise UserError(f"{repository!r} is not a repository. Write it as OWNER/NAME.")
    return f"{required('GITHUB_SERVER_URL')}/{repository}.git"


def authorize_git(url: str, token: str) -> None:
    """Has git send a token to one repository. No file and no command line holds it."""
    if not token:
        return
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value drops an earlier token, since GitHub refuses two.
    for value in ("", f"Authorization: basic {credentials}"):
        number = int(setting("GIT_CONFIG_COUNT") or 0)
        os.environ[f"GIT_CONFIG_KEY_{number}"] = f"http.{url}.extraHeader"
        os.environ[f"GIT_CONFIG_VALUE_{number}"] = value
        os.environ["GIT_CONFIG_COUNT"] = str(number + 1)


def authorize_sources() -> None:
    """Lets READ_TOKEN open the sources that are on this GitHub. No other host gets to see it."""
    token = setting("READ_TOKEN")
    for source in map(setting, ("TORCHRL_SOURCE", "TENSORDICT_SOURCE")):
        if token and source.startswith(f"{required('GITHUB_SERVER_URL')}/"):
            authorize_git(source, token)


def set_outputs(**outputs: str) -> None:
    """Sets outputs of the step. Each must be one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def _append(variable: str, text: str) -> None:
    with Path(os.environ.get(variable, "/dev/stdout")).open("a", encoding="utf-8") as file:
        file.write(text)
