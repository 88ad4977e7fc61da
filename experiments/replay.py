"""Replays the shape of a project's history as a repository of empty files, and checks it.

The rows of commits are the first parents of main, oldest first: commit, committed, version_txt,
package_tree, pull_request and pull_request_in ("subject", or a trailer's name). Those of tags have
tag, committed, version_txt, forks_from, commits_off_main and also_a_branch.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.versions.git import Repository, run_git
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.links import Links

Rows = list[dict[str, str]]
HOMES = {
    "torchrl": "https://github.com/pytorch/rl",
    "tensordict": "https://github.com/pytorch/tensordict",
}


def replay(path: Path, package: str, commits: Rows, tags: Rows) -> Path:
    run_git("init", "--bare", "--initial-branch=main", path)
    stream = "".join(_commands(package, commits, tags))
    Repository(path).raw("fast-import", "--quiet", stdin=stream.encode())
    return path


def _commands(package: str, commits: Rows, tags: Rows) -> Iterator[str]:
    def commit(ref: str, mark: int, parent: int, row: dict[str, str], message: str) -> str:
        text = f"commit {ref}\nmark :{mark}\ncommitter torchrl-asv <> {row['committed']} +0000\n"
        text += f"data {len(message)}\n{message}\n" + f"from :{parent}\n" * bool(parent)
        files = {"version.txt": row["version_txt"]} if row["version_txt"] else {}
        if row["package_tree"]:
            files[f"{package}/{row['package_tree']}.py"] = ""
        entries = (f"M 100644 inline {name}\ndata {len(d)}\n{d}\n" for name, d in files.items())
        return f"{text}deleteall\n{''.join(entries)}"

    for mark, row in enumerate(commits, start=1):
        number, place = row["pull_request"], row["pull_request_in"]
        ending = f" (#{number})" if place == "subject" else ""
        trailer = f"\n\n{place}: {HOMES[package]}/pull/{number}" if number and not ending else ""
        yield commit("refs/heads/main", mark, mark - 1, row, f"Change {mark}{ending}{trailer}")
    marks = {row["commit"]: mark for mark, row in enumerate(commits, start=1)}
    # By fork: the commits of its release branch, which its tags share.
    branches = {fork: [mark] for fork, mark in marks.items()}
    last = len(commits)
    for tag in sorted(tags, key=lambda tag: int(tag["commits_off_main"])):
        branch, ref = branches[tag["forks_from"]], f"refs/tags/{tag['tag']}"
        while len(branch) <= int(tag["commits_off_main"]):
            last += 1
            yield commit(ref, last, branch[-1], tag | {"package_tree": f"off{last}"}, "Backport")
            branch.append(last)
        also = [f"refs/heads/{tag['tag']}"] if tag["also_a_branch"] == "1" else []
        yield from (f"reset {name}\nfrom :{branch[-1]}\n\n" for name in (ref, *also))


def missing_links(history: GitHistory, commits: Rows) -> int:
    home = HOMES[history.package]
    found = map(Links.of(history, home).pull_request_of, history.development_line)
    wanted = (f"{home}/pull/{r['pull_request']}" if r["pull_request"] else None for r in commits)
    return sum(one != other for one, other in zip(found, wanted, strict=True))


def misplaced_tags(history: GitHistory, commits: Rows, tags: Rows) -> list[str]:
    """Returns the tags that asv's graphs don't have between their fork and the next commit."""
    repo, line = TorchRLRepo(str(history.repository.path), ""), history.development_line
    plotted = repo.get_branch_commits("main")
    places = repo.get_revisions({*line, *history.repository.tags.values()})
    forks = {row["commit"]: position for position, row in enumerate(commits)}
    limits = [*(places[commit] for commit in line), sys.maxsize]

    def is_placed(tag: dict[str, str]) -> bool:
        commit, fork = history.repository.tags[tag["tag"]], forks[tag["forks_from"]]
        return commit in plotted and limits[fork] <= places[commit] < limits[fork + 1]

    return [tag["tag"] for tag in tags if not is_placed(tag)]
