import pytest

from torchrl_asv.commands.options import with_passed_arguments
from torchrl_asv.errors import UserError
from torchrl_asv.own.reading import read_script

BURSTS = "import torchrl\ndef setup(size=1): pass\ndef run(state): pass\n"


def read(folder, data, newer=False):
    (path := folder / "s.py").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_script(path, [], newer)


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


def test_only_a_users_code_takes_what_follows_two_dashes():
    assert with_passed_arguments(["compare", "--", "a", "b"]) == ["compare", "--", "a", "b"]
    passed = with_passed_arguments(["compare", "--script=s.py", "--", "-b", ""])
    assert passed == ["compare", "--script=s.py", "--argument=-b", "--argument="]
