import json
from dataclasses import replace

import pytest
from reviews import BASE, CASES, HEAD, reviewed

from torchrl_asv.errors import UserError
from torchrl_asv.report.records import comparison_record
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.workflows.verdict import read_verdict

OLD, NEW, OTHER = (letter * 40 for letter in "cde")
OF_TENSORDICT = [replace(BASE, tensordict=f"0.15.3+g{commit[:8]}") for commit in (OLD, NEW)]


def hand_in(folder, base, head):
    result = reviewed(file="tensordict/base.py").model_copy(update={"base": base, "head": head})
    (folder / "compare.json").write_text(json.dumps(comparison_record(result)))


def test_a_change_to_tensordict_links_to_its_own_repository(tmp_path):
    hand_in(tmp_path, *OF_TENSORDICT)
    text, status = read_verdict(tmp_path, OLD, NEW, CASES, CodeLinks("https://hub.invalid/o/td"))
    assert status == 1
    assert f"https://hub.invalid/o/td/blob/{NEW[:8]}/tensordict/base.py#L12" in text


@pytest.mark.parametrize(("sides", "base"), [((BASE, HEAD), BASE.commit), (OF_TENSORDICT, OLD)])
def test_a_report_about_another_head_is_refused(tmp_path, sides, base):
    hand_in(tmp_path, *sides)
    with pytest.raises(UserError, match="about other commits"):
        read_verdict(tmp_path, base, OTHER, CASES)
