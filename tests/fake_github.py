"""A stand-in for GitHub's API on loopback, as far as the workflows use it."""

import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from helpers import git

BOT = {"login": "github-actions[bot]"}
# Smaller than GitHub's, so that a few items need several pages.
PAGE = 2


@dataclass
class FakeGitHub:
    # The folder of bare repositories, OWNER/NAME.git.
    server: Path
    issues: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    is_down: bool = False
    # The number of each open pull request, by OWNER:BRANCH.
    pulls: dict = field(default_factory=dict)

    def answer(self, method, path, query, body, may_write):
        """A token is the JSON of its job's permissions."""
        if self.is_down or path == "/user":
            return (503 if self.is_down else 403), {}
        repository, rest = re.fullmatch(r"/repos/([^/]+/[^/]+)/(.*)", path).groups()
        bare = self.server / f"{repository}.git"
        if method != "GET" and not may_write("issues" if rest == "issues" else "pull-requests"):
            return 403, {}
        match method, rest.split("/"):
            case "GET", ["pulls", number] if git(bare, "for-each-ref", f"refs/pull/{number}"):
                base, head = git(bare, "rev-parse", "main", f"refs/pull/{number}/head").split()
                return 200, {"number": int(number), "base": {"sha": base}, "head": {"sha": head}}
            case "GET", ["pulls"]:
                numbers = [n for head, n in self.pulls.items() if head == query["head"]]
                return 200, [self.answer("GET", f"{path}/{n}", {}, None, None)[1] for n in numbers]
            case "GET", ["compare", ends]:
                sha = git(bare, "merge-base", *ends.split("..."))
                return 200, {"merge_base_commit": {"sha": sha}}
            case "GET", ["issues"]:
                return 200, self.issues
            case "POST", ["issues"]:
                self.issues.append({**body, "user": BOT, "number": len(self.issues) + 1})
                return 201, self.issues[-1]
            case "GET", ["issues", _, "comments"]:
                return 200, self.comments
            case "POST", ["issues", _, "comments"]:
                self.comments.append({**body, "user": BOT, "id": len(self.comments)})
                return 201, self.comments[-1]
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)].update(body)
                return 200, self.comments[int(number)]
        return 404, {}

    @property
    def handler(self):
        github = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                url, length = urlsplit(self.path), int(self.headers["Content-Length"] or 0)
                body = json.loads(self.rfile.read(length) or "null")
                granted = json.loads(self.headers["Authorization"].removeprefix("Bearer "))
                query = {key: values[0] for key, values in parse_qs(url.query).items()}
                status, reply = github.answer(
                    self.command, url.path, query, body, lambda scope: granted.get(scope) == "write"
                )
                self.send_response(status)
                if isinstance(reply, list):
                    state, page = query.get("state", "open"), int(query.get("page", 0))
                    reply = [item for item in reply if state in ("all", item.get("state", "open"))]
                    if len(reply) > (page + 1) * PAGE:
                        address = f"http://{self.headers['Host']}{url.path}"
                        link = f'<{address}?state={state}&page={page + 1}>; rel="next"'
                        self.send_header("Link", link)
                    reply = reply[page * PAGE :][:PAGE]
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PATCH = respond

            def log_message(self, *args):
                pass

        return Handler
