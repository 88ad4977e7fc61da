"""The manual's examples run, and print what their pages show."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from asv.commands import make_argparser
from helpers import ROOT, Workspace, append, commit, git

from experiments.two_histories import SLOWER_SET, two_histories
from torchrl_asv import cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The examples that CI runs. All others are slow.
QUICK = r"-b Normalized --dry-run -e\n.|\A\$ asv publish\n|\bhistory\(|counts_only=True"
# The commands that are not run, each with the reason.
NOT_RUN = {
    r"https://|asv gh-pages|git -C results|\bgh ": "needs GitHub",
    r"^scripts/|^pip install": "installs the tooling, which test_own_machine.py does too",
    r"-m experiments\b": "measures for hours, and rewrites files of the repository",
    r"asv preview": "serves until it is interrupted",
    r"backfill (v0.2.0\.\.)?main|asv run v0.12.0\.\.main": "takes hours",
    r"^asv run HEAD\^!( -b @core.*)?$|^asv (continuous|compare) v0.14.1 main$": "the whole core",
    r"blame v0.6.0 v0.8.1 --one-of-each|torchrl-asv map main": "takes ten minutes or more",
    r"merge worker-1": "needs the results of other machines",
    r"--script train.py --python": "needs the reader's own project",
    r"~/src/rl/benchmarks": "needs TorchRL's benchmarks, which test_pytest_benchmarks.py runs",
    r"TORCHRL_ASV_STACK=": "installs another stack",
}
# Where a page tells its reader to save its Python examples. Those of other pages are programs.
SAVED_AS = {"adding.md": "benchmarks/mine.py", "own-code.md": "rollout.py"}
NOT_EXAMPLES = ("text", "json", "yaml", "toml", "diff")

_WILDCARDS = {
    "hash": (r"\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8,40}\b", "[0-9a-f]{8,40}"),
    "version": (r"\d+\.\d+\.\d+", None),
    "time": (r"\d[\d,.]* ?(?:[nµμm]?s|min)\b", r"\d[\d,.]* ?(?:[nµμm]?s|min)"),
    "number": (r"[+-]?\d(?:[\d,.]*\d)?(?:e[+-]\d+)?", r" ?[+-]?\d(?:[\d,.]*\d)?(?:e[+-]\d+)?"),
    "rule": ("─+", "─+"),
    "gap": ("…", ".*"),
}
_TOKEN = re.compile("|".join(f"(?P<{name}>{found})" for name, (found, _) in _WILDCARDS.items()))
_PROFILE_ROW = r"[\d.]+ to [\d.]+ [nµm]?s \S+.*"


def blocks(page, language=r"\w*"):
    """Returns the language and the text of each fenced block."""
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(kind, text) for kind, text in found if re.fullmatch(language, kind)]


def steps(language, text):
    """Returns a block's commands, each with the output that it shows, or None."""
    if language == "console":
        parts = (part.partition("\n") for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:])
        return [(command, shown) for command, _, shown in parts]
    lines = (re.sub(r"(^|\s+)# .*", "", line) for line in text.replace("\\\n", "").splitlines())
    return [(part.strip(), None) for line in lines for part in line.split("&&") if part.strip()]


def is_run(command):
    return not any(re.search(pattern, command) for pattern in NOT_RUN)


def words_of(command):
    """Returns a command's program and arguments, without variables and redirection."""
    words = [word for word in shlex.split(command) if not re.match(r"\w+\+?=|export$", word)]
    words = words[: words.index(">")] if ">" in words else words
    return words and [Path(words[0]).name, *words[1:]]


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def line_pattern(line):
    parts, end = [], 0
    for token in _TOKEN.finditer(line):
        wildcard = _WILDCARDS[token.lastgroup][1] or re.escape(token[0])
        # A line that ends in a figure is there for it, and zero is no such figure.
        if token.lastgroup == "number" and token.end() == len(line) and token[0].strip("0."):
            wildcard = r"(?![0.]+\n)" + wildcard
        parts += re.escape(line[end : token.start()]), wildcard
        end = token.end()
    return "".join([*parts, re.escape(line[end:])])


def first_difference(shown, output):
    """Returns the first shown line that the output does not bear out, or None if all are."""
    text, pattern, above = "".join(f"{line}\n" for line in lines_of(output)), "", ""
    for line in lines_of(shown):
        if line == "…":
            pattern += r"(?:.*\n)*?"
        elif re.fullmatch(_PROFILE_ROW, line) and re.fullmatch(_PROFILE_ROW, above):
            # Below its leader, the order of a sampled profile is noise.
            pattern += rf"{_PROFILE_ROW}\n"
        else:
            pattern += rf"{line_pattern(line)}\n"
        if not re.match(pattern, text):
            return line
        above = line
    return None if re.fullmatch(pattern, text) else "the end"


@pytest.mark.parametrize(
    ("output", "difference"),
    [
        ("a\nb\nv0.7.0 (0123abcd) took 1.5 ms\n\ncalls  1,200.5", None),
        ("v0.7.0 (0123abcd) took 2 min\ncalls 7", None),
        ("v0.7.1 (0123abcd) took 2 s\ncalls 7", "v0.7.0 (43b84965) took 26 s"),
        ("v0.7.0 (0123abcd) takes 2 s\ncalls 7", "v0.7.0 (43b84965) took 26 s"),
        ("v0.7.0 (0123abcd) took 2 s\nmore\ncalls 7", "calls 30.5"),
        ("v0.7.0 (0123abcd) took 2 s\ncalls 0.0", "calls 30.5"),
        ("v0.7.0 (0123abcd) took 2 s\ncalls 7\nmore", "the end"),
    ],
)
def test_every_shown_line_counts_but_not_its_figures(output, difference):
    assert first_difference("…\nv0.7.0 (43b84965) took 26 s\ncalls 30.5", output) == difference


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for command, _ in (step for block in blocks(page, "sh|console") for step in steps(*block)):
        words = words_of(command)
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


def is_ours(command):
    return words_of(command)[:1] in (["asv"], ["torchrl-asv"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_is_run_or_has_a_reason(page):
    assert {kind for kind, _ in blocks(page)} <= {"sh", "console", "python", *NOT_EXAMPLES}
    for kind, text in blocks(page, "sh|console"):
        assert steps(kind, text), text
        for command, _ in steps(kind, text):
            assert is_ours(command) or not words_of(command) or not is_run(command), command
    if page.name in SAVED_AS:
        # The second example of adding.md is run by test_catalogue.py.
        assert len(blocks(page, "python")) == 1 + (page.name == "adding.md")
        assert any(is_run(c) for block in blocks(page, "console") for c, _ in steps(*block))


def example(page, number, text, *values):
    marks = [] if re.search(QUICK, text) else [pytest.mark.slow]
    return pytest.param(page, *values, id=f"{page.name}-{number}", marks=marks)


def command_examples():
    for page in PAGES:
        for number, (kind, text) in enumerate(blocks(page, "sh|console"), start=1):
            if run := [step for step in steps(kind, text) if is_ours(step[0]) and is_run(step[0])]:
                yield example(page, number, text if kind == "console" else "", run)


def program_examples():
    """Yields each Python program, with the commands right before it and the output right after."""
    for page in (page for page in PAGES if page.name not in SAVED_AS):
        found = [("", ""), *blocks(page), ("", "")]
        for number, (kind, text) in enumerate(found):
            if kind == "python":
                before, after = found[number - 1], found[number + 1]
                commands = [c for c, _ in steps(*before) if is_run(c)] if before[0] == "sh" else []
                shown = after[1] if after[0] == "text" else None
                yield example(page, number, text, commands, text, shown)


@pytest.fixture
def reader(tmp_path, stack):
    """A benchmark folder on the published wheels, with the tooling on its path."""
    workspace = Workspace(tmp_path / "folder", "pypi")
    path = f"{Path(sys.executable).parent}:{workspace.env['PATH']}"
    workspace.env |= {"TORCHRL_ASV_SHIPPED": "", "PATH": path}
    for folder in ("docs", "src/torchrl_asv/review"):
        (workspace.root / folder).mkdir(parents=True)
    return workspace


def checkouts(request, folder):
    """Makes the reader's `rl` and `tensordict` with an edit each, and the branches of reviews."""
    repo, release = map(request.getfixturevalue, ("repo", "release"))
    rl = shutil.copytree(repo.path, folder / "rl")
    git(rl, "switch", "--force-create", "main", repo.mended)
    ((_, patch),) = blocks(ROOT / "docs/reviewing.md", "diff")
    apply = ["git", "apply", "--unidiff-zero"]
    git(rl, "switch", "--create", "my-branch")
    subprocess.run(apply, cwd=rl, input=patch, text=True, check=True)
    git(rl, "update-ref", "refs/pull/3021/head", commit(rl, "Sort"))
    git(rl, "switch", "main")
    subprocess.run(apply, cwd=rl, input=patch, text=True, check=True)
    _, tensordict = two_histories(folder / "both", release("v0.15.0"), 3, 2)
    append(tensordict.rename(folder / "tensordict") / "tensordict/__init__.py", SLOWER_SET)


def check(reader, command, shown, stderr=subprocess.STDOUT, **env):
    options = {"cwd": reader.root, "env": reader.env | env, "text": True, "stderr": stderr}
    done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, **options)
    print(f"$ {command}\n{done.stdout}")
    is_regression = re.search("^Regression: |PERFORMANCE DECREASED", done.stdout, re.MULTILINE)
    is_open = re.search("^(Not settled|NOT SETTLED)", done.stdout, re.MULTILINE)
    status = 1 if is_regression else 3 if is_open else 0
    assert done.returncode == (0 if command.startswith("python") else status)
    assert shown is None or first_difference(shown, done.stdout) is None


@pytest.mark.parametrize(("page", "commands"), list(command_examples()))
def test_commands_print_what_their_page_shows(request, reader, tmp_path, page, commands):
    if page.name in SAVED_AS:
        (reader.root / SAVED_AS[page.name]).write_text(blocks(page, "python")[0][1])
    for command, shown in commands:
        env = {}
        if re.search(r"~/src/|\.\./rl|my-branch|\b3021\b", command):
            if not (tmp_path / "rl").exists():
                checkouts(request, tmp_path)
            env["TORCHRL_SOURCE"] = str(tmp_path / "rl")
        if "~/src/tensordict" in command:
            env["TENSORDICT_SOURCE"] = str(tmp_path / "tensordict")
        typed = command.removeprefix(".venv/bin/").replace("~/src", shlex.quote(str(tmp_path)))
        check(reader, typed, shown, **env)


@pytest.mark.parametrize(("page", "commands", "code", "shown"), list(program_examples()))
def test_a_program_prints_what_its_page_shows(reader, page, commands, code, shown):
    for command in commands:
        check(reader, command, None)
    (reader.root / "example.py").write_text(code)
    check(reader, "python example.py", shown, stderr=None)
