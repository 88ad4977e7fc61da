"""A stand-in for GitHub's API and git server on loopback, as far as the workflows use it."""

import base64
import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from helpers import git

BOT = {"login": "github-actions[bot]"}
# Smaller than GitHub's, so that a few items need several pages.
PAGE = 2
PAGES = {
    "build_type": "legacy",
    "source": {"branch": "gh-pages", "path": "/"},
    "cname": None,
    "html_url": "https://example.invalid/site/",
}


@dataclass
class FakeGitHub:
    # The folder of bare repositories, OWNER/NAME.git.
    server: Path
    issues: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    # All of the API but Pages.
    is_down: bool = False
    # The number of each open pull request, by OWNER:BRANCH.
    pulls: dict = field(default_factory=dict)
    # By number: the target of each pull request, if that is not main.
    targets: dict = field(default_factory=dict)
    # The repositories that git can't read without a token for them.
    private: set = field(default_factory=set)
    # The settings of Pages, None if it is off, and the commit of each of its builds.
    pages: dict | None = field(default_factory=lambda: dict(PAGES))
    builds: list = field(default_factory=list)

    def allows_git(self, repository, token, is_push):
        """A token with no `repository` is for all of them."""
        access = (
            token.get("contents") if token.get("repository", repository) == repository else None
        )
        return access == "write" if is_push else bool(access) or repository not in self.private

    def answer(self, method, path, query, body, may_write):
        """A token is the JSON of its job's permissions."""
        if self.is_down and "/pages" not in path:
            return 503, {}
        if path == "/user":
            return 403, {}
        repository, rest = re.fullmatch(r"/repos/([^/]+/[^/]+)/(.*)", path).groups()
        bare = self.server / f"{repository}.git"
        scope = {"issues": "issues", "pages/builds": "pages"}.get(rest, "pull-requests")
        if method != "GET" and not may_write(scope):
            return 403, {}
        match method, rest.split("/"):
            case "GET", ["pulls", number] if git(bare, "for-each-ref", f"refs/pull/{number}"):
                target = self.targets.get(int(number), "main")
                base, head = git(bare, "rev-parse", target, f"refs/pull/{number}/head").split()
                return 200, {"number": int(number), "base": {"sha": base}, "head": {"sha": head}}
            case "GET", ["pulls"]:
                numbers = [n for head, n in self.pulls.items() if head == query["head"]]
                return 200, [self.answer("GET", f"{path}/{n}", {}, None, None)[1] for n in numbers]
            case "GET", ["compare", ends]:
                sha = git(bare, "merge-base", *ends.split("..."))
                return 200, {"merge_base_commit": {"sha": sha}}
            case "GET", ["pages"] if self.pages:
                return 200, self.pages
            case "POST", ["pages", "builds"]:
                self.builds.append(git(bare, "rev-parse", self.pages["source"]["branch"]))
                return 201, {"status": "queued"}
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
                if match := re.match(r"/([^/]+/[^/]+)\.git/", url.path):
                    return self.serve_git(match[1], url, self.rfile.read(length))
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
                return None

            def serve_git(self, repository, url, body):
                logins = self.headers.get_all("Authorization", [])
                tokens = [base64.b64decode(login.split()[1]).partition(b":")[2] for login in logins]
                token = json.loads(tokens[0]) if tokens else {}
                is_push = "git-receive-pack" in self.path
                if len(tokens) > 1 or not github.allows_git(repository, token, is_push):
                    self.send_error(403)
                    return
                env = {
                    "PATH": os.environ["PATH"],
                    "GIT_PROJECT_ROOT": str(github.server),
                    "GIT_HTTP_EXPORT_ALL": "1",
                    "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                    "REMOTE_USER": "anyone",
                    "REQUEST_METHOD": self.command,
                    "PATH_INFO": url.path,
                    "QUERY_STRING": url.query,
                    "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                    "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                }
                command = ["git", "http-backend"]
                reply = subprocess.run(command, input=body, env=env, capture_output=True).stdout
                self.send_response(404 if reply.startswith(b"Status: 404") else 200)
                self.flush_headers()
                self.wfile.write(reply)

            do_GET = do_POST = do_PATCH = respond

            def log_message(self, *args):
                pass

        return Handler
