"""What an unfinished blame has measured, so that the next run of it loses nothing."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torchrl_asv.store.files import write_atomically


def _digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:24]


class Journal:
    def __init__(self, journals: Path, *identity: object) -> None:
        self._folder = journals / _digest(identity)

    @property
    def is_resumed(self) -> bool:
        return self._folder.exists()

    def recall(
        self, key: object, measure: Callable[[], Any], lasts: Callable[[Any], bool] = lambda _: True
    ) -> Any:
        """Returns the answer on record, or measures it. Only one that `lasts` is recorded."""
        path = self._folder / _digest(key)
        with contextlib.suppress(FileNotFoundError, ValueError):
            return json.loads(path.read_bytes())
        text = json.dumps(answer := measure())
        if lasts(answer):
            write_atomically(path, text)
        return json.loads(text)

    def close(self) -> None:
        """Removes the journal of a finished search, so that running it again gives new evidence."""
        shutil.rmtree(self._folder, ignore_errors=True)
