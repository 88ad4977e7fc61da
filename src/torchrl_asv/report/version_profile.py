"""One version's profile as lines of plain text, for the terminal and the page."""

from collections.abc import Iterator

from torchrl_asv.measure.one_version import CaseProfile, Part
from torchrl_asv.report.wording import amount, plural
from torchrl_asv_runtime.measures import MEASURES


def lines(profile: CaseProfile) -> Iterator[str]:
    if absence := profile.absence:
        yield f"{absence.kind.capitalize()}: {absence.reason}"
        yield from absence.traceback.splitlines()
    if profile.seconds is None:
        return

    def row(part: Part, text: str) -> str:
        share = part.seconds / (profile.seconds or 1)
        return f"{amount(float(f'{part.seconds:.2g}'), 'seconds'):>10} {share:4.0%}  {text}"

    yield f"Time: {amount(profile.seconds, 'seconds')} per {profile.per}"
    if profile.phases:
        yield "By phase:"
    for part in profile.phases:
        work = f", for {plural(round(part.work), part.per)}" if part.work else ""
        yield row(part, f"{part.name}{work}")
    yield (
        profile.not_profiled or "By function, each with the torch and the simulators that it calls:"
    )
    for part in profile.functions:
        place = f"{part.file}:{part.line}" * bool(part.file) + " in a worker" * (
            part.process != "main"
        )
        yield row(part, f"{part.name}  {place}".strip())
    for name, value in profile.measures.items():
        about, cause = MEASURES[name].about.format(per=profile.per), profile.causes.get(name)
        if value:
            size = amount(value, MEASURES[name].unit)
            yield f"{about[0].upper()}{about[1:]}: {size}" + f", from {cause}" * bool(cause)
    if profile.tensors:
        yield "The largest tensors that are alive at the end:"
    yield from (f"{amount(size, 'bytes'):>10}  {kind}" for kind, size in profile.tensors)
