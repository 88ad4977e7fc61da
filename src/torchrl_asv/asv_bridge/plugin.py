"""The entry point that asv.conf.json names, and every patch of asv with its reason.

What asv has a place for needs none: the two environments and the repository are its subclasses,
and `asv publish` and `asv compare` run subclasses of its commands.
"""

from multiprocessing.pool import ThreadPool

from asv import runner, util
from asv.benchmarks import Benchmarks
from asv.commands import Command, find, publish, run
from asv.machine import Machine
from asv.plugins import github, regressions

from torchrl_asv.asv_bridge import commands, discovery, gh_pages, graphs, machine, results, spawner
from torchrl_asv.asv_bridge.find import HELD_LOG
from torchrl_asv.asv_bridge.result_lines import result_lines
from torchrl_asv.store.asv_files import write_json

PATCHES = (
    # Its writer is not atomic, and drops the fields that it doesn't know.
    (util, "write_json", write_json),
    # It asks questions on a new machine.
    (Machine, "load", staticmethod(machine.load_machine)),
    # It builds a commit only to list the suite, and knows no named selection.
    (Benchmarks, "discover", staticmethod(discovery.discover)),
    # Its two ways to launch a case are fixed, and neither lets two builds take turns.
    (runner, "get_spawner", spawner.get_spawner),
    # It tells a spawner one case at a time, which would leave all cores but one idle.
    (run, "run_benchmarks", spawner.run_benchmarks),
    (find, "run_benchmarks", spawner.run_benchmarks),
    # It prints the cases that were not selected, and no reason for a skip or a failure.
    (runner, "format_benchmark_result", result_lines),
    # These commands make their Results, which know no lock, no notes and no reference, by name.
    (run, "Results", results.RecordedResults),
    (find, "Results", results.SearchResults),
    # It names a commit whether or not anything changed there, and only in its log.
    (find, "log", HELD_LOG),
    # It makes its graphs by name, and would find changes in them by a rule of its own.
    (publish, "GraphSet", graphs.Graphs),
    (regressions, "detect_regressions", graphs.slowdowns),
    # The feed would read every result again, and miss the shipped ones.
    (regressions, "iter_results", graphs.Publish.iter_results),
    # Only that rule uses the pool, whose processes would each print a traceback on Ctrl-C.
    (util, "get_multiprocessing_pool", ThreadPool),
    # It would publish again, and without our pages.
    (github, "Publish", gh_pages.Published),
)


def setup() -> None:
    """Applies the patches, once. asv calls this before it runs a command."""
    if util.write_json is not write_json:
        # It has chosen the command before it loads a plugin, and has no hook around one.
        wrapped = {command: commands.wrap(command) for command in util.iter_subclasses(Command)}
        for command, wrapper in wrapped.items():
            command.run_from_conf_args = staticmethod(wrapper)
        for owner, name, replacement in PATCHES:
            setattr(owner, name, replacement)
