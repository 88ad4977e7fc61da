"""The manual's commands. A `console` block is run, and every other command has to parse."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from asv.commands import make_argparser
from helpers import ROOT, Workspace, git

from torchrl_asv import cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICK = ("adding.md", "github.md")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def shape(line):
    return re.sub(r"\S*/\S+|[\d.,]+ ?(s|min|[μm]s)?", "#", " ".join(line.split()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    for command in (part for line in lines for part in line.split("&&")):
        words = [w for w in shlex.split(command, comments=True) if not re.match(r"[A-Z_]+=", w)]
        words = words[: words.index(">")] if ">" in words else words
        if words[:1] == ["asv"]:
            assert make_argparser()[0].parse_args(words[1:]).func
        elif words[:1] == ["torchrl-asv"]:
            assert typer.main.get_command(cli.app).commands[words[1]].make_context("", words[2:])
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        assert not anchor or anchor in slugs, (file, anchor)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[] if page.name in QUICK else [pytest.mark.slow])
        for page in PAGES
        if blocks(page, "console")
    ],
)
def test_a_task_ends_as_its_page_shows(page, tmp_path, repo):
    workspace = Workspace(tmp_path / "folder", "pypi")
    env = workspace.env | {"TORCHRL_ASV_SHIPPED": ""}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    if page.name == "reviewing.md":
        checkout = shutil.copytree(repo.path, tmp_path / "rl")
        git(checkout, "switch", "--force-create", "main", repo.mended)
        (patch,) = blocks(page, "diff")
        subprocess.run(
            ["git", "apply", "--unidiff-zero"], cwd=checkout, input=patch, text=True, check=True
        )
        env["TORCHRL_SOURCE"] = str(checkout)
    elif examples := blocks(page, "python"):
        name = "benchmarks/mine.py" if page.name == "adding.md" else "rollout.py"
        (workspace.root / name).write_text(examples[0])

    for block in blocks(page, "console"):
        command, *shown = block.removeprefix("$ ").splitlines()
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=workspace.root,
            env=env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        print(f"$ {command}\n{done.stdout}")
        assert done.returncode == shown[-1].startswith("Regression")
        assert shape(done.stdout.strip().splitlines()[-1]) == shape(shown[-1])
