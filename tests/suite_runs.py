"""Runs many cases of the suite with the least work: one set-up for each method and value."""

from types import SimpleNamespace

from torchrl_asv.processes.host import JobError

# The only reasons for a skip that lie with the machine, and not with TorchRL.
MACHINE_LIMITS = ("no GPU", "a core on", "of memory", "opt-in stack")


def take(hosts, build, case, measures):
    """Returns why a case skips, or else some measures' values. `Pair` would set up for each."""
    options = {"case_id": case.id, "own": None, "copies": 1}
    with hosts.get(build).start(hosts.stack.job("serve"), **options) as job:
        found = job.receive(600)
        opened = found if "skipped" in found else job.ask({"do": "first_use"}, 600)
        if reason := opened.get("skipped"):
            return reason
        values = {"first_use": opened["value"]}
        if {"kept", "kept_tensors"} & set(measures):
            for request in ("mark", "time") * 2:
                job.ask({"do": request}, 600)
        for measure in (measure for measure in measures if measure not in values):
            values[measure] = job.ask({"do": measure}, 600).get("value")
        job.ask({"do": "close"}, 600)
        return values


def run_once(hosts, build, cases, measures=lambda _: ["time"], is_left_out=lambda *_: False):
    """Runs each method, and each value of a class's parameters that is not left out, once.

    Returns the `problems` by case, and by method the `values` of its first case that ran.
    """
    ran, covered = SimpleNamespace(problems={}, values={}), set()
    for case in cases:
        workload = case.name.rpartition(".")[0]
        arguments = (item for item in case.arguments.items() if not is_left_out(case, item[0]))
        covers = {case.name, *((workload, *argument) for argument in arguments)}
        if covers <= covered:
            continue
        # The set-up of a timing verifies a burst, which is enough for a further value.
        is_further = case.name in ran.values and ".time_" in case.name
        try:
            taken = take(hosts, build, case, [] if is_further else measures(case))
        except JobError as error:
            ran.problems[str(case)] = f"{error}\n{error.output}"
            continue
        if isinstance(taken, dict):
            ran.values.setdefault(case.name, taken)
            covered |= covers
        elif "no GPU" in taken:
            covered.add((workload, "device", "'cuda'"))
        elif not any(limit in taken for limit in MACHINE_LIMITS):
            ran.problems[str(case)] = f"skipped: {taken}"
    return ran
