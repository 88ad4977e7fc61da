"""The benchmarks of the suite, as the tooling sees them."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torchrl_asv.errors import UserError

# One case of each kind of env and collector.
ONE_OF_EACH_KIND = r"time_(rollout|collect)\(.CartPole-v1.(, 2)?(, .random.)?(, .cpu.)?\)"


@dataclass(frozen=True)
class Case:
    """One benchmark with one choice of parameters, which are Python literals as asv has them."""

    name: str
    params: tuple[str, ...]
    index: int
    in_process: bool = True

    @property
    def id(self) -> str:
        return f"{self.name}-{self.index}" if self.params else self.name

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.params)})" if self.params else self.name


def cases_of(benchmark: Mapping[str, Any]) -> list[Case]:
    """The cases of an entry in asv's benchmarks.json, in the order of its results."""
    return [
        Case(benchmark["name"], params, index, benchmark.get("in_process", True))
        for index, params in enumerate(itertools.product(*benchmark["params"]))
    ]


def check_patterns(patterns: Iterable[str]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise UserError(
                f"The benchmark pattern {pattern!r} is not a regular expression ({error}). "
                r"Write a literal bracket as \( or \)."
            ) from None


def select(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """The cases that any pattern matches, as in asv. With no pattern, all of them."""
    check_patterns(patterns)
    for pattern in patterns:
        if not any(re.search(pattern, str(case)) for case in cases):
            names = ", ".join(dict.fromkeys(case.name.rpartition(".")[0] for case in cases))
            raise UserError(
                f"No timed benchmark matches {pattern!r}. A pattern is searched for in names like "
                f"{cases[0]}. The classes are: {names}."
            )
    return [c for c in cases if not patterns or any(re.search(p, str(c)) for p in patterns)]
