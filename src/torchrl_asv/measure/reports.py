"""What `compare` and `blame` return: their findings, and what they are findings of."""

from dataclasses import dataclass, field

from pydantic import BaseModel, computed_field

from torchrl_asv.measure.review import ChangedCode, Code, Review
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case

STILL_OPEN = 3


@dataclass(frozen=True)
class Version:
    label: str
    commit: str | None
    torchrl: str
    # None if it is inside torchrl, and empty if nothing had to be built.
    tensordict: str | None


@dataclass(frozen=True)
class Imports:
    """The seconds that a script would spend on importing, which its ratio leaves out."""

    torch: float
    torchrl: float


class Comparison(BaseModel):
    """Its fields are those of `compare --json`."""

    base: Version
    head: Version
    seconds: float = 0
    benchmarks: list[Finding] = []
    # None unless the cases were chosen from the diff.
    review: Review | None = None
    # For a script: the base's and the head's.
    imports: tuple[Imports, Imports] | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def regression(self) -> bool:
        return any(finding.regression for finding in self.benchmarks)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tensordict_differs(self) -> bool:
        return self.base.tensordict != self.head.tensordict

    @computed_field  # type: ignore[prop-decorator]
    @property
    def functions(self) -> tuple[ChangedCode, ...]:
        return self.review.functions if self.review else ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unreached(self) -> list[Code]:
        """The edited code that no verdict speaks for."""
        return [Code(c.file, c.function) for c in (self.review.unmeasured if self.review else ())]

    @property
    def is_open(self) -> bool:
        """Whether a slowdown beyond a threshold is still possible in a case that was chosen."""
        return any(finding.open_measures for finding in self.benchmarks)

    @property
    def exit_status(self) -> int:
        if self.regression:
            return 1
        if self.is_open:
            return STILL_OPEN
        has_answer = (f.ratio if f.timed else f.calls for f in self.benchmarks)
        return 0 if any(has_answer) or (self.review and not self.benchmarks) else 2


@dataclass
class CaseSearch:
    """All that blame has found for one case."""

    case: Case
    # For a further measure: the case whose pairs it is taken from.
    timing: Case | None = None
    # Between the ends of the range, or the nearest commits on which the case runs.
    overall: Finding | None = None
    # Why it gives no number on an end of the range.
    absence: str | None = None
    changes: list[Finding] = field(default_factory=list)
    unresolved: list[Finding] = field(default_factory=list)
    # Every paired run, whatever its verdict.
    checks: list[Finding] = field(default_factory=list)
    is_finished: bool = False
