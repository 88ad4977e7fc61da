"""What differs between two versions of a package, function by function."""

import ast
import copy
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from torchrl_asv.build.wheels import Wheels
from torchrl_asv.versions.modules import MODULE, FunctionNode, Module
from torchrl_asv.versions.sources import Source

# In place of a function's name, for a file of the C++ extension or one of data.
NATIVE, DATA = "<extension>", "<data>"
_NEVER_RUN = re.compile(r".*\.(md|rst|pyi|typed|png|svg|gif)|.*/(README|LICENSE|\.git)[^/]*")
_NATIVE = re.compile(r".*/csrc/.*|.*\.so")

# By path, from the package's own name on.
Files = Mapping[str, bytes]


@dataclass(frozen=True, eq=False)
class Edit:
    """A function that was changed, added or removed, or a file's code outside its functions."""

    file: str
    function: str
    is_removed: bool = False
    # The rest is for code outside functions. The names that it assigns or imports:
    assigned: Set[str] = frozenset()
    imported: Set[str] = frozenset()
    # The classes whose bases, decorators or attributes it sets, and the modules that it loads.
    classes: Set[str] = frozenset()
    modules: Set[str] = frozenset()
    # Whether it calls anything, or may: a file that doesn't parse.
    calls: bool = False

    @property
    def key(self) -> str:
        return f"{self.file}:{self.function}"


@dataclass(frozen=True)
class Diff:
    edits: Sequence[Edit]
    # The head's, of both projects if both differ.
    files: Files


def diff_of(projects: Iterable[tuple[Source | None, Source | None]], wheels: Wheels) -> Diff:
    """Returns the edits from the base to the head of each project that has both."""
    edits: list[Edit] = []
    files: dict[str, bytes] = {}
    for base, head in projects:
        if base and head and base.content != head.content:
            own = read_files(head, wheels)
            edits += edits_between(read_files(base, wheels), own)
            files |= own
    return Diff(edits, files)


def read_files(source: Source, wheels: Wheels) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        wheels.export(source, root)
        paths = (path for path in (root / source.package).rglob("*") if path.is_file())
        return {str(path.relative_to(root)): path.read_bytes() for path in paths}


def edits_between(base: Files, head: Files) -> list[Edit]:
    """Returns the edits that could change what runs. Comments, docstrings and layout can't."""
    edits: list[Edit] = []
    for file in sorted(base.keys() | head.keys()):
        old, new = base.get(file), head.get(file)
        if old == new or _NEVER_RUN.fullmatch(file):
            continue
        if file.endswith(".py"):
            edits += _edits_in(file, Module(old or b""), Module(new or b""))
        else:
            edits.append(Edit(file, NATIVE if _NATIVE.fullmatch(file) else DATA, new is None))
    return edits


def _edits_in(file: str, old: Module, new: Module) -> Iterator[Edit]:
    if not new.is_valid:
        yield Edit(file, MODULE, calls=True)
        return
    before, after = _bodies(old), _bodies(new)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield Edit(file, name, is_removed=name not in after)
    was, now = (
        {(owner, ast.dump(node)): node for owner, node in _statements(module.tree.body, "")}
        for module in (old, new)
    )
    if changed := [(key[0], (was | now)[key]) for key in was.keys() ^ now.keys()]:
        yield _module_edit(file, changed)


def _bodies(module: Module) -> dict[str, list[str]]:
    bodies = defaultdict(list)
    for name, node in module.functions:
        bodies[name].append(ast.dump(_OwnCode().generic_visit(copy.deepcopy(node))))
    return bodies


class _OwnCode(ast.NodeTransformer):
    """Drops docstrings, and the functions within, which are compared by themselves."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_FunctionDef(self, node: FunctionNode) -> None:
        return None

    visit_AsyncFunctionDef = visit_FunctionDef


def _statements(body: Iterable[ast.stmt], owner: str) -> Iterator[tuple[str, ast.AST]]:
    """Yields what lies outside functions, one statement or import at a time, with its class."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            name = f"{owner}.{node.name}".lstrip(".")
            header = [*node.bases, *(k.value for k in node.keywords), *node.decorator_list]
            yield from [(name, ast.Tuple(header, ast.Load()))] if header else []
            yield from _statements(node.body, name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield owner, single
        elif not isinstance(node, FunctionNode) and (own := _OwnCode().visit(copy.deepcopy(node))):
            yield owner, own


def _module_edit(file: str, changed: list[tuple[str, ast.AST]]) -> Edit:
    assigned, imported, modules, calls = set(), set(), set(), False
    for node in (node for _, statement in changed for node in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.Attribute(_, name, ast.Store()):
                assigned.add(name)
            case ast.Subscript(ast.Name(name), _, ast.Store()):
                assigned.add(name)
            case ast.alias(name, other_name):
                imported.add(other_name or name.partition(".")[0])
            case ast.Import(aliases):
                modules |= {alias.name for alias in aliases}
            case ast.ImportFrom(module, _, level):
                package = file.split("/")[:-level] if level else []
                modules.add(".".join(filter(None, [*package, module])))
            case ast.Call() | ast.For() | ast.While() | ast.comprehension():
                calls = True
    own = {name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names}
    classes = {owner for owner, _ in changed if owner}
    return Edit(file, MODULE, False, assigned, imported, classes, own, calls)
