import pytest

from torchrl_asv.commands import options
from torchrl_asv.errors import UserError


@pytest.mark.parametrize("text", ["90m", "1.5h", "1h30m", "1H 30 min", "5400 seconds"])
def test_budgets_as_people_type_them(text):
    assert options.parse_budget(text) == 5400


@pytest.mark.parametrize("text", ["", "0s", "-5m", "5 months", "5ms", "h"])
def test_budgets_that_are_not_clear(text):
    with pytest.raises(UserError):
        options.parse_budget(text)


@pytest.mark.parametrize("text", ["2/8", " 2 / 8 ", "2 of 8", "02/08"])
def test_shards_as_people_type_them(text):
    assert options.parse_shard(text) == (2, 8)


@pytest.mark.parametrize("text", ["", "2", "9/8", "0/8", "1/0", "-1/8", "1.5/8", "1/99999"])
def test_shards_that_are_not(text):
    with pytest.raises(UserError, match="is not a shard"):
        options.parse_shard(text)
