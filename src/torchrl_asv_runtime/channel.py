"""A job's end of its channel to the tooling."""

import functools
import json
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from . import errors


class Channel(Connection):
    def tell(self, **message: object) -> None:
        self.send_bytes(json.dumps(message).encode())

    def listen(self) -> Any:
        return json.loads(self.recv_bytes())


def job(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def report_errors(descriptor: int, **args: object) -> None:
        channel = Channel(descriptor)
        try:
            function(channel, **args)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            channel.tell(**errors.describe(error))

    return report_errors
