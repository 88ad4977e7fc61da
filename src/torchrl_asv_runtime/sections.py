"""Lets a time or a count cover one named part of a burst."""

from collections.abc import Callable
from typing import Any, Protocol

# The part of a burst that lies in no other section.
REST = "rest"


class Meter(Protocol):
    def enable(self) -> None: ...

    def disable(self) -> None: ...


class Sections:
    def __init__(self) -> None:
        self._metered: str | None = None

    def measure(self, work: Callable[[], Any], section: str | None, meter: Meter) -> Any:
        """Do the work with the meter on in one section, or throughout if none is named."""
        self._metered, self._meter, self._was_entered = section, meter, False
        is_on_outside = section in (None, REST)
        try:
            if is_on_outside:
                meter.enable()
            output = work()
        finally:
            if is_on_outside:
                meter.disable()
            self._metered = None
        if not (is_on_outside or self._was_entered):
            raise LookupError(f"the burst never entered the section {section!r}")
        return output

    def wrap(self, section: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """Returns the function with its calls counted to a section. Sections must not nest."""

        def in_section(*args: Any, **kwargs: Any) -> Any:
            if self._metered not in (section, REST):
                return function(*args, **kwargs)
            self._was_entered = True
            switches = self._meter.enable, self._meter.disable
            enter, leave = switches if self._metered == section else reversed(switches)
            enter()
            try:
                return function(*args, **kwargs)
            finally:
                leave()

        return in_section
