import json
import shutil

import pytest
from helpers import STORED, wheel

from torchrl_asv.errors import DamagedError, UserError
from torchrl_asv.store.asv_files import Machine, write_json
from torchrl_asv.store.logs import Log, changes
from torchrl_asv.store.merge import Merge
from torchrl_asv.store.notes import MOST_TRIES, Notes, notes_path
from torchrl_asv.store.records import FORMAT, parse, read_json, read_records, write_records
from torchrl_asv.store.runs import Run, result_files
from torchrl_asv.store.wheels import Matches, extend_wheels


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "findings.jsonl").write_text(text := json.dumps({"format": FORMAT + 1}))
    with pytest.raises(UserError, match="Upgrade torchrl-asv"):
        read_records(path)
    with pytest.raises(UserError, match="Upgrade torchrl-asv"):
        changes(tmp_path).add([{"step": 1}])
    assert path.read_text() == text


@pytest.fixture
def results(tmp_path):
    """The stored sample, with a field of some later release in every record."""
    copy = shutil.copytree(STORED, tmp_path / "results")
    for path in copy.rglob("*.jsonl"):
        records = [record | {"later": [1]} for record in read_records(path)]
        if path.name == "pairings.jsonl":
            records = [r | {"tensordict": r["tensordict"] | {"later": [1]}} for r in records]
        write_records(path, records)
    for path in result_files(copy):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"later": [1]}))
    return copy


def test_a_run_is_written_back_as_it_was_read(results):
    assert len(result_files(results)) == 5
    for path in result_files(results):
        text, notes = path.read_text(), Notes.beside(path).model_dump()
        Run.read(path).save()
        assert (path.read_text(), Notes.beside(path).model_dump()) == (text, notes)
        assert notes["later"] == [1]


def test_unknown_fields_survive_a_merge_and_later_additions(results, tmp_path):
    Merge(results, target := tmp_path / "target", print).apply()
    new = wheel("torchrl", "9.0.0", 1)
    Matches(target).keep("a" * 40, new)
    extend_wheels(target / "wheels.jsonl", [new])
    for path in [*results.rglob("*.jsonl"), *result_files(results)]:
        copy = target / path.relative_to(results)
        assert copy.read_text().count('"later"') == path.read_text().count('"later"') > 0, path


def test_asv_keeps_a_field_that_it_does_not_know(results):
    path = result_files(results)[0]
    known = {key: value for key, value in read_json(path).items() if key != "later"}
    write_json(str(path), known | {"date": 5}, 2, compact=True)
    assert (read_json(path)["later"], Run.read(path).data.date) == ([1], 5)


def test_a_model_is_typed():
    first, *_ = changes(STORED).read()
    assert first.calls.functions[0].function == "TensorDict.batch_size"
    assert first.bridge is None


def leaves(value, path=()):
    if not (value and isinstance(value, dict | list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {p: leaf for key, own in items for p, leaf in leaves(own, (*path, key)).items()}


@pytest.mark.parametrize("sample", ["format-1", "format-2", "format-3", "backward-match"])
@pytest.mark.parametrize("log", ["findings.jsonl", "checks.jsonl"])
def test_a_finding_writes_every_field_that_a_stored_one_has(sample, log):
    stored = leaves(read_records(path := STORED.with_name(sample) / log))
    written = leaves(json.loads(json.dumps([finding.dump() for finding in Log(path).read()])))
    assert len(stored) > 10
    assert {key: written.get(key, "missing") for key in stored} == stored


def test_a_field_of_the_wrong_type_is_named_with_its_line(results):
    first, second, *_ = read_records(path := results / "findings.jsonl")
    write_records(path, [first, second | {"ratio": "large"}])
    with pytest.raises(DamagedError, match=r"Line 2 of .*Finding\.ratio"):
        changes(results).read()


def test_only_the_untrusted_mode_refuses_markup():
    record = read_json(next(STORED.glob("*/machine.json"))) | {"cpu": "<b>Fast</b>"}
    assert parse(Machine, record, "it").cpu == "<b>Fast</b>"
    with pytest.raises(DamagedError, match=r"Machine\.cpu"):
        parse(Machine, record, "it", untrusted=True)


LATE = "timed out after 300 s"


@pytest.mark.parametrize("field", ["failed", "skipped", "unpaired"])
def test_old_notes_count_one_try_for_a_trouble_of_the_machine(tmp_path, field):
    old = {"format": 1, field: {"late": LATE, "broken": "ValueError: broken"}}
    notes_path(path := tmp_path / "run.json").write_text(json.dumps(old))
    for _ in range(2):
        notes = Notes.beside(path)
        assert notes.tries == {"late": 1}
        assert (notes.is_worth_a_retry("late"), notes.is_worth_a_retry("broken")) == (True, False)
        notes.save_beside(path)


@pytest.mark.parametrize("tries", [{}, {"late": 2}, {"late": MOST_TRIES}])
def test_stored_tries_are_not_counted_again(tmp_path, tries):
    write_records(
        notes_path(path := tmp_path / "run.json"), [{"failed": {"late": LATE}, "tries": tries}]
    )
    Notes.beside(path).save_beside(path)
    notes = Notes.beside(path)
    assert (notes.tries, notes.is_worth_a_retry("late")) == (tries, tries == {"late": 2})
