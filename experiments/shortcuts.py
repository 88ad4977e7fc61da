"""Whether the shortcuts change what is measured: one build, paired against itself without them.

.venv/bin/python -m experiments.shortcuts

The base starts a new interpreter for each case and spawns its workers. The head forks them all.
"""

from dataclasses import dataclass
from pathlib import Path

from experiments.planted import build, open_resolver, planted_history
from torchrl_asv import suite
from torchrl_asv.build.stack import Stack, discover
from torchrl_asv.commands.common import output
from torchrl_asv.measure.comparison import Settings, compare
from torchrl_asv.processes.host import Host
from torchrl_asv.report.terminal import print_comparison

CASES = r"(envs.Single|Parallel|MultiSync)." + suite.ONE_OF_EACH_KIND
SETTINGS = Settings(timeout=300, budget=240, threshold=0.1)


@dataclass(frozen=True)
class OneSideCold(Stack):
    cold: Path | None = None

    def host(self, build: Path | None = None, warm: bool = True, hash_seed: int = 0) -> Host:
        return super().host(build, build != self.cold, hash_seed)


def main() -> None:
    resolver = open_resolver(str(planted_history()))
    base, head = build(resolver, "base"), build(resolver, "identical")
    stack = OneSideCold(resolver.stack.prefix, resolver.stack.suite, cold=base.path)
    cases = suite.select(suite.comparable_cases(discover(stack)), [CASES])
    print_comparison(compare(stack, base, head, cases, SETTINGS), output())


if __name__ == "__main__":
    main()
