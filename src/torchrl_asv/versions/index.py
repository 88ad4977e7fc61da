"""The package index, as pip is configured to reach it."""

import ast
import subprocess
import sys
from datetime import UTC
from functools import cache, cached_property
from pathlib import Path

import requests
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from pypi_simple import (
    PYPI_SIMPLE_ENDPOINT,
    DigestMismatchError,
    DistributionPackage,
    NoSuchProjectError,
    PyPISimple,
)
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.store.wheels import Wheel
from torchrl_asv.versions.origin import without_credentials

# The lock and the wheels on record are for this one, whichever runs the tooling.
STACK_PYTHON = (3, 11)


class Index:
    def __init__(self) -> None:
        self.wheels = cache(self._usable_wheels)
        self._page = cache(self._fetch_page)

    def download(self, project: str, filename: str, sha256: str, folder: Path) -> None:
        package = next((p for p in self._page(project) if p.filename == filename), None)
        if package is None:
            raise BuildError(
                f"The package index no longer has {filename}. Point pip at a mirror that kept it.",
                may_pass=True,
            )
        # The hash on record decides, whatever the index says today.
        package.digests = {"sha256": sha256}
        try:
            self._client.download_package(package, folder / filename, timeout=self._timeout)
        except DigestMismatchError as error:
            raise UserError(
                f"{filename} has the wrong hash: its SHA-256 is {error.actual_digest}, not "
                f"{sha256}. It was not used. Try again, and check pip's index-url if it persists."
            ) from None
        except requests.RequestException as error:
            raise self._unreachable(error) from None

    def _usable_wheels(self, project: str, python: tuple[int, int] = STACK_PYTHON) -> list[Wheel]:
        """Returns one wheel for each version that runs here, oldest upload first."""
        name = "cp{}{}".format(*python)
        supported = {*cpython_tags(python, [name]), *compatible_tags(python, name)}
        wheels: dict[str, Wheel] = {}
        for package in sorted(self._page(project), key=lambda p: p.filename):
            try:
                _, version, _, tags = parse_wheel_filename(package.filename)
            except InvalidWheelFilename:
                continue
            # Before 0.1.0, most releases had a letter.
            is_preview = version.is_prerelease and version.release >= (0, 1)
            if package.is_yanked or is_preview or supported.isdisjoint(tags):
                continue
            if package.upload_time is None or "sha256" not in package.digests:
                raise UserError(
                    f"The package index at {without_credentials(self._url)} gives no upload times "
                    "or hashes, which matching needs. Set PIP_INDEX_URL to one that does (PEP 700)."
                )
            uploaded = int(package.upload_time.astimezone(UTC).timestamp())
            wheel = Wheel(
                project, str(version), package.filename, package.digests["sha256"], uploaded
            )
            wheels.setdefault(wheel.version, wheel)
        return sorted(wheels.values(), key=lambda wheel: wheel.uploaded)

    def _fetch_page(self, project: str) -> list[DistributionPackage]:
        try:
            return self._client.get_project_page(project, timeout=self._timeout).packages
        except (requests.RequestException, NoSuchProjectError, ValueError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> UserError:
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        return UserError(
            f"The package index at {without_credentials(self._url)} gave no usable answer "
            f"({cause}). Check the network and pip's index-url. What is cached works offline with "
            "`asv run --no-pull`."
        )

    @cached_property
    def _pip_settings(self) -> dict[str, str]:
        command = [sys.executable, "-m", "pip", "config", "list"]
        listing = subprocess.run(command, capture_output=True, text=True).stdout
        pairs = (line.partition("=") for line in listing.splitlines())
        return {key: ast.literal_eval(value) for key, _, value in pairs if value}

    def _pip_setting(self, *names: str) -> str | None:
        keys = (f"{section}.{name}" for section in (":env:", "install", "global") for name in names)
        return next(filter(None, map(self._pip_settings.get, keys)), None)

    @property
    def _url(self) -> str:
        return self._pip_setting("index-url") or PYPI_SIMPLE_ENDPOINT

    @property
    def _timeout(self) -> float:
        return float(self._pip_setting("timeout", "default-timeout") or 30)

    @cached_property
    def _client(self) -> PyPISimple:
        client = PyPISimple(self._url)
        retries = Retry(
            2, backoff_factor=0.5, status_forcelist=range(500, 505), raise_on_status=False
        )
        client.s.mount(self._url, HTTPAdapter(max_retries=retries))
        client.s.verify = self._pip_setting("cert") or True
        if proxy := self._pip_setting("proxy"):
            client.s.proxies = {"http": proxy, "https": proxy}
        return client
