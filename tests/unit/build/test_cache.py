import time

import pytest

from torchrl_asv.build.cache import Cache, parse_limit
from torchrl_asv.errors import UserError


def fill(folder):
    (folder / "data").write_bytes(b"x" * 100)


def names(cache):
    return {path.name for path in cache.recent("")}


def test_the_least_recently_used_go_first(tmp_path):
    cache = Cache(tmp_path, limit=250)
    for name in ("a", "b", "a", "c"):
        cache.get(name, fill)
        time.sleep(0.02)
    assert names(cache) == {"a", "c"}


def test_an_entry_in_use_is_never_evicted(tmp_path):
    held = Cache(tmp_path, limit=0).get("held", fill)
    other_run = Cache(tmp_path, limit=0)
    other_run.get("new", fill)
    assert (held.path / "data").exists()
    del held
    other_run.get("newer", fill)
    assert names(other_run) == {"newer"}


def test_a_failed_fill_leaves_nothing(tmp_path):
    def fail(folder):
        fill(folder)
        raise KeyboardInterrupt

    cache = Cache(tmp_path, limit=1000)
    with pytest.raises(KeyboardInterrupt):
        cache.get("a", fail)
    assert names(cache) == set()


def test_a_draft_is_evicted_only_once_it_is_abandoned(tmp_path):
    cache = Cache(tmp_path, limit=1000)
    (tmp_path / "entries/.abandoned.draft").mkdir(parents=True)

    def fill_while_another_run_trims(folder):
        cache.get("other", fill)
        fill(folder)

    cache.get("a", fill_while_another_run_trims)
    assert names(cache) == {"a", "other"}


def test_a_truncated_entry_is_made_again(tmp_path):
    cache = Cache(tmp_path, limit=1000)
    (cache.get("a", fill).path / "data").write_bytes(b"x")
    assert (cache.get("a", fill).path / "data").stat().st_size == 100


def test_sizes_as_people_type_them():
    assert [parse_limit(t) for t in ("5GB", "5 g", "0.5G", "1GiB")] == [5e9, 5e9, 5e8, 2**30]
    with pytest.raises(UserError, match="5GB"):
        parse_limit("5")
