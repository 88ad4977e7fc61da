"""Finds the functions of the reach map through which an edit is likely to show."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Set

from torchrl_asv.build.wheels import Files
from torchrl_asv.review.diff import DATA, NATIVE, Edit
from torchrl_asv.versions.modules import MODULE, Module
from torchrl_asv_runtime import accessors

_FROM_THE_EXTENSION = re.compile(rb"from \w+\._(?:torchrl|tensordict|C) import (\([^)]*\)|.*)")
# How many functions that the map lacks may lie between a new function and a known caller.
CALLERS_DEEP = 3
# How many known methods share a name that says nothing of who calls one of them.
COMMON_NAME = 5


def _parts(key: str) -> tuple[str, str, str]:
    """Splits FILE:FUNCTION into the file, what holds the function, and its own name."""
    file, _, function = key.rpartition(":")
    owner, _, name = accessors.qualified(function).rpartition(".")
    return file, owner, name


def parts_of(function: str, keys: Iterable[str]) -> set[str]:
    """Returns a function and those that it defines, such as a decorator's wrapper."""
    inner = f"{accessors.qualified(function)}.<locals>."
    return {key for key in keys if key == function or key.startswith(inner)}


class Relatives:
    """Relates the head's code to the functions that a map knows, which are keys FILE:FUNCTION."""

    def __init__(self, files: Files, known: Set[str]) -> None:
        self._files, self._known = files, known
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for key in known:
            self._by_name[_parts(key)[2]].add(key)
        self._module = functools.cache(lambda file: Module(files.get(file, b"")))
        self._importers = functools.cache(self._find_importers)

    def same(self, key: str) -> set[str]:
        """Returns the function itself, also if it has moved from another file of its package."""
        if key in self._known:
            return {key}
        file, _, function = key.rpartition(":")
        return {
            other
            for other in self._namesakes(_parts(key)[2], file)
            if function != MODULE
            if other.endswith(f":{function}") and not self._is_still_there(other)
        }

    def siblings(self, key: str) -> set[str]:
        """Returns the other methods of a method's class, and for a function those of its file."""
        file, owner, _ = _parts(key)
        if ".<locals>" in owner:
            return self.same(f"{file}:{owner.rpartition('.<locals>')[0]}")
        if owner:
            return self._methods(owner, file)
        return {other for other in self._known if other.startswith(f"{file}:")} - {
            f"{file}:{MODULE}"
        }

    def guesses(self, edit: Edit) -> list[set[str]]:
        """Returns, for a function that the map lacks, groups of functions that it may run with."""
        file, owner, name = _parts(edit.key)
        is_special = name.startswith("__") and owner
        called_as = owner.rpartition(".")[2] if is_special else name
        # A namesake is the method that it overrides, or itself before its class was renamed.
        namesakes = self._namesakes(name, file) if owner and not is_special else set()
        # A name such as `forward` would lead everywhere.
        users = self._known_users({called_as}) if len(namesakes) < COMMON_NAME else set()
        return [users, self.siblings(edit.key), namesakes]

    def affected_by(self, edit: Edit) -> set[str]:
        """Returns the functions whose work an edit outside any function may change."""
        if edit.function == DATA:
            return self._known_users({edit.file.rpartition("/")[2]})
        if edit.function == NATIVE:
            package = edit.file.partition("/")[0] + "/"
            own = (text for file, text in self._files.items() if file.startswith(package))
            imports = b" ".join(
                found for text in own for found in _FROM_THE_EXTENSION.findall(text)
            )
            names = re.findall(r"\w+", re.sub(r"#.*", "", imports.decode(errors="replace")))
            return self._known_users(set(names) - {"as"})
        assigned, mutated = (
            {name for name in names if not name.startswith("__")}
            for names in (edit.assigned, edit.mutated)
        )
        found = self._known_users(edit.imported | assigned, edit.file)
        if edit.classes:
            # An attribute's name, such as in_keys, says little outside its class.
            found |= {key for name in edit.classes for key in self._methods(name, edit.file)}
        else:
            for name in assigned:
                found |= self.same(f"{edit.file}:{name}")
                for file in self._importers(name, edit.file):
                    found |= self._known_users({name}, file)
            # As in `Env.step = faster_step`.
            found |= {key for name in mutated for key in self._namesakes(name, edit.file)}
            found |= self._known_users(mutated)
        return found or (self.siblings(edit.key) if edit.acts else set())

    def within(self, key: str) -> set[str]:
        return parts_of(key, self._known)

    def callers(self, edit: Edit) -> list[str]:
        """Returns the functions that mention a private one, and those that mention these."""
        found, names = list[str](), {_parts(edit.key)[2]}
        for _ in range(CALLERS_DEEP):
            private = {name for name in names if re.match("_[^_]", name)}
            # Few functions of other files mean this one, but one that none here uses is theirs.
            users = sorted(self._users(private, edit.file)) or sorted(self._users(private, None))
            found += users
            names = {_parts(key)[2] for key in users} - names
        return [key.rpartition(":")[2] for key in found]

    def _find_importers(self, name: str, file: str) -> list[str]:
        """Returns the files that may take a name from one. In others it means something else."""
        module = file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        ours = r"from (torchrl|tensordict|\.)\S* import (\([^)]*|.*)"
        use = re.compile(rf"({ours}|\b{re.escape(module)}\.)\b{name}\b".encode())
        return [f for f, text in self._files.items() if name.encode() in text and use.search(text)]

    def _namesakes(self, name: str, file: str) -> set[str]:
        return {key for key in self._by_name[name] if key.startswith(file.partition("/")[0] + "/")}

    def _methods(self, owner: str, file: str) -> set[str]:
        package = file.partition("/")[0] + "/"
        return {key for key in self._known if key.startswith(package) and f":{owner}." in key}

    def _is_still_there(self, key: str) -> bool:
        file, _, function = key.rpartition(":")
        return any(name == function for name, _ in self._module(file).functions)

    def _known_users(self, names: Set[str], only_in: str | None = None) -> set[str]:
        """Returns the known functions that mention a name, or else those that mention those."""
        for _ in range(CALLERS_DEEP):
            users = set(self._users(names, only_in))
            if found := {same for key in users for same in self.same(key)}:
                return found
            # Further off, a public name such as `forward` would lead everywhere.
            names = {name for key in users if re.match("_[^_]", name := _parts(key)[2])} - names
        return set()

    def _users(self, names: Set[str], only_in: str | None) -> Iterable[str]:
        if not names:
            return
        words = b"|".join(re.escape(name.encode(errors="replace")) for name in sorted(names))
        mention = re.compile(rb"(?<!def )\b(?:%s)\b" % words)
        for file in [only_in] if only_in else self._files:
            text = self._files.get(file, b"")
            if file.endswith(".py") and re.search(words, text):
                module = self._module(file)
                lines = (n for n, line in enumerate(module.lines, 1) if mention.search(line))
                functions = {module.function_at(line)[0] for line in lines} - {MODULE}
                yield from (f"{file}:{function}" for function in functions)
