"""Chooses the few cases in which edits weigh most."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from torchrl_asv.measure.review import Choice, Code, Reason
from torchrl_asv.review.diff import Edit, Files
from torchrl_asv.review.relatives import Relatives
from torchrl_asv.store.reach import Trace, Weight
from torchrl_asv.suite import Case
from torchrl_asv.versions.modules import MODULE

MOST_CHOSEN = 6
# A case stands for an edit if the edit would show in it at least this well, against the best.
GOOD_ENOUGH = 0.7
# A case whose trace took longer is chosen only where no other comes near it.
COSTLY_SECONDS, COSTLY_DISCOUNT = 8, 0.02
# Of each group of guesses for a function that the map lacks, and in all.
TRIES_A_GUESS, MOST_TRACES = 2, 24

_NO_WEIGHT = Weight(0, 0, 0)
# In the order of a Weight's fields.
_BY_WEIGHT: tuple[Reason, ...] = ("rate", "share", "workers")
Weights = dict[Case, Weight]


@dataclass(eq=False)
class _Reach:
    """The cases that run an edit. `related` ones time only code that it may bear on."""

    edit: Edit
    direct: Weights = field(default_factory=dict)
    related: Weights = field(default_factory=dict)

    @property
    def code(self) -> Code:
        return Code(self.edit.file, self.edit.function)

    @property
    def is_function(self) -> bool:
        return not self.edit.function.startswith("<")


class Chooser:
    """Weighs edits by the reach map, which may be of another version, and checks it on the head."""

    def __init__(self, edits: Sequence[Edit], head: Files, traces: Mapping[Case, Trace]) -> None:
        self._traces = traces
        self._by_function: dict[str, Weights] = defaultdict(dict)
        for case, trace in traces.items():
            for key, weight in trace.weights.items():
                self._by_function[key][case] = weight
        self._relatives = Relatives(head, set(self._by_function))
        self._reaches = [self._reach_of(edit) for edit in edits]
        self._checked: set[Case] = set()
        self._guesses = functools.cache(self._guess)

    def guessed(self) -> list[Case]:
        """Returns the cases to trace for the functions that no case is known to run."""
        unknown = (r for r in self._reaches if r.is_function and not r.direct)
        return [case for reach in unknown for case in self._guesses(reach)]

    def check(self, trace: Callable[[Case], Trace], also_chosen: bool = True) -> None:
        """Traces the head, until it has shown that the chosen cases run what they stand for."""
        while len(self._checked) < MOST_TRACES:
            chosen = (c for c in (self.chosen() if also_chosen else ()) if not self._is_costly(c))
            new = (c for c in (*chosen, *self.guessed()) if c not in self._checked)
            if (case := next(new, None)) is None:
                return
            self._checked.add(case)
            if not (found := trace(case)).absence:
                self._correct(case, found)

    def reached(self) -> set[Case]:
        """Returns the cases that an edit may bear on."""
        return {
            c for r in self._reaches for c in (*r.related, *(r.direct if r.is_function else ()))
        }

    def to_screen(self) -> list[Case]:
        """Returns those of them that can be counted quickly: first the heaviest of each method."""
        rates: dict[Case, float] = defaultdict(float)
        for reach in self._reaches:
            for case, weight in (reach.related | reach.direct).items():
                rates[case] += weight.rate
        cheap = (c for c in self._traces if c.in_process and not self._is_costly(c))
        reached, ranks = self.reached(), {}
        seen: dict[str, int] = defaultdict(int)
        for case in sorted(filter(reached.__contains__, cheap), key=lambda c: -rates[c]):
            ranks[case] = seen[case.name] = seen[case.name] + 1
        return sorted(ranks, key=ranks.__getitem__)

    def unreached(self) -> list[Code]:
        return [r.code for r in self._reaches if not (r.direct or r.related)]

    def untimed(self, timed: Iterable[Case]) -> list[Code]:
        """Returns the functions that some case runs, but none of these in its timed work."""
        cases = list(timed)
        return [
            reach.code
            for reach in self._reaches
            if reach.is_function and reach.direct
            if not any(any(reach.direct.get(case, _NO_WEIGHT)) for case in cases)
        ]

    def _reach_of(self, edit: Edit) -> _Reach:
        reach = _Reach(edit, self._weigh(self._relatives.same(edit.key)))
        if not reach.is_function:
            keys = self._relatives.affected_by(edit)
            reach.related = self._weigh(keys)
            # Only what times an import can see the code that runs then.
            loads = not all(map(self._relatives.is_imported, edit.modules))
            if edit.function == MODULE and not (edit.calls or loads):
                reach.direct = dict.fromkeys(reach.direct, _NO_WEIGHT)
            if keys and not self._has_cheap_timing(reach.related):
                siblings = {other for key in keys for other in self._relatives.siblings(key)}
                reach.related |= self._among(siblings, reach.related)
        else:
            self._relate(reach)
        return reach

    def _relate(self, reach: _Reach) -> None:
        """Lets a function that runs in set-up, such as a constructor, weigh as its class does."""
        if not self._has_cheap_timing(reach.direct):
            reach.related = self._among(self._relatives.siblings(reach.edit.key), reach.direct)

    def _among(self, keys: Set[str], cases: Weights) -> Weights:
        weights = self._weigh(keys)
        return {case: weights.get(case, _NO_WEIGHT) for case in cases}

    def _weigh(self, keys: Iterable[str]) -> Weights:
        weights: Weights = {}
        for key in keys:
            for case, weight in self._by_function[key].items():
                weights[case] = Weight(*map(max, weights.get(case, weight), weight))
        return {case: weights[case] for case in self._traces if case in weights}

    def _correct(self, case: Case, found: Trace) -> None:
        for reach in self._reaches:
            if not reach.is_function or reach.edit.is_removed:
                continue
            known, seen = reach.direct.get(case), found.weights.get(reach.edit.key)
            if seen is None:
                reach.direct.pop(case, None)
                reach.related.pop(case, None)
            elif known is None or any(known) != any(seen):
                # Otherwise the map's weight stays: this machine's would not compare with the rest.
                reach.direct[case] = seen
                self._relate(reach)

    def _guess(self, reach: _Reach) -> list[Case]:
        """Returns the cases to try for a function that the map lacks, or is wrong about."""
        if reach.edit.is_removed:
            return []
        cases: list[Case] = []
        for group in self._relatives.guesses(reach.edit):
            weights = {c: w for c, w in self._weigh(group).items() if not self._is_costly(c)}
            heaviest = sorted(weights, key=lambda case: -weights[case].rate)
            by_method = {case.name: case for case in reversed(heaviest)}
            cases += [case for case in heaviest if case in by_method.values()][:TRIES_A_GUESS]
        return cases

    def _has_cheap_timing(self, weights: Weights) -> bool:
        return any(any(weight) and not self._is_costly(case) for case, weight in weights.items())

    def _is_costly(self, case: Case) -> bool:
        return self._traces[case].compiles or self._traces[case].seconds > COSTLY_SECONDS

    def chosen(self) -> dict[Case, Choice]:
        """Takes, again and again, the case that serves the most of the aims that are still open."""
        aims = [aim for reach in self._reaches for aim in self._aims(reach)]
        picks: dict[Case, Choice] = {}
        while aims and len(picks) < MOST_CHOSEN:
            totals: dict[Case, float] = defaultdict(float)
            for aim in aims:
                for case, (merit, _) in aim.items():
                    totals[case] += merit
            best = max(totals, key=totals.__getitem__)
            served = [aim for aim in aims if best in aim]
            picks[best] = max(served, key=lambda aim: aim[best][0])[best][1]
            aims = [aim for aim in aims if best not in aim]
        return picks

    def _aims(self, reach: _Reach) -> Iterable[dict[Case, tuple[float, Choice]]]:
        """Yields, for each way in which an edit can cost time, the cases that show it well."""
        ways: list[tuple[Reason, dict[Case, float]]] = [
            ("related", {case: weight.rate or 1e-9 for case, weight in reach.related.items()})
        ]
        if reach.is_function:
            ways += [
                (reason, {case: weight[index] for case, weight in reach.direct.items()})
                for index, reason in enumerate(_BY_WEIGHT)
            ]
        else:
            # The cheapest of them, since each imports it once.
            timed = (case for case, weight in reach.direct.items() if any(weight))
            ways.append(("import", {case: 1 / self._traces[case].seconds for case in timed}))
        has_cheap = self._has_cheap_timing(reach.direct)
        for reason, weights in ways:
            merits = {
                case: weight / case.threshold * (COSTLY_DISCOUNT if self._is_costly(case) else 1)
                for case, weight in weights.items()
                if weight and not (has_cheap and reason != "rate" and self._is_costly(case))
            }
            if merits:
                best = max(merits.values())
                yield {
                    case: (merit / best, Choice(str(case), reason, reach.code, weights[case]))
                    for case, merit in merits.items()
                    if merit >= GOOD_ENOUGH * best
                }
