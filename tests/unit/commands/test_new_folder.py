import pytest

from torchrl_asv.commands.quickstart import lay_out, spread
from torchrl_asv.errors import UserError


def test_the_releases_span_the_history():
    assert spread(list("abcdefghij")) == list("adgj")
    assert spread(["a", "b"]) == ["a", "b"]


def test_a_new_folder_is_laid_out_and_a_used_one_is_left_alone(tmp_path):
    lay_out(tmp_path / "new")
    assert (tmp_path / "new/benchmarks/support/compat/shims.py").exists()
    assert (tmp_path / "new/stacks/958bf373.txt").exists()
    (tmp_path / "new/asv.conf.json").write_text("edited")
    lay_out(tmp_path / "new")
    assert (tmp_path / "new/asv.conf.json").read_text() == "edited"
    with pytest.raises(UserError, match="new or empty"):
        lay_out(tmp_path)
