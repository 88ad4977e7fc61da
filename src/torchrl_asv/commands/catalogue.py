"""`torchrl-asv catalogue`."""

from torchrl_asv.commands.common import configured_folder, list_suite
from torchrl_asv.report.catalogue import catalogue


def print_catalogue() -> None:
    """List the benchmarks as Markdown: what each measures, in what unit, and from which release."""
    _, folder = configured_folder("benchmark_dir")
    print(catalogue(list_suite(folder)), end="")
