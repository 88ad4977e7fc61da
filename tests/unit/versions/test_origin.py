import pytest

from torchrl_asv.versions.origin import Origin

UPSTREAM = "https://example.invalid/pytorch/rl.git"


@pytest.mark.parametrize("url", [UPSTREAM, UPSTREAM.removesuffix(".git"), f"{UPSTREAM}/"])
def test_spellings_of_upstream_share_its_results(url):
    assert Origin.parse(url, UPSTREAM).slug == "upstream"


def test_forks_of_one_name_keep_apart():
    urls = ("git@example.invalid:a/rl.git", "git@example.invalid:b/rl.git")
    assert len({Origin.parse(url, UPSTREAM).slug for url in urls}) == 2


def test_spellings_of_a_folder_are_one_source(tmp_path, monkeypatch):
    (tmp_path / "my rl").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    spellings = ("~/my rl", "my rl/", "./my rl", str(tmp_path / "my rl"))
    assert len({Origin.parse(text, UPSTREAM) for text in spellings}) == 1


def test_a_token_in_a_url_is_never_shown_and_splits_no_results():
    source = Origin.parse("https://user:secret@example.invalid/pytorch/rl.git", UPSTREAM)
    assert (str(source), source.slug) == (UPSTREAM, "upstream")
