"""The file of accepted slowdowns, as people write and save it."""

import pytest

from torchrl_asv.errors import UserError
from torchrl_asv.judge.accepted import Accepted
from torchrl_asv.store.finding import Finding, TensordictStep

SLOWER = Finding(
    name="envs.Single.time_rollout",
    params=["CartPole-v1", "cpu"],
    verdict="slower",
    commit="ab12cd34" + "0" * 32,
    label="v0.7.0",
    tensordict_step=TensordictStep(before="1", after="2", commit="fe98dc76" + "0" * 32),
)
CLEAN = '[[slowdown]]\ncommit = "v0.7.0"\nreason = "The price of a fix é"\n'


def accepted(folder, text):
    (folder / "accepted.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Accepted(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        f"# Agreed in review\n\n{CLEAN}".replace(" = ", "\t=").rstrip(),
        *(CLEAN.replace("v0.7.0", name) for name in ("0.7.0", " AB12CD3 ", "fe98dc76")),
        f"{CLEAN}benchmark = 'envs\\.Single'",
        f'{CLEAN}benchmark = "{SLOWER.case}"',
    ],
)
def test_it_accepts_the_slowdown_that_it_names_and_no_other(tmp_path, text):
    own = accepted(tmp_path, text)
    assert own.reason(SLOWER.replace(verdict="faster")) is None
    assert own.reason(SLOWER.replace(commit="1" * 40, label="v0.7.1", tensordict_step=None)) is None
    assert own.reason(SLOWER) == "The price of a fix é"
    assert own.warnings() == []


@pytest.mark.parametrize("text", [CLEAN.replace("v0.7.0", "ab1"), f'{CLEAN}benchmark = "Serial"'])
def test_one_that_matches_nothing_hides_nothing_and_is_told(tmp_path, text):
    own = accepted(tmp_path, text)
    assert own.reason(SLOWER) is None
    (warning,) = own.warnings()
    assert "Slowdown 1 of" in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("utf-16"), "Save it again as UTF-8"),
        (CLEAN.encode("cp1252"), "Save it again as UTF-8"),
        (CLEAN.replace('"', "\u201c"), "line 2.*straight quotes"),
        (CLEAN.replace('"v0.7.0"', "12345678"), "commit: Input should be a valid string"),
        (CLEAN.replace("The price of a fix é", " "), "reason: String should have"),
        (f'{CLEAN}benchmarks = "Serial"', "benchmarks: Extra"),
        (CLEAN.replace("[[slowdown]]", "[slowdown]"), "'slowdown' out of place"),
        (CLEAN.replace("[[slowdown]]", ""), "'commit' out of place"),
        (f'{CLEAN}benchmark = "Single["', "not a regular expression"),
    ],
)
def test_a_flaw_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"accepted.toml.*{cause}"):
        accepted(tmp_path, text)
