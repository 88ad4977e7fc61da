"""The sentences that say which cases a diff led to, and what it left unmeasured. Plain text."""

from collections import Counter
from collections.abc import Iterable

from torchrl_asv.measure.review import ChangedCode, Choice, Code, Review
from torchrl_asv.report.wording import plural

UNREACHED = "Unreached. No case and no test runs this edited code, so its speed is not known"
UNTIMED = "Untimed. This edited code runs only in cases that were not timed"


def opening(head: str, base: str | None, kinds: Iterable[str]) -> str:
    subject = f"{head} against {base}" if base else f"tensordict under {head}"
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(kinds).items()))
    return f"Reviewing {subject}. " + (
        f"Pieces of code: {counts}." if counts else "No code differs."
    )


def unmeasured(review: Review) -> list[tuple[str, list[ChangedCode]]]:
    """Returns the lists of edited code that has no verdict, each with its title."""
    untimed = [c for c in review.unmeasured if Code(c.file, c.function) in review.untimed]
    lists = (UNREACHED, [c for c in review.unmeasured if c not in untimed]), (UNTIMED, untimed)
    return [(title, codes) for title, codes in lists if codes]


def without_a_base(review: Review) -> str | None:
    """Returns the one line about new and deleted code, and about that timed under tests."""
    new, deleted = (len(review.of_kind(kind)) for kind in ("new", "deleted"))
    tested = sum(code.measured_by == "test" for code in review.functions)
    sentences = (
        f"New, with no base to be slower than: {plural(new, 'piece')} of code." * bool(new),
        f"Deleted: {deleted}." * bool(deleted),
        f"Timed under the base's tests, on their tiny inputs: {plural(tested, 'function')}."
        * bool(tested),
    )
    return " ".join(filter(None, sentences)) or None


def place(code: Code) -> str:
    reason = code.reason if isinstance(code, ChangedCode) else None
    return f"{code.function} in {code.file}" + f" ({reason and reason[:160]})" * bool(reason)


def reason(choice: Choice) -> str:
    code = choice.code
    name = code and (place(code) if code.function.startswith("<") else code.function)
    return {
        "rate": f"It runs the code of {name} most often.",
        "workers": f"Its workers run the code of {name} most often.",
        "size": f"It runs {name} on the largest buffer.",
        "gpu": "It is a chosen case on the GPU.",
        "benchmark": "The change adds or edits this benchmark.",
        "share": f"It spends about {choice.weight:.0%} of its time under {name}.",
        "related": f"It times code that {name} may bear on.",
        "import": f"It times the import of {code and code.file}.",
        "calls": f"Its calls moved by {choice.weight:+.1%}, more than those of the other cases.",
        "absent": "It does not run on the head.",
    }[choice.reason]


def screening(review: Review) -> str | None:
    """Returns what became of the other cases that run the changed code."""
    moves = [entry.head / entry.base - 1 for entry in review.screened]
    moved = [move for move in moves if abs(move) > 1e-9]
    sentences = []
    if moves:
        largest = max(moved, key=abs, default=0)
        size = f"up to {largest:+.1%}" if abs(largest) >= 0.001 else "under 0.1%"
        found = f"Calls moved in {len(moved)}, by {size}." if moved else "No count moved."
        sentences.append(f"Counted and not timed: {plural(len(moves), 'more case')}. {found}")
    if review.left_out:
        sentences.append(
            f"Left out: {plural(review.left_out, 'more case')} that the change reaches, "
            "for want of time or of a base that runs it."
        )
    return " ".join(sentences) or None
