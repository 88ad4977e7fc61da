"""What the bridge and the suite assume of asv's internals. Run these first after moving its pin."""

import inspect
from argparse import ArgumentParser
from importlib.resources import files

import pytest
from asv import environment, results, runner, step_detect, util
from asv.benchmarks import Benchmarks
from asv.commands import Command, common_args, compare, find, run
from asv.plugins import github
from asv.plugins.git import Git
from asv.plugins.regressions import Regressions
from asv.plugins.virtualenv import Virtualenv
from asv_runner.benchmarks import benchmark_types
from asv_runner.benchmarks._base import _get_first_attr
from asv_runner.benchmarks.track import TrackBenchmark
from asv_runner.run import _run

from torchrl_asv.asv_bridge import commands, continuous, stock_pages
from torchrl_asv.asv_bridge import environment as our_environment
from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.asv_bridge.results import RecordedResults, SearchResults
from torchrl_asv.asv_bridge.spawner import HostSpawner


def parameters(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize(
    ("ours", "stock", "methods"),
    [
        (HostSpawner, runner.Spawner, "preimport run close"),
        (RecordedResults, results.Results, "load_data save"),
        (SearchResults, results.Results, "get_result_value"),
        (TorchRLRepo, Git, "get_hash_from_name get_hashes_from_range get_branch_commits get_tags"),
        (TorchRLRepo, Git, "get_revisions"),
        (
            our_environment.TorchRLEnvironment,
            Virtualenv,
            "__init__ create _setup checkout_project install_project run",
        ),
    ],
)
def test_overrides_have_the_parameters_of_what_they_override(ours, stock, methods):
    for name in methods.split():
        assert parameters(vars(ours)[name]) == parameters(getattr(stock, name)), name


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (util.write_json, "path data api_version compact"),
        (util.get_multiprocessing_pool, "parallel"),
        (Benchmarks.discover, "conf repo environments commit_hash regex check"),
        (runner.get_spawner, "env benchmark_dir launch_method"),
        (runner.log_benchmark_result, "results benchmark show_stderr"),
        (
            runner.run_benchmark,
            "benchmark spawner profile selected_idx extra_params cwd prev_result",
        ),
        (compare._is_result_better, "a b a_ss b_ss factor use_stats"),
        (step_detect.detect_regressions, "steps threshold min_size"),
        (step_detect.solve_potts_approx, "y w gamma min_size kw"),
        (_get_first_attr, "sources name default ignore_case"),
        (_run, "args"),
    ],
)
def test_functions_that_are_replaced_or_called(function, expected):
    assert parameters(function) == expected.split()


def test_names_that_are_patched_are_looked_up_where_they_are_patched():
    assert issubclass(run.Results, results.Results)
    assert issubclass(find.Results, results.Results)
    assert "_disc_benchmarks" in Benchmarks.discover.__code__.co_names
    assert "get_spawner" in runner.run_benchmarks.__code__.co_names
    assert "run_benchmark" in runner.run_benchmarks.__code__.co_names
    assert "detect_regressions" in Regressions._process_regression.__code__.co_names
    assert "discover" in run.Run.run.__code__.co_names
    assert "Publish" in github.GithubPages.run.__code__.co_names
    assert "Greatest " in find.Find.run.__code__.co_consts
    assert callable(environment.get_environments)
    assert any(issubclass(kind, TrackBenchmark) for kind in benchmark_types)


def test_every_wrapped_command_exists():
    assert set(commands._COMMANDS) <= {c.__name__ for c in util.iter_subclasses(Command)}


def test_every_library_that_the_page_loads_is_in_the_bundle():
    page = (files("asv") / "www/index.html").read_text()
    assert {name for _, name in stock_pages._CDN_LINK.findall(page)} == set(stock_pages._BUNDLED_AS)
    assert len(stock_pages._BODY.findall(page)) == 1


@pytest.mark.parametrize(("typed", "threshold"), [([], None), (["--factor=1.1"], 0.1)])
def test_a_factor_that_was_typed_is_told_from_the_default(typed, threshold):
    common_args.add_compare(parser := ArgumentParser())
    assert continuous._threshold(parser.parse_args(typed)) == pytest.approx(threshold)
