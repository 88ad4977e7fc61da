"""The entry point that asv.conf.json names. asv calls `setup` before it runs a command."""

from asv import util

from torchrl_asv.asv_bridge import (
    commands,
    discovery,
    machine,
    publish,
    regressions,
    spawner,
    tables,
)
from torchrl_asv.store.asv_files import write_json


def setup() -> None:
    if util.write_json is not write_json:
        util.write_json = write_json
        discovery.install()
        machine.install()
        publish.install()
        regressions.install()
        spawner.install()
        tables.install()
        commands.install()
