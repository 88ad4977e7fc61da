"""Reads a user's files, to refuse what can't work before anything is built."""

import ast
import itertools
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.store.limits import OWN_FILE
from torchrl_asv.versions.modules import Module
from torchrl_asv_runtime.own_code import OwnCode

_PROJECTS = ("torchrl", "tensordict")
# None of these imports TorchRL.
_KNOWN = {*sys.stdlib_module_names, "torch", "numpy", "gymnasium", "gym", "tqdm", "matplotlib"}


def read_script(path: Path, arguments: Sequence[str], has_newer_python: bool) -> OwnCode:
    """Returns how to run a file. `has_newer_python`: ours can't judge its syntax."""
    if not (path := path.expanduser().resolve()).is_file():
        raise UserError(f"There is no file {path}. Give --script a Python file.")
    if path.suffix == ".ipynb":
        raise UserError(f"{path} is a notebook. Export it: jupyter nbconvert --to script FILE")
    try:
        tree = _parse(path)
    except UserError:
        if has_newer_python:
            return OwnCode("script", str(path), str(path.parent), arguments, _PROJECTS)
        raise
    imports = _imports_from(path, tree)
    is_ours = {"torchrl_asv_runtime", "benchmarks", ""} & {n.partition(".")[0] for n in imports}
    if is_ours and any(isinstance(node, ast.ClassDef) for node in tree.body):
        return OwnCode("classes", str(path), str(path.parent), arguments)
    packages = {name.partition(".")[0] for name in imports}
    if packages <= _KNOWN and "importlib" not in packages:
        raise UserError(
            f"{path} never imports TorchRL or tensordict, so both versions would run alike. "
            "Give --script a file that uses them."
        )
    preloaded = sorted(n for n in imports if n.partition(".")[0] in ("torch", *_PROJECTS))
    has_bursts = _takes(tree, "setup", 0) and _takes(tree, "run", 1)
    return OwnCode(
        "bursts" if has_bursts else "script", str(path), str(path.parent), arguments, preloaded
    )


def read_tests(text: str, arguments: Sequence[str], has_newer_python: bool) -> OwnCode:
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
    return OwnCode("pytest", f"{path}{colons}{test}", os.fspath(Path.cwd()), arguments)


def _is_the_fixture(node: ast.AST) -> bool:
    name = node.arg if isinstance(node, ast.arg) else isinstance(node, ast.Constant) and node.value
    return name in ("benchmark", "benchmark_weave")


def no_benchmarks(path: object) -> UserError:
    return UserError(
        f"No test in {path} takes the `benchmark` fixture. Give --pytest tests that are written "
        "for pytest-benchmark, or time a whole file with --script."
    )


def _parse(path: Path) -> ast.Module:
    source = OWN_FILE.check(path, [path])[0].read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, path, "exec", dont_inherit=True)
            return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise UserError(
            f"{path}{line} has a syntax error: {getattr(error, 'msg', error)}. "
            "Mend it, and save it as UTF-8."
        ) from None


def _takes(tree: ast.Module, name: str, arguments: int) -> bool:
    """Says whether a file defines a function that can be called with that many arguments."""
    own = (n.args for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == name)
    sizes = ((len(args.posonlyargs + args.args), len(args.defaults)) for args in own)
    return any(most - optional <= arguments <= most for most, optional in sizes)


def _imports_from(script: Path, tree: ast.Module) -> set[str]:
    """Returns what a script and its siblings import from elsewhere. Relative ones are empty."""
    found, seen, trees = set(), {script}, [(script, tree)]
    while trees:
        file, tree = trees.pop()
        for level, name in _imports(tree):
            start = file.joinpath(*[".."] * level).resolve() if level else script.parent
            files = set() if name.partition(".")[0] in _PROJECTS else _files_of(name, start)
            if level and file == script:
                found.add("")
            elif not (level or files):
                found.add(name)
            trees += [(sibling, Module(sibling.read_bytes()).tree) for sibling in files - seen]
            seen |= files
    return found


def _files_of(name: str, folder: Path) -> set[Path]:
    """Returns the files under a folder that importing a name would run."""
    parts = name.split(".")
    paths = (folder.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
    return {f for path in paths for f in (path / "__init__.py", Path(f"{path}.py")) if f.is_file()}


def _imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Yields each name that may be a module, with the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            yield from ((node.level, prefix + alias.name) for alias in node.names)
