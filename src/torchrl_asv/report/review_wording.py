"""The sentences that say which cases a diff led to, and what it left unmeasured. Plain text."""

from torchrl_asv.measure.review import Choice, Code, Review
from torchrl_asv.report.wording import plural

UNREACHED = "Unreached. No case runs this changed code, so its speed is not known"
UNTIMED = "Untimed. This changed code runs only in set-up, or in cases that were not timed"


def opening(head: str, base: str | None, edits: int) -> str:
    subject = f"{head} against {base}" if base else f"tensordict under {head}"
    return f"Reviewing {subject}: {plural(edits, 'piece')} of code changed."


def unmeasured(review: Review) -> list[tuple[str, tuple[Code, ...]]]:
    """Returns the lists of changed code that has no verdict, each with its title."""
    lists = (UNREACHED, review.unreached), (UNTIMED, review.untimed)
    return [(title, codes) for title, codes in lists if codes]


def place(code: Code) -> str:
    return f"{code.function} in {code.file}"


def reason(choice: Choice) -> str:
    code = choice.code
    name = code and (place(code) if code.function.startswith("<") else code.function)
    rate = f"about {float(f'{choice.weight:.2g}'):,.10g} times a second"
    return {
        "rate": f"It runs {name} {rate}.",
        "workers": f"Its workers run {name} {rate}.",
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
        found = (
            f"Calls moved in {len(moved)}, by up to {max(moved, key=abs):+.1%}."
            if moved
            else "No count moved."
        )
        sentences.append(f"Counted and not timed: {plural(len(moves), 'more case')}. {found}")
    if review.left_out:
        sentences.append(
            f"Left out: {plural(review.left_out, 'more case')} that the change reaches, "
            "with workers or too slow to count. -b times any of them."
        )
    return " ".join(sentences) or None
