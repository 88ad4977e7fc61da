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
# Less garbage than this explains no peak.
LARGE_BYTES = 4e6
_CONTAINERS = {list, dict, set, deque}
# What the build's import made. The collector no longer lists it once it is frozen.
imported: list[object] = []
# Those of them that may gain a reference. Most are functions and tuples, which can't.
_mutable: list[object] = []
_FIXED = {"function", "tuple", "cell", "property", "ReferenceType", "builtin_function_or_method"}
# The last census, as bytes so that the next one does not count it.
_last = b""


def freeze() -> None:
    """Lets collections in forked jobs leave what there is now, and its pages, alone."""
    made = gc.get_objects()
    gc.freeze()
    imported.extend(made)
    _mutable.extend(found for found in made if type(found).__name__ not in _FIXED)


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
        _tensor_bytes(gc.get_objects() + _mutable)
    objects: list[Any] = gc.get_objects() + _mutable
    held = gc.get_referents(*objects)
    # The collector does not list a dict of plain values.
    plain = {id(o): o for o in held if type(o) is dict and not gc.is_tracked(o)}
    containers = plain | {id(o): o for o in objects if type(o) in _CONTAINERS}
    now: dict[str, Any] = {
        "references": len(held) + sum(map(len, plain.values())),
        "bytes": _tensor_bytes(objects),
        "sizes": {i: len(o) for i, o in containers.items() if o},
    }
    last: dict[str, Any] = marshal.loads(_last) if _last else now | {"grown": None}
    # Those that are new may be this census's own, or the items of the one that grew.
    sizes = ((i, now["sizes"].get(i, 0) - size) for i, size in last["sizes"].items())
    grown = {i: growth for i, growth in sizes if growth > 1}
    _last = marshal.dumps(now | {"grown": list(grown) if _last else None})
    gained = {quantity: now[quantity] - last[quantity] for quantity in NOISE}
    # What piles up has done so before.
    steady = grown.keys() & (last["grown"] or ())
    if not steady or all(gained[quantity] < least for quantity, least in NOISE.items()):
        return gained | {"cause": None}
    return gained | {"cause": _describe(containers[max(steady, key=grown.__getitem__)], objects)}


def in_cycles() -> str | None:
    """Says what now waits for the garbage collector, if that holds tensors."""
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.collect()
    gc.set_debug(0)
    garbage, gc.garbage[:] = gc.garbage[:], []
    own = [type(o).__qualname__ for o in garbage if type(o).__module__ != "builtins"]
    # Not Counter, whose first use fills a cache that the next census would count.
    names = ", ".join(sorted(set(own), key=own.count, reverse=True)[:3])
    is_large = _tensor_bytes(garbage) >= LARGE_BYTES
    return f"tensors that reference cycles keep alive ({names})" if is_large else None


def largest_tensors() -> list[tuple[str, int]]:
    """Returns the shapes that hold the most memory in this process, each with its bytes."""
    sizes: dict[str, list[int]] = {}
    for tensor, size in _storages(gc.get_objects()):
        sizes.setdefault(f"{list(tensor.shape)} {tensor.dtype}", []).append(size)
    totals = ((f"{len(own)} of {kind}", sum(own)) for kind, own in sizes.items())
    return sorted((t for t in totals if t[1] >= NOISE["bytes"]), key=lambda t: -t[1])[:5]


def _tensor_bytes(objects: Iterable[Any]) -> int:
    return sum(size for _, size in _storages(objects))


def _storages(objects: Iterable[Any]) -> list[tuple[Any, int]]:
    """Returns one tensor of each storage, with the storage's bytes."""
    sizes: dict[int, tuple[Any, int]] = {}
    tensor = sys.modules["torch"].Tensor if "torch" in sys.modules else ()
    # Not isinstance, which a weak proxy passes on to an object that may be gone.
    for found in (o for o in objects if issubclass(type(o), tensor)):
        # Such as a sparse tensor, which has no one storage.
        with contextlib.suppress(RuntimeError, TypeError, ValueError):
            storage = found.untyped_storage()
            sizes.setdefault(storage.data_ptr(), (found, storage.nbytes()))
    return list(sizes.values())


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
