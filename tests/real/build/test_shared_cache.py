import time
from concurrent.futures import ProcessPoolExecutor

from torchrl_asv.build.cache import Cache


def fill_slowly_and_count(root):
    def slow_fill(folder):
        with (root / "fills").open("a") as log:
            log.write("x")
        time.sleep(0.3)
        (folder / "data").write_bytes(b"x" * 100)

    return (Cache(root, limit=1000).get("a", slow_fill).path / "data").stat().st_size


def test_runs_at_once_fill_an_entry_once(tmp_path):
    with ProcessPoolExecutor(3) as pool:
        assert list(pool.map(fill_slowly_and_count, [tmp_path] * 3)) == [100] * 3
    assert (tmp_path / "fills").read_text() == "x"
