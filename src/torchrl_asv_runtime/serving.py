"""The protocol: a job sets one case up, and answers requests about it until it is closed.

A request is `{"do": NAME, ...}`. NAME is a measure, a mark for what is kept, or one of the two ways
to see inside a burst. The first request is for `first_use`, which opens the case.
"""

import cProfile
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import (
    errors,
    function_tests,
    kept,
    own_files,
    own_tests,
    process,
    profiling,
    renames,
    scripts,
    tracing,
    workers,
)
from .case import Case
from .channel import Channel
from .measures import MEASURES
from .own_code import OwnCode
from .phases import Phases
from .skips import Skip


def answer(case: Case, do: str, **options: Any) -> dict[str, Any]:
    if do == "mark":
        kept.mark(case)
        return {}
    if do == "first_use":
        return {"value": profiling.timed(case.first_use), "idle_threads": workers.idle_threads()}
    if do not in MEASURES or MEASURES[do].how != "end":
        case.drain()
    if do == "trace":
        return tracing.trace_burst(case)
    if do == "profile":
        profile = cProfile.Profile()
        _ = case.measure(profile) if case.is_timing else profile.runcall(case.work)
        profile.dump_stats(options["path"])
        return {}
    taken = MEASURES[do].take(case, **options)
    return taken if isinstance(taken, dict) else {"value": taken}


def take_requests(channel: Channel, reply_to: Callable[..., dict[str, Any]]) -> None:
    """Says that the case is found, and answers each request."""
    channel.tell()
    while (request := channel.listen())["do"] != "close":
        try:
            channel.tell(**reply_to(**request))
        except Skip as skip:
            channel.tell(**errors.describe(skip))


def serve_case(
    channel: Channel, case: Case, reply_to: Callable[..., dict[str, Any]] = answer
) -> None:
    # Memory that malloc holds back would move what a `track_` method reads.
    if case.is_timing:
        process.steady_allocator()
    profiling.mark_if_asked(case)
    try:
        take_requests(channel, partial(reply_to, case))
    finally:
        case.close()


def serve_plain_class(channel: Channel, run: Callable[[list[str]], None]) -> None:
    """Serves a benchmark that is no Workload. `run` is asv's, which sets it up and measures it."""

    def reply_to(do: str, settings: str = "", profile: str = "", cwd: str = "") -> dict[str, Any]:
        if do != "asv":
            return {}
        result = Path("result.json").resolve()
        os.chdir(cwd)
        run([settings, profile, str(result)])
        return {"result": result.read_text()}

    take_requests(channel, reply_to)


def serve_own(channel: Channel, code: OwnCode) -> None:
    if code.kind != "function":
        code = own_files.enter(code)
    if code.kind == "script":
        runs = scripts.Runs(code, answer)
        take_requests(channel, lambda **request: runs.reply_to(**request) | _renames())
        return
    watch, phases = workers.Watch(), Phases()
    bursts = own_files.Bursts(code) if code.kind == "bursts" else None
    workers.start_fork_server()

    def reply_to(case: Case, do: str, **options: Any) -> dict[str, Any]:
        # The rest would be those of the tests around the function.
        if code.kind == "function" and do not in ("first_use", "time", "calls"):
            return {}
        if do in ("calls", "operators"):
            watch.require_none()
        if bursts and do == "time":
            phases.watch_calls()
        reply = answer(case, do, **options)
        # With no other process, the two sides can share a core.
        if do == "first_use" and not watch.has_seen_one:
            workers.stop_fork_server()
        if do == "first_use" and code.kind == "function":
            return {}
        return (
            own_files.with_phases(reply, phases) if bursts and do == "time" else reply
        ) | _renames()

    serve = partial(serve_case, channel, reply_to=reply_to)
    if bursts:
        serve(Case(bursts, "time_run", ()))
    elif code.kind == "function":
        serve(Case(function_tests.UnderTests(code), "time_call", ()))
    else:
        own_tests.run(code, serve)


def _renames() -> dict[str, Any]:
    return {"renames": renames.bridged}
