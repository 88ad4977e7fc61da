"""Reads a user's file as Python, also if it is a notebook."""

import json
import re
from pathlib import Path

# As in Jupyter. With a `__file__`, each spawned worker would run the notebook again.
_START = "del __file__; display = print\n"
# These magics only time or silence their code, which therefore stays.
_AROUND_CODE = re.compile(r"^(\s*)(?:%%(?:time|timeit|capture)\b.*|%time(?:it)? +(?!-))")
_NOT_PYTHON = re.compile(r"^(\s*)(?:(?:\w+ *= *)?(?:%[a-zA-Z]|![^=]|\?).*|[\w.]+\?+)$")
_CONTINUED = re.compile(r"^(\s*[%!][^=].*)\\\n", re.MULTILINE)


def source_of(path: str | Path) -> bytes:
    data = Path(path).read_bytes()
    return convert(data)[0].encode() if Path(path).suffix == ".ipynb" else data


def convert(notebook: bytes) -> tuple[str, list[str]]:
    """Returns a notebook's code, and the first line of each part that is not Python."""
    code, dropped = [_START], []
    cells = (cell for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code")
    for text in ("".join(cell["source"]) for cell in cells):
        while _CONTINUED.search(text):
            text = _CONTINUED.sub(r"\1", text)
        lines = [_AROUND_CODE.sub(r"\1", line) for line in text.splitlines()]
        if lines and lines[0].startswith("%%"):
            dropped.append(lines[0])
            continue
        dropped += [line.strip() for line in lines if _NOT_PYTHON.match(line)]
        code += [_NOT_PYTHON.sub(r"\1pass", line) + "\n" for line in lines]
    code.sort(key=lambda line: not line.startswith("from __future__ "))
    return "".join(code), dropped
