"""What the bridge and the suite assume of asv's internals. Run these first after moving its pin."""

import importlib
import inspect
import pkgutil
from argparse import ArgumentParser
from importlib.resources import files

import pytest
from asv import environment, graph, results, runner, step_detect, util
from asv.benchmarks import Benchmarks
from asv.commands import Command, common_args, compare, find, publish, run
from asv.plugins import github
from asv.plugins.regressions import Regressions
from asv_runner.benchmarks import benchmark_types
from asv_runner.benchmarks._base import _get_first_attr
from asv_runner.benchmarks.track import TrackBenchmark
from asv_runner.run import _run

from torchrl_asv import asv_bridge
from torchrl_asv.asv_bridge import commands, continuous, plugin, stock_pages

# For each patch: the parameters of what it replaces, and a function of asv that looks it up.
RESULTS = "params requirements commit_hash date python env_name env_vars"
RUN_BENCHMARKS = (
    "benchmarks env results show_stderr quick profile extra_params record_samples append_samples "
    "run_rounds launch_method"
)
PATCHED = {
    "util.write_json": ("path data api_version compact", results.Results.save),
    "Machine.load": (
        "interactive force_interactive _path machine_name use_defaults kwargs",
        run.Run.run,
    ),
    "Benchmarks.discover": ("conf repo environments commit_hash regex check", run.Run.run),
    "runner.get_spawner": ("env benchmark_dir launch_method", runner.run_benchmarks),
    "runner.format_benchmark_result": ("results benchmark", runner.log_benchmark_result),
    "run.run_benchmarks": (RUN_BENCHMARKS, run.Run.run),
    "find.run_benchmarks": (RUN_BENCHMARKS, find.Find.run),
    "run.Results": (RESULTS, run.Run.run),
    "find.Results": (RESULTS, find.Find.run),
    "find.log": (None, find.Find.run),
    "publish.GraphSet": ("", publish.Publish.run),
    "regressions.detect_regressions": ("steps threshold min_size", Regressions._process_regression),
    "regressions.iter_results": ("results", Regressions._save_feed),
    "util.get_multiprocessing_pool": ("parallel", publish.Publish.run),
    "github.Publish": ("", github.GithubPages.run),
}
# Taken on import, before any test can have the plugin applied.
TARGETS = {
    f"{owner.__name__.rpartition('.')[2]}.{name}": (getattr(owner, name, None), replacement)
    for owner, name, replacement in plugin.PATCHES
}
# By subclass: the methods of asv that it overrides.
OVERRIDES = {
    "Compare": "print_table",
    "Graphs": "__init__ get_graph get_summary_graphs",
    "HostSpawner": "preimport run close",
    "InstalledEnvironment": "__init__ install_project run",
    "Publish": "iter_results",
    "RecordedResults": "__init__ load_data save add_result",
    "SearchResults": "get_result_value",
    "TorchRLEnvironment": "__init__ matches create _setup checkout_project install_project run",
    "TorchRLRepo": "__init__ get_hash_from_name get_hashes_from_range get_branch_commits get_tags "
    "get_revisions",
    "_Graph": "get_data detect_steps",
}
# asv's parameters, where an override gathers some of them in * or **.
GATHERED = {
    "Compare.print_table": "conf hash_1 hash_2 factor split resultset_1 resultset_2 machine "
    "only_changed sort use_stats env_names commit_names",
    "InstalledEnvironment.__init__": "self conf executable requirements tagged_env_vars",
    "Publish.iter_results": "conf repo range_spec",
    "RecordedResults.__init__": f"self {RESULTS}",
    "RecordedResults.add_result": "self benchmark result started_at duration record_samples "
    "append_samples selected_idx",
}


def parameters(function):
    return list(inspect.signature(function).parameters)


def names_in(code):
    inner = filter(inspect.iscode, code.co_consts)
    return {*code.co_names}.union(*map(names_in, inner))


def stock_of(ours):
    return next((base for base in ours.__mro__ if base.__module__.startswith("asv.")), None)


def subclasses():
    for found in pkgutil.iter_modules(asv_bridge.__path__, f"{asv_bridge.__name__}."):
        for _, own in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
            if own.__module__ == found.name and stock_of(own):
                yield own.__name__, own


SUBCLASSES = dict(subclasses())


def test_every_patch_and_every_subclass_is_listed_here():
    assert TARGETS.keys() == PATCHED.keys()
    assert SUBCLASSES.keys() == OVERRIDES.keys()


@pytest.mark.parametrize("target", PATCHED)
def test_a_patch_replaces_something_that_asv_looks_up_there(target):
    (stock, replacement), (expected, user) = TARGETS[target], PATCHED[target]
    assert stock is not None
    assert stock is not getattr(replacement, "__func__", replacement)
    assert target.partition(".")[2] in names_in(user.__code__)
    if expected is not None:
        assert parameters(stock) == expected.split()
        own = inspect.signature(stock).parameters.values()
        required = [p for p in own if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
        inspect.signature(replacement).bind_partial(*required)


@pytest.mark.parametrize("name", OVERRIDES)
def test_overrides_have_the_parameters_of_what_they_override(name):
    ours, stock = SUBCLASSES[name], stock_of(SUBCLASSES[name])
    overridden = {
        method for method in vars(ours) if inspect.isroutine(getattr(stock, method, None))
    }
    assert overridden == set(OVERRIDES[name].split())
    for method in overridden:
        own = parameters(getattr(ours, method))
        expected = GATHERED[key].split() if (key := f"{name}.{method}") in GATHERED else own
        assert parameters(getattr(stock, method)) == expected, method


@pytest.mark.parametrize("name", ["name", "installed_commit_hash"])
def test_properties_that_are_overridden(name):
    assert isinstance(getattr(stock_of(SUBCLASSES["TorchRLEnvironment"]), name), property)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (runner.log_benchmark_result, "results benchmark show_stderr"),
        (
            runner.run_benchmark,
            "benchmark spawner profile selected_idx extra_params cwd prev_result",
        ),
        (step_detect.solve_potts_approx, "y w gamma min_size kw"),
        (graph.make_summary_graph, "graphs"),
        (_get_first_attr, "sources name default ignore_case"),
        (_run, "args"),
    ],
)
def test_functions_that_are_called(function, expected):
    assert parameters(function) == expected.split()


def test_asv_reaches_our_code_by_these_names():
    discover, _ = TARGETS["Benchmarks.discover"]
    assert "_disc_benchmarks" in names_in(discover.__code__)
    assert hasattr(Benchmarks, "_disc_benchmarks")
    assert "run_benchmark" in names_in(runner.run_benchmarks.__code__)
    assert "print_table" in names_in(compare.Compare.run.__code__)
    assert "iter_results" in names_in(publish.Publish.run.__code__)
    assert "Greatest " in find.Find.run.__code__.co_consts
    assert callable(environment.get_environments)
    assert any(issubclass(kind, TrackBenchmark) for kind in benchmark_types)


def test_every_wrapped_command_exists():
    stock = {
        c.__name__: c for c in util.iter_subclasses(Command) if c.__module__.startswith("asv.")
    }
    for name in {*commands._PULLING, "Compare", "Setup"}:
        assert parameters(stock[name].run_from_conf_args)[:2] == ["conf", "args"]


def test_every_library_that_the_page_loads_is_in_the_bundle():
    page = (files("asv") / "www/index.html").read_text()
    assert {name for _, name in stock_pages._CDN_LINK.findall(page)} == set(stock_pages._BUNDLED_AS)
    assert len(stock_pages._BODY.findall(page)) == 1


@pytest.mark.parametrize(("typed", "threshold"), [([], None), (["--factor=1.1"], 0.1)])
def test_a_factor_that_was_typed_is_told_from_the_default(typed, threshold):
    common_args.add_compare(parser := ArgumentParser())
    assert continuous._threshold(parser.parse_args(typed)) == pytest.approx(threshold)
