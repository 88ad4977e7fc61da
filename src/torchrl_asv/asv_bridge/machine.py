"""Describes the machine without asking questions."""

import os
import platform
import re
from typing import Any

import psutil
from asv import util
from asv.machine import Machine, MachineCollection

from torchrl_asv.build import gpu
from torchrl_asv.project import setting


def describe_hardware() -> dict[str, str]:
    """Returns this machine, named for its hardware so that no two kinds share a series."""
    cpu = util.get_cpu_info()
    cores = len(os.sched_getaffinity(0))
    ram = f"{round(psutil.virtual_memory().total / 2**30)}GB"
    # Paired times let a pool of like machines share one series, as far as their cores agree.
    if kind := re.sub(r"[^A-Za-z0-9.]+", "-", setting("TORCHRL_ASV_MACHINE_KIND"))[:60]:
        cpu, ram = kind, ""
    parts = [re.sub(r"\((R|TM)\)", "", cpu), f"{cores}cpu", ram, gpu.model() or ""]
    name = "-".join(parts)
    return {
        "machine": re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-"),
        "os": platform.system(),
        "arch": platform.machine(),
        "cpu": cpu,
        "num_cpu": str(cores),
        "ram": ram,
    }


def load_machine(machine_name: str | None = None, **_: Any) -> Machine:
    """Returns what `asv machine` stored for this host, if anything, else the hardware."""
    try:
        description = MachineCollection.load(machine_name or Machine.get_unique_machine_name())
    except util.UserError:
        description = describe_hardware()
        if machine_name:
            description["machine"] = machine_name
    machine = Machine()
    vars(machine).update(description)
    return machine
