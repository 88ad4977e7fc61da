"""The few calls to GitHub's API that the workflows make."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import requests

from torchrl_asv.errors import UserError
from torchrl_asv.store.records import Record
from torchrl_asv.workflows.runner import required

TIMEOUT_SECONDS = 60
WORKFLOW_LOGIN = "github-actions[bot]"
_REMEDIES = {
    403: "Check the permissions of the job's token.",
    404: "Check the repository and the number. A private one needs a token that may read it.",
    410: "Turn Issues on in the repository's settings.",
}


class ForbiddenError(UserError):
    """The token may not do that."""


class NotFoundError(UserError):
    """There is no such thing, or the token may not see it."""


class GitHub:
    def __init__(self, repository: str) -> None:
        self._api = required("GITHUB_API_URL")
        self._base = f"{self._api}/repos/{repository}"
        self._session = requests.Session()
        self._session.headers.update(
            {
                "Authorization": f"Bearer {required('GITHUB_TOKEN')}",
                "Accept": "application/vnd.github+json",
            }
        )

    def call(self, method: str, path: str, **body: object) -> Any:
        return self._request(method, f"{self._base}/{path}", json=body or None).json()

    def written_by_us(self, path: str, **query: str) -> Iterator[Record]:
        """Yields our own issues or comments. Anyone can copy a marker into one of theirs."""
        url: str | None = f"{self._base}/{path}"
        params: Record | None = {"per_page": 100, **query}
        while url:
            response = self._request("GET", url, params=params)
            for item in response.json():
                if (item["user"] or {}).get("login") == self.login:
                    yield item
            url, params = response.links.get("next", {}).get("url"), None

    @cached_property
    def login(self) -> str:
        response = self._request("GET", f"{self._api}/user", allowed=403)
        # A workflow's own token is no user, and may not ask.
        return str(response.json()["login"]) if response.ok else WORKFLOW_LOGIN

    def _request(self, method: str, url: str, allowed: int = 0, **options: Any) -> Any:
        try:
            response = self._session.request(method, url, timeout=TIMEOUT_SECONDS, **options)
        except requests.RequestException as error:
            cause = type(error).__name__
            raise UserError(f"GitHub's API gave no answer ({cause}). Run the job again.") from None
        if not response.ok and (status := response.status_code) != allowed:
            remedy = _REMEDIES.get(status, "Run the job again.")
            kind = {403: ForbiddenError, 404: NotFoundError}.get(status, UserError)
            raise kind(f"GitHub answered {status} to {method} {url}. {remedy}")
        return response
