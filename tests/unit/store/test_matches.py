import pytest
from helpers import wheel

from torchrl_asv.errors import UserError
from torchrl_asv.store.wheels import Matches


def test_the_first_stored_match_stands(tmp_path):
    old, new = wheel("tensordict", "0.1.0", 1), wheel("tensordict", "0.2.0", 2)
    Matches(tmp_path).keep("abc", old)
    Matches(tmp_path).keep("abc", new)
    assert Matches(tmp_path).get("abc") == old


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 1, "comm', "Line 1 .* damaged"), ('{"format": 99}', "newer")]
)
def test_an_unreadable_store_is_named_and_kept(tmp_path, text, message):
    (tmp_path / "pairings.jsonl").write_text(text)
    with pytest.raises(UserError, match=message):
        Matches(tmp_path).keep("abc", wheel("tensordict", "0.1.0", 1))
    assert (tmp_path / "pairings.jsonl").read_text() == text
