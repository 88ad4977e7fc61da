"""Reads a user's files, to refuse what can't work before anything is built."""

import ast
import itertools
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.store.limits import NOTEBOOK, OWN_FILE
from torchrl_asv.versions.modules import Module
from torchrl_asv_runtime import notebooks
from torchrl_asv_runtime.own_code import Kind, OwnCode

_PROJECTS = ("torchrl", "tensordict")
# None of these imports TorchRL.
_KNOWN = {*sys.stdlib_module_names, "torch", "numpy", "gymnasium", "gym", "tqdm", "matplotlib"}
# A run gets these from us.
_GIVEN = {*_PROJECTS, *sys.stdlib_module_names, "torchrl_asv_runtime", "benchmarks", "pytest", ""}


@dataclass
class Program:
    """A file with those beside it that it imports, and what they import from elsewhere."""

    trees: dict[Path, ast.Module] = field(default_factory=dict)
    # A relative import of the first file is the empty name.
    imports: set[str] = field(default_factory=set)
    # The packages without which it can't even start.
    required: set[str] = field(default_factory=set)

    @property
    def packages(self) -> set[str]:
        return {name.partition(".")[0] for name in self.imports}

    @property
    def third_party(self) -> set[str]:
        return self.packages - _GIVEN


def read_script(
    path: Path, arguments: Sequence[str], has_newer_python: bool
) -> tuple[OwnCode, Program]:
    """Returns how to run a file. `has_newer_python`: ours can't judge its syntax."""
    if not (path := path.expanduser().resolve()).is_file():
        raise UserError(f"There is no file {path}. Give --script a Python file or a notebook.")
    try:
        tree = _parse(path)
    except UserError:
        if has_newer_python and path.suffix != ".ipynb":
            return OwnCode("script", str(path), str(path.parent), arguments, _PROJECTS), Program()
        raise
    program = follow_imports(path, tree)
    kind = _kind(path, tree, program.packages)
    preloaded = sorted(n for n in program.imports if n.partition(".")[0] in ("torch", *_PROJECTS))
    files = list(map(str, program.trees))
    return OwnCode(kind, str(path), str(path.parent), arguments, preloaded, files), program


def _kind(path: Path, tree: ast.Module, packages: set[str]) -> Kind:
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    if classes and {"torchrl_asv_runtime", "benchmarks", ""} & packages:
        return "classes"
    if packages <= _KNOWN and "importlib" not in packages:
        raise UserError(
            f"{path} never imports TorchRL or tensordict, so both versions would run alike. "
            "Give --script a file that uses them."
        )
    if path.suffix != ".ipynb" and _takes(tree, "setup", 0) and _takes(tree, "run", 1):
        return "bursts"
    functions = [*tree.body, *(node for holder in classes for node in holder.body)]
    names = (node.name for node in functions if isinstance(node, ast.FunctionDef))
    timed = [name for name in names if name.startswith(("time_", "track_", "peakmem_", "mem_"))]
    definitions = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign
    statements = (node for node in tree.body if not isinstance(node, definitions))
    if timed and not any(isinstance(n, ast.Call) for node in statements for n in ast.walk(node)):
        raise UserError(
            f"{path} is a benchmark for asv itself: nothing in it calls {timed[0]}. Give the file "
            "the functions `setup()` and `run(state)`, or derive its class from Workload "
            "(docs/adding.md)."
        )
    return "script"


def left_out_of(notebook: str) -> list[str]:
    """Returns the lines of a notebook that are not run. A script has none."""
    return notebooks.convert(Path(notebook).read_bytes())[1] if notebook.endswith(".ipynb") else []


def read_tests(
    text: str, arguments: Sequence[str], has_newer_python: bool
) -> tuple[OwnCode, Program]:
    """Returns how to collect the tests of a folder, a file or one of pytest's ids."""
    name, colons, test = text.partition("::")
    if not (path := Path(name).expanduser().resolve()).exists():
        raise UserError(f"There is no {path}. Give --pytest a file or a folder of tests.")
    # A fixture of a conftest.py further up may take `benchmark` for them.
    above = list(filter(Path.is_file, (folder / "conftest.py" for folder in path.parents)))
    files = itertools.chain([path] if path.is_file() else path.rglob("*.py"), above)
    errors = []
    for file in files:
        try:
            if file.is_file() and any(map(_is_the_fixture, ast.walk(_parse(file)))):
                break
        except UserError as error:
            errors.append(error)
    else:
        if not (errors and has_newer_python):
            raise errors[0] if errors else no_benchmarks(path)
    program = Program()
    for file in map(Path, files_of_tests(path)):
        # Nothing is required, since a file that can't be imported costs only its own tests.
        own = follow_imports(file, Module(file.read_bytes()).tree)
        program.trees |= own.trees
        program.imports |= own.imports
    return OwnCode("pytest", f"{path}{colons}{test}", os.fspath(Path.cwd()), arguments), program


def _is_the_fixture(node: ast.AST) -> bool:
    name = node.arg if isinstance(node, ast.arg) else isinstance(node, ast.Constant) and node.value
    return name in ("benchmark", "benchmark_weave")


def no_benchmarks(path: object) -> UserError:
    return UserError(
        f"No test in {path} takes the `benchmark` fixture. Give --pytest tests that are written "
        "for pytest-benchmark, or time a whole file with --script."
    )


def _parse(path: Path) -> ast.Module:
    (NOTEBOOK if path.suffix == ".ipynb" else OWN_FILE).check(path, [path])
    try:
        source = notebooks.source_of(path)
    except (ValueError, LookupError, TypeError):
        raise UserError(
            f"{path} is not a notebook of format 4. Save it again in Jupyter."
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, path, "exec", dont_inherit=True)
            return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise UserError(
            f"{path}{line} has a syntax error: {getattr(error, 'msg', error)}. "
            "Fix it, and save it as UTF-8."
        ) from None


def _takes(tree: ast.Module, name: str, arguments: int) -> bool:
    """Says whether a file defines a function that can be called with that many arguments."""
    own = (n.args for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == name)
    sizes = ((len(args.posonlyargs + args.args), len(args.defaults)) for args in own)
    return any(most - optional <= arguments <= most for most, optional in sizes)


def files_of_tests(path: Path) -> list[str]:
    """Returns the files of a folder of tests, or one with those that pytest loads for it."""
    if path.is_dir():
        return sorted(map(str, path.rglob("test_*.py")))
    tops = filter(Path.is_file, (path, *(folder / "conftest.py" for folder in path.parents)))
    programs = (follow_imports(top, Module(top.read_bytes()).tree) for top in tops)
    return [str(file) for program in programs for file in program.trees]


def follow_imports(script: Path, tree: ast.Module) -> Program:
    # A file is loaded at the start if it is imported at the top of one that is.
    program, queue = Program({script: tree}), [(script, True)]
    for file, is_at_start in queue:
        for node, level, name in _imports(tree := program.trees[file]):
            start = file.joinpath(*[".."] * level).resolve() if level else script.parent
            package, is_required = name.partition(".")[0], is_at_start and node in tree.body
            files = set() if package in _PROJECTS else _files_of(name, start)
            if level and file == script:
                program.imports.add("")
            elif not (level or files):
                program.imports.add(name)
                if is_required and not (start / package).is_dir():
                    program.required |= {package} - _GIVEN
            for sibling in files - program.trees.keys():
                program.trees[sibling] = Module(sibling.read_bytes()).tree
                queue.append((sibling, is_required))
    if any(map(_edits_the_path, program.trees.values())):
        program.required.clear()
    return program


def _edits_the_path(tree: ast.Module) -> bool:
    attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return any(ast.unparse(node) == "sys.path" for node in attributes if node.attr == "path")


def _files_of(name: str, folder: Path) -> set[Path]:
    """Returns the files under a folder that importing a name would run."""
    parts = name.split(".")
    paths = (folder.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
    return {f for path in paths for f in (path / "__init__.py", Path(f"{path}.py")) if f.is_file()}


def _imports(tree: ast.Module) -> Iterator[tuple[ast.AST, int, str]]:
    """Yields each name that may be a module, with its statement and the dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((node, 0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            yield from ((node, node.level, prefix + alias.name) for alias in node.names)
