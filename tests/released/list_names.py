"""Prints the public names of the checkout that this runs in, with their parameters.

python tests/released/list_names.py > tests/released/COMMIT.txt
"""

import ast
from pathlib import Path


def parameters(function, is_method=False):
    names = [argument.arg for argument in (*function.args.args, *function.args.kwonlyargs)]
    is_static = any(getattr(d, "id", "") == "staticmethod" for d in function.decorator_list)
    return names[1:] if is_method and not is_static else names


def assigned(node):
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return [name for target in targets for name in getattr(target, "elts", [target])]


def names_in(body, is_class=False):
    for node in body:
        if isinstance(node, ast.FunctionDef):
            is_value = any("property" in ast.unparse(d) for d in node.decorator_list)
            yield node.name + ("" if is_value else f"({', '.join(parameters(node, is_class))})")
        elif isinstance(node, ast.ClassDef):
            yield node.name
            yield from (f"{node.name}.{member}" for member in members(node))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = [name.id for name in assigned(node) if isinstance(name, ast.Name)]
            yield from ast.literal_eval(node.value) if names == ["__all__"] else names


def members(node):
    if any("dataclass" in ast.unparse(d) for d in node.decorator_list) and not node.bases:
        fields = [field.target.id for field in node.body if isinstance(field, ast.AnnAssign)]
        # A private field that has no default can't be given from outside.
        private = [f for f in node.body if isinstance(f, ast.AnnAssign) and f.target.id[0] == "_"]
        if all(field.value for field in private):
            yield f"__init__({', '.join(name for name in fields if name[0] != '_')})"
    yield from (m for m in names_in(node.body, True) if m.startswith("__init__") or m[0] != "_")
    for statement in ast.walk(node):
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            for target in assigned(statement):
                if isinstance(target, ast.Attribute) and ast.unparse(target.value) == "self":
                    yield from [target.attr] * (target.attr[0] != "_")


def main():
    for path in sorted([*Path("src").rglob("*.py"), *Path("benchmarks").rglob("*.py")]):
        module = ".".join(part for part in path.with_suffix("").parts if part != "src")
        if not module.endswith("__main__"):
            names = dict.fromkeys(n for n in names_in(ast.parse(path.read_text()).body))
            print(module.removesuffix(".__init__"))
            print("".join(f"    {name}\n" for name in names if name[0] != "_"), end="")


if __name__ == "__main__":
    main()
