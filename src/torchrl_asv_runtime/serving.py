"""Keeps a case set up, and measures it whenever the tooling asks."""

from collections.abc import Callable
from typing import Any

from . import counting, own_files, own_tests, profiling, scripts, tracing, workers
from .case import Case
from .channel import Channel
from .own_code import OwnCode
from .own_files import Bursts, Script
from .skips import Skip


def take_requests(
    channel: Channel,
    case: Case,
    answer: Callable[[Case, dict[str, Any]], dict[str, Any]],
    when_open: Callable[[], object] = lambda: None,
) -> None:
    profiling.mark_if_asked(case)
    case.open()
    try:
        when_open()
        channel.tell(skipped=None)
        while (request := channel.listen())["do"] != "close":
            channel.tell(**answer(case, request))
    except Skip as skip:
        raise RuntimeError(f"it skipped after its set-up: {skip}") from skip
    finally:
        case.close()


def answer_in_process(case: Case, request: dict[str, Any]) -> dict[str, Any]:
    if request["do"] == "count":
        try:
            return {"functions": counting.count_calls_by_function(case)}
        except Skip:
            return {"functions": None}
    case.drain()
    if request["do"] == "trace":
        return tracing.trace_burst(case)
    if request["do"] == "repeat":
        return {"bursts": case.bursts_lasting(request["seconds"])}
    return {"value": case.sample(request["bursts"])}


def serve_own(channel: Channel, code: OwnCode) -> None:
    own_files.enter(code)
    if code.kind == "script":
        take_requests(channel, Case(Script(code.path), "time_run", ()), scripts.answer)
        return
    watch = workers.Watch()
    module = own_files.import_file(code) if code.kind == "bursts" else None
    workers.start_fork_server()

    def answer(case: Case, request: dict[str, Any]) -> dict[str, Any]:
        is_refused = request["do"] == "count" and watch.has_seen_one
        return {"functions": None} if is_refused else answer_in_process(case, request)

    def stop_idle_server() -> None:
        # With no other process, the two sides can share a core.
        if not watch.has_seen_one:
            workers.stop_fork_server()

    def serve_case(case: Case) -> None:
        take_requests(channel, case, answer, stop_idle_server)

    if module:
        serve_case(Case(Bursts(module), "time_run", ()))
    else:
        own_tests.run(code, serve_case)
