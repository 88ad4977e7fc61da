"""What differs between two versions of a package, function by function."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache

from torchrl_asv.build.wheels import Files, Wheels
from torchrl_asv.measure.review import Kind
from torchrl_asv.versions.modules import MODULE, FunctionNode, Module, own_code
from torchrl_asv.versions.sources import Source

# In place of a function's name, for a file of the C++ extension or one of data.
NATIVE, DATA = "<extension>", "<data>"
# Every wheel has a version file of its own, and TorchRL's library is compiled anew for the stack.
_NEVER_RUN = re.compile(
    r".*\.(md|rst|pyi|typed|png|svg|gif)|.*/(README|LICENSE|\.git)[^/]*"
    r"|\w+/_?version\.py|torchrl/[^/]*\.so"
)
_NATIVE = re.compile(r".*/csrc/.*|.*\.so")
_DEFINITION = re.compile(rb"def (\w+)\(")
# Both sides of one project.
Project = tuple[Source, Source]
Statements = dict[tuple[str, str], ast.AST]


@dataclass(frozen=True, eq=False)
class Edit:
    """A function that was changed, added or removed, or a part of a file's other code."""

    file: str
    function: str
    kind: Kind = "edited"
    # Whether code that was there before may now run differently. A new method may override one.
    affects_old_code: bool = True
    # Whether its decorators differ, whose work lies outside it.
    is_wrapped_anew: bool = False
    # For a function that has moved.
    base_file: str | None = None
    # The rest is for code outside functions. The names that it assigns or imports:
    assigned: Set[str] = frozenset()
    imported: Set[str] = frozenset()
    # The attributes that it sets, and the names whose items it sets. They may be any file's.
    mutated: Set[str] = frozenset()
    # The classes whose bases, decorators or attributes it sets.
    classes: Set[str] = frozenset()
    # Whether it has a loop, or a call that is made for its effect.
    acts: bool = False
    # Why the head's file doesn't parse.
    error: str | None = None

    @property
    def key(self) -> str:
        return f"{self.file}:{self.function}"

    @property
    def overrides(self) -> bool:
        """Whether it is a new or deleted function that may take another's place, or give it up."""
        return self.kind != "edited" and self.affects_old_code and self.function[0] != "<"

    @property
    def names(self) -> list[str]:
        """What an edit outside functions sets."""
        return sorted(self.classes or {*self.assigned, *self.imported, *self.mutated})


@dataclass(frozen=True)
class Diff:
    edits: Sequence[Edit]
    # The head's, of both projects if both differ.
    files: Files
    projects: Sequence[Project] = ()


def diff_of(projects: Iterable[tuple[Source | None, Source | None]], wheels: Wheels) -> Diff:
    """Returns the edits from the base to the head of each project that has both."""
    edits: list[Edit] = []
    files: dict[str, bytes] = {}
    both = [(base, head) for base, head in projects if base and head and base != head]
    for base, head in both:
        if base.content != head.content:
            own = wheels.read(head, head.package)
            edits += edits_between(wheels.read(base, base.package), own)
            files |= own
    return Diff(edits, files, both)


def edits_between(base: Files, head: Files) -> list[Edit]:
    """Returns the edits that could change what runs. Comments, docstrings and layout can't."""
    changed = [f for f in sorted(base.keys() | head.keys()) if base.get(f) != head.get(f)]
    changed = [file for file in changed if not _NEVER_RUN.fullmatch(file)]
    has_sources = any(file.endswith(".cpp") for file in head)
    sides = _Sides(base, head, [file for file in changed if file.endswith(".py")])
    others = (
        Edit(file, NATIVE if _NATIVE.fullmatch(file) else DATA, _kind(file in base, file in head))
        for file in changed
        if not (file.endswith(".py") or (file.endswith(".so") and has_sources))
    )
    return sorted([*sides.edits(), *others], key=lambda edit: edit.file)


def _kind(is_on_base: bool, is_on_head: bool) -> Kind:
    return "new" if not is_on_base else "edited" if is_on_head else "deleted"


class _Sides:
    """The Python files that differ, as they are on the base and on the head."""

    def __init__(self, base: Files, head: Files, files: list[str]) -> None:
        self._old = {file: Module(base.get(file, b"")) for file in files}
        self._new = {file: Module(head.get(file, b"")) for file in files}
        self._statements = cache(_statements)
        # Of the side that lacks a new or a deleted function.
        self._definitions = cache(
            lambda kind: {
                *_DEFINITION.findall(b"".join((base if kind == "new" else head).values()))
            }
        )

    def edits(self) -> Iterator[Edit]:
        valid = [file for file, module in self._new.items() if not module.error]
        functions = [edit for file in valid for edit in self._functions(file)]
        gone = {e.function: e for e in functions if e.kind == "deleted"}
        moves = {e: gone[e.function] for e in functions if e.kind == "new" and e.function in gone}
        for edit in functions:
            if origin := moves.get(edit):
                if self._old[origin.file].differs(self._new[edit.file], edit.function):
                    yield Edit(edit.file, edit.function, base_file=origin.file)
            elif edit not in moves.values():
                yield edit
        for file, module in self._new.items():
            origins = {file, *(old.file for new, old in moves.items() if new.file == file)}
            if not module.error:
                yield from self._outside_functions(file, [self._old[f] for f in origins])
            elif not self._old[file].error:
                yield Edit(file, MODULE, error=module.error)

    def _functions(self, file: str) -> Iterator[Edit]:
        old, new = self._old[file], self._new[file]
        for name in old.by_name | new.by_name:
            if old.differs(new, name):
                edit = Edit(file, name, _kind(name in old.by_name, name in new.by_name))
                if edit.kind == "edited":
                    yield replace(
                        edit, is_wrapped_anew=old.decorators(name) != new.decorators(name)
                    )
                else:
                    yield replace(edit, affects_old_code=self._replaces(edit))

    def _replaces(self, edit: Edit) -> bool:
        """Says whether a function takes the place of an inherited or imported one, or gives it."""
        other = (self._old if edit.kind == "new" else self._new)[edit.file]
        owner, _, name = edit.function.rpartition(".")
        if not owner:
            return any(name in _bound(node) for node in self._statements(other).values())
        has_namesake = name.encode() in self._definitions(edit.kind)
        return owner in other.classes and (has_namesake or name.startswith("__"))

    def _outside_functions(self, file: str, origins: list[Module]) -> Iterator[Edit]:
        """Yields the edit of a file's other code. `origins` are where its functions came from."""
        new = self._new[file]
        now, own = self._statements(new), self._statements(self._old[file])
        was = {key: node for module in origins for key, node in self._statements(module).items()}
        added = {key: node for key, node in now.items() if key not in was}
        removed = {key: node for key, node in own.items() if key not in now}
        classes = new.classes & {name for module in origins for name in module.classes}
        old_names, new_names = _names(origins, was), _names([new], now)

        def matters(owner: str, node: ast.AST, is_added: bool) -> bool:
            if owner:
                return owner in classes
            # A name that is bound anew, or no longer twice, or a condition on old definitions.
            is_choice = not is_added and isinstance(node, ast.If | ast.Try) and not _bound(node)
            rebinds = _bound(node) & (old_names if is_added else new_names)
            return bool(_acts(node) or _mutates(node) or rebinds or is_choice)

        both = (added | removed).items()
        edited = {key: node for key, node in both if matters(key[0], node, key in added)}
        # A file that is new has no old code, unless some has moved into it.
        if edited and new.lines and any(module.lines for module in origins):
            # One for each name, so that a case which uses one constant speaks for no other.
            parts: dict[object, Statements] = defaultdict(dict)
            for key, node in edited.items():
                parts[key[0] or frozenset(_bound(node) | _mutates(node))][key] = node
            yield from (_module_edit(file, part) for part in parts.values())
        elif both:
            kind = _kind(not added, bool(added))
            yield replace(_module_edit(file, edited), kind=kind, affects_old_code=bool(edited))


def _statements(module: Module) -> Statements:
    """Returns what lies outside functions, by its class and its text."""
    return {(owner, ast.dump(node)): node for owner, node in _walk(module.tree.body, "")}


def _names(modules: list[Module], statements: Statements) -> set[str]:
    """Returns what some modules, which have these statements, bind at their top level."""
    bound = {name for (owner, _), node in statements.items() if not owner for name in _bound(node)}
    return bound.union(*(module.by_name for module in modules))


def _walk(body: Iterable[ast.stmt], owner: str) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            name = f"{owner}.{node.name}".lstrip(".")
            header = [*node.bases, *(k.value for k in node.keywords), *node.decorator_list]
            yield from [(name, ast.Tuple(header, ast.Load()))] if header else []
            yield from _walk(node.body, name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield owner, single
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            yield from _walk(node.orelse, owner)
        elif not isinstance(node, FunctionNode) and (own := own_code(node)):
            yield from [(owner, own)] if _bound(own) != {"__all__"} else []


def _bound(statement: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                names.add(name)
            case ast.alias(name, other_name):
                names.add(other_name or name.partition(".")[0])
    return names


def _mutates(statement: ast.AST) -> set[str]:
    """Returns the attributes that a statement sets, and the names whose items it sets."""
    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(_, name, ast.Store()) | ast.Subscript(
                ast.Name(name), _, ast.Store()
            ):
                names.add(name)
    return names


def _acts(statement: ast.AST) -> bool:
    return any(isinstance(node, ast.Expr | ast.For | ast.While) for node in ast.walk(statement))


def _module_edit(file: str, changed: Mapping[tuple[str, str], ast.AST]) -> Edit:
    imports = [n for n in changed.values() if isinstance(n, ast.Import | ast.ImportFrom)]
    others = [node for node in changed.values() if node not in imports]
    return Edit(
        file,
        MODULE,
        assigned={name for node in others for name in _bound(node)},
        mutated={name for node in others for name in _mutates(node)},
        imported={name for node in imports for name in _bound(node)},
        classes={owner for owner, _ in changed if owner},
        acts=any(map(_acts, others)),
    )
