import json

import pytest

from torchrl_asv.commands.options import with_passed_arguments
from torchrl_asv.errors import UserError
from torchrl_asv.own.reading import left_out_of, read_script

BURSTS = "import torchrl\ndef setup(size=1): pass\ndef run(state): pass\n"


def read(folder, data, newer=False):
    (path := folder / "s.py").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_script(path, [], newer)[0]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (BURSTS, "bursts"),
        (BURSTS.replace("size=1", "rank, world"), "script"),
        (b"\xef\xbb\xbf" + BURSTS.replace("\n", "\r\n").encode(), "bursts"),
        (b"# coding: latin-1\nimport torchrl  # \xe9", "script"),
        ("import my_installed_library", "script"),
        ("from torchrl_asv_runtime.workload import Workload\nclass A(Workload): pass", "classes"),
        ("from .envs import Single\nclass A(Single): pass", "classes"),
    ],
)
def test_a_file_is_told_by_what_it_defines(tmp_path, text, kind):
    assert read(tmp_path, text).kind == kind


def test_imports_are_followed_through_siblings(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a.py").write_text("from . import b")
    (tmp_path / "lib/b.py").write_text("import os, lib.a")
    with pytest.raises(UserError, match="never imports TorchRL"):
        read(tmp_path, "from lib.a import b")
    (tmp_path / "lib/b.py").write_text("def f():\n    from torchrl.modules import MLP")
    assert read(tmp_path, "from lib.a import b").imports == ["torchrl.modules.MLP"]


def test_syntax_is_judged_only_for_a_python_that_is_no_newer(tmp_path):
    for data in ("import torchrl\nreturn", "import torchrl".encode("utf-16")):
        with pytest.raises(UserError, match="has a syntax error"):
            read(tmp_path, data)
    assert read(tmp_path, "import torchrl\ndef f[T](x: T): pass", newer=True).kind == "script"


def test_only_what_is_imported_at_the_start_is_required(tmp_path):
    (tmp_path / "utils.py").write_text("import omegaconf\ndef log():\n    import wandb")
    text = "import hydra, torchrl, utils\ntry:\n    import maybe\nexcept ImportError:\n    pass"
    (tmp_path / "s.py").write_text(text)
    assert read_script(tmp_path / "s.py", [], False)[1].required == {"hydra", "omegaconf"}


def test_a_plain_asv_class_is_refused_with_the_remedy(tmp_path):
    text = "import torchrl\nclass Suite:\n    def time_step(self): pass\n"
    with pytest.raises(UserError, match=r"nothing in it calls time_step.*run\(state\)"):
        read(tmp_path, text)
    assert read(tmp_path, text + "Suite().time_step()").kind == "script"


def test_a_notebook_loses_only_what_is_not_python(tmp_path):
    sources = (
        ["! pip install \\\n x\n", "import torchrl"],
        "%%bash\nrm -r .",
        "%%time\nif 5 % 2:\n    !ls",
    )
    cells = [{"cell_type": "code", "source": source} for source in sources]
    notebook = {"cells": [*cells, {"cell_type": "markdown", "source": "Some words"}]}
    (path := tmp_path / "a.ipynb").write_text(json.dumps(notebook), encoding="utf-8-sig")
    assert read_script(path, [], False)[0].imports == ["torchrl"]
    assert left_out_of(str(path)) == ["! pip install  x", "%%bash", "!ls"]
    path.write_text("import torchrl")
    with pytest.raises(UserError, match="is not a notebook"):
        read_script(path, [], False)


def test_only_a_users_code_takes_what_follows_two_dashes():
    assert with_passed_arguments(["compare", "--", "a", "b"]) == ["compare", "--", "a", "b"]
    passed = with_passed_arguments(["compare", "--script=s.py", "--", "-b", ""])
    assert passed == ["compare", "--script=s.py", "--argument=-b", "--argument="]
