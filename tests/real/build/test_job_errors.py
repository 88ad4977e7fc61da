import os

import pytest

from torchrl_asv.processes.host import Host, JobError


@pytest.mark.parametrize(
    ("script", "may_pass"),
    [("kill -KILL $$", True), ("sleep 60", True), ("kill -USR1 $$", False), ("exit 9", False)],
)
def test_a_job_says_whether_its_end_may_pass(script, may_pass):
    with Host() as host, pytest.raises(JobError) as raised:
        host.execute(["/bin/sh", "-c", script], 1)
    assert raised.value.may_pass == may_pass


@pytest.mark.parametrize(
    ("code", "base", "may_pass"),
    [("  pass", "SyntaxError", False), ("raise MemoryError", "MemoryError", True)],
)
def test_a_failed_preload_names_its_types(tmp_path, code, base, may_pass):
    (tmp_path / "broken.py").write_text(code)
    with Host(None, os.environ | {"PYTHONPATH": str(tmp_path)}, "broken:main") as host:
        with pytest.raises(JobError) as raised:
            host.wait_until_ready()
        assert host.cannot_import
    assert base in raised.value.types
    assert raised.value.may_pass == may_pass
