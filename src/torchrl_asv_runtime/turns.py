"""Takes samples of two sides in turns, so that the machine's speed cancels in their ratio."""

from collections.abc import Callable


def take_turns(
    first: Callable[[], float], second: Callable[[], float], is_enough: Callable[[int], bool]
) -> tuple[list[float], list[float]]:
    """Returns each side's samples, taken in the order A B B A until their number is enough."""
    samples: tuple[list[float], list[float]] = [], []
    order = [(first, samples[0]), (second, samples[1])]
    while not is_enough(len(samples[0])):
        for take, taken in order:
            taken.append(take())
        order.reverse()
    return samples
