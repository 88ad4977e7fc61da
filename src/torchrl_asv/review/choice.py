"""Chooses the few cases in which edits weigh most."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from torchrl_asv.build.wheels import Files
from torchrl_asv.measure.review import Choice, Code, Reason
from torchrl_asv.review.diff import Edit
from torchrl_asv.review.relatives import Relatives, parts_of
from torchrl_asv.store.reach import Trace, Weight
from torchrl_asv.suite import Case
from torchrl_asv.versions.modules import MODULE

MOST_CHOSEN = 6
# A case stands for an edit if the edit would show in it at least this well, against the best.
GOOD_ENOUGH = 0.7
# A case whose trace took longer is chosen only where no other comes near it.
COSTLY_SECONDS, COSTLY_DISCOUNT = 8, 0.02
# Of each group of guesses for a function that the map lacks, and in all.
TRIES_A_GUESS, MOST_TRACES = 2, 18
# Calls a second from which a function is timed in workers too, where it may act otherwise.
BUSY_RATE = 100
# The parameter by which work that grows with a buffer shows.
SIZE = "capacity"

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
        self.relatives = Relatives(head, set(self._by_function))
        self.edits = edits
        self._all = {edit: self._reach_of(edit) for edit in edits}
        # Other new code runs only under edited code, or has no base to be slower than.
        self._reaches = [
            reach
            for edit, reach in self._all.items()
            # Where a function has run, something else now does, if only under another name.
            if edit.affects_old_code or (edit.kind == "deleted" and reach.is_function)
        ]
        self._checked: set[Case] = set()
        self._guesses = functools.cache(self._guess)

    def guessed(self) -> list[Case]:
        """Returns the cases to trace for the functions that no case is known to run."""
        unknown = (r for r in self._reaches if r.is_function and not r.direct)
        # Each function's best guess comes before any second best.
        rounds = itertools.zip_longest(*map(self._guesses, unknown))
        return [case for cases in rounds for case in cases if case]

    def check(
        self, trace: Callable[[list[Case]], list[Trace]], given: Sequence[Case] | None = None
    ) -> None:
        """Traces the head, until it has shown that the chosen cases run what they stand for."""
        while room := MOST_TRACES - len(self._checked):
            chosen = (
                c for c in (self.chosen() if given is None else given) if not self._is_costly(c)
            )
            wanted = dict.fromkeys((*chosen, *self.guessed()))
            if not (new := [c for c in wanted if c not in self._checked][: min(room, MOST_CHOSEN)]):
                return
            self._checked.update(new)
            for case, found in zip(new, trace(new), strict=True):
                if not found.absence:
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

    def cases_of(self, edit: Edit) -> set[Case]:
        """Returns the cases whose verdict speaks for an edit, in their time or their first use."""
        reach = self._all[edit]
        timed = (case for case, weight in reach.direct.items() if reach.is_function or any(weight))
        return {*timed, *reach.related}

    def is_timed(self, edit: Edit, cases: Iterable[Case]) -> bool:
        """Says whether a function runs within the timed work of one of some cases."""
        return any(any(self._all[edit].direct.get(case, _NO_WEIGHT)) for case in cases)

    def _reach_of(self, edit: Edit) -> _Reach:
        # A decorator runs at the import, and the wrapper that it makes ever after.
        keys = self.relatives.same(edit.key) | self.relatives.within(edit.key)
        reach = _Reach(edit, self._weigh(keys))
        if reach.is_function:
            self._relate(reach)
        elif edit.kind == "edited":
            keys = self.relatives.affected_by(edit)
            reach.related = self._weigh(keys)
            if keys and not self._has_cheap_timing(reach.related):
                siblings = {other for key in keys for other in self.relatives.siblings(key)}
                reach.related |= self._among(siblings, reach.related)
        return reach

    def _relate(self, reach: _Reach) -> None:
        """Lets a function that runs in set-up, such as a constructor, weigh as its class does."""
        if not self._has_cheap_timing(reach.direct):
            reach.related = self._among(self.relatives.siblings(reach.edit.key), reach.direct)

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
        for edit, reach in self._all.items():
            if not reach.is_function or edit.kind == "deleted":
                continue
            own = (found.weights[key] for key in parts_of(edit.key, found.weights))
            known, seen = reach.direct.get(case), max(own, default=None)
            if seen is None:
                reach.direct.pop(case, None)
                reach.related.pop(case, None)
            elif known is None or any(known) != any(seen):
                # Otherwise the map's weight stays: this machine's would not compare with the rest.
                reach.direct[case] = seen
                self._relate(reach)

    def _guess(self, reach: _Reach) -> list[Case]:
        """Returns the cases to try for a function that the map lacks, or is wrong about."""
        if reach.edit.kind == "deleted":
            return []
        cases: list[Case] = []
        for group in self.relatives.guesses(reach.edit):
            weights = {c: w for c, w in self._weigh(group).items() if not self._is_costly(c)}
            heaviest = sorted(weights, key=lambda case: -weights[case].rate)
            by_method = {case.name: case for case in reversed(heaviest)}
            cases += [case for case in heaviest if case in by_method.values()][:TRIES_A_GUESS]
        return cases

    def _has_cheap_timing(self, weights: Weights) -> bool:
        return any(any(weight) and not self._is_costly(case) for case, weight in weights.items())

    def _cost(self, case: Case) -> float:
        return 1 / COSTLY_DISCOUNT if self._is_costly(case) else max(1, self._traces[case].seconds)

    def _is_costly(self, case: Case) -> bool:
        return self._traces[case].compiles or self._traces[case].seconds > COSTLY_SECONDS

    def chosen(self, is_import_slower: bool = False) -> dict[Case, Choice]:
        """Takes, again and again, the case that serves the most of the aims that are still open."""
        aims = [aim for reach in self._reaches for aim in self._aims(reach)]
        importing = (r for r in self._all.values() if r.edit.function == MODULE)
        aims += [aim for reach in importing if is_import_slower for aim in self._import(reach)]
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
        return picks | self._largest(picks)

    def _largest(self, picks: Mapping[Case, Choice]) -> dict[Case, Choice]:
        """Returns the cases with the largest buffer for the functions that no pick times in one."""
        found: dict[Case, Choice] = {}
        for reach in (reach for reach in self._reaches if reach.is_function):
            sized = {c: w for c, w in reach.direct.items() if SIZE in c.arguments and any(w)}
            size = {case: int(case.arguments[SIZE]) for case in sized if not self._is_costly(case)}
            ends = [c for c in size if size[c] == max(size.values())]
            if ends and not any(case in picks or case in found for case in ends):
                case = max(ends, key=lambda case: sized[case].rate)
                found[case] = Choice(str(case), "size", reach.code, size[case])
        return dict(itertools.islice(found.items(), MOST_CHOSEN // 2))

    def _import(self, reach: _Reach) -> list[dict[Case, tuple[float, Choice]]]:
        """Returns the aim of timing a file's import, in the cheapest case that does."""
        timed = [case for case, weight in reach.direct.items() if any(weight)]
        cheapest = sorted(timed, key=lambda case: self._traces[case].seconds)[:1]
        return [{case: (1, Choice(str(case), "import", reach.code))} for case in cheapest]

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
        has_cheap = self._has_cheap_timing(reach.direct)
        for reason, weights in ways:
            usable = {
                case: weight
                for case, weight in weights.items()
                if weight > (BUSY_RATE if reason == "workers" else 0)
                if not (self._is_costly(case) and (has_cheap or reason == "related"))
            }
            # A case in one process settles in seconds, and one with workers in a minute.
            quick = {c: w for c, w in usable.items() if c.in_process and not self._is_costly(c)}
            merits = {c: w / c.threshold / self._cost(c) for c, w in (quick or usable).items()}
            if merits:
                best = max(merits.values())
                yield {
                    case: (merit / best, Choice(str(case), reason, reach.code, weights[case]))
                    for case, merit in merits.items()
                    if merit >= GOOD_ENOUGH * best
                }
