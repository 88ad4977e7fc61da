"""What stays alive as a case runs, in its workers too: references, and the bytes of tensors."""

import contextlib
import gc
import marshal
import sys
from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from types import ModuleType
from typing import Any

from . import remote
from .case import Case
from .skips import Skip

# Less growth than this between two marks is a process's own coming and going.
NOISE = {"references": 10, "bytes": 100_000}
_CONTAINERS = {list, dict, set, deque}
# What the build's import made. The collector no longer lists it once it is frozen.
imported: list[object] = []
# The last census, as bytes so that the next one does not count it.
_last = b""


def mark(case: Case) -> None:
    """Takes a census of all of a case's processes. Call at the start and the middle of its work."""
    with contextlib.suppress(Skip):
        found = [census(), *remote.in_workers(f"{__name__}:census")]
        case.marks += marshal.dumps((case.units, found)).hex() + " "


def references(case: Case) -> dict[str, Any]:
    return _growth(case, "references")


def tensor_bytes(case: Case) -> dict[str, Any]:
    return _growth(case, "bytes")


def _growth(case: Case, quantity: str) -> dict[str, Any]:
    """Returns the lesser growth of the two halves, per unit of work. A leak shows in both."""
    if len(case.marks.split()) == 2:
        mark(case)
    marks = [marshal.loads(bytes.fromhex(text)) for text in case.marks.split()]
    if len(marks) != 3:
        raise Skip("its processes could not be counted")
    rates = []
    for (start, _), (end, processes) in pairwise(marks):
        growth = sum(process[quantity] for process in processes)
        rates.append(growth / (end - start) if growth >= NOISE[quantity] else 0)
    cause = max(processes, key=lambda process: process[quantity])["cause"]
    return {"value": min(rates), "cause": cause if min(rates) else None}


def census() -> dict[str, Any]:
    """Returns how much this process has gained since its last census, and where that lies."""
    global _last
    gc.collect()
    if not _last:
        # This makes an object for each storage, which the next census would take for growth.
        _tensor_bytes(gc.get_objects() + imported)
    objects: list[Any] = gc.get_objects() + imported
    held = gc.get_referents(*objects)
    # The collector does not list a dict of plain values.
    plain = {id(o): o for o in held if type(o) is dict and not gc.is_tracked(o)}
    containers = plain | {id(o): o for o in objects if type(o) in _CONTAINERS}
    now: dict[str, Any] = {
        "references": len(held) + sum(map(len, plain.values())),
        "bytes": _tensor_bytes(objects),
        "sizes": {i: len(o) for i, o in containers.items() if o},
    }
    last, _last = marshal.loads(_last) if _last else now, marshal.dumps(now)
    gained = {quantity: now[quantity] - last[quantity] for quantity in NOISE}
    if all(gained[quantity] < least for quantity, least in NOISE.items()):
        return gained | {"cause": None}
    # Those that are new may be this census's own, or the items of the one that grew.
    grown = {i: now["sizes"][i] - size for i, size in last["sizes"].items() if i in now["sizes"]}
    most = max(grown, key=grown.__getitem__)
    return gained | {"cause": _describe(containers[most], objects) if grown[most] > 1 else None}


def in_cycles() -> str | None:
    """Says what now waits for the garbage collector, if that holds tensors."""
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.collect()
    gc.set_debug(0)
    garbage, gc.garbage[:] = gc.garbage[:], []
    own = [type(o).__qualname__ for o in garbage if type(o).__module__ != "builtins"]
    # Not Counter, whose first use fills a cache that the next census would count.
    names = ", ".join(sorted(set(own), key=own.count, reverse=True)[:3])
    return f"tensors that reference cycles keep alive ({names})" if _tensor_bytes(garbage) else None


def _tensor_bytes(objects: Iterable[Any]) -> int:
    sizes, tensor = {}, sys.modules["torch"].Tensor if "torch" in sys.modules else ()
    # Not isinstance, which a weak proxy passes on to an object that may be gone.
    for found in (o for o in objects if issubclass(type(o), tensor)):
        # Such as a sparse tensor, which has no one storage.
        with contextlib.suppress(RuntimeError, TypeError, ValueError):
            storage = found.untyped_storage()
            sizes[storage.data_ptr()] = storage.nbytes()
    return sum(sizes.values())


def _describe(container: Any, objects: list[Any]) -> str:
    """Returns the type of a container's newest item, and the attribute that holds the container."""
    items = container.values() if type(container) is dict else container
    what = f"{type(deque(items, 1)[0]).__qualname__} in a {type(container).__name__}"
    for owner in objects:
        with contextlib.suppress(AttributeError, TypeError):
            # Not `vars`, which some objects answer by importing or computing.
            for name, value in object.__getattribute__(owner, "__dict__").items():
                if value is container:
                    is_named = issubclass(type(owner), type | ModuleType)
                    return f"{what}, {(owner if is_named else type(owner)).__name__}.{name}"
    return what
