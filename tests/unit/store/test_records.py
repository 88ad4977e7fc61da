import json
import shutil

import pytest
from helpers import STORED, wheel

from torchrl_asv.errors import DamagedError, UserError
from torchrl_asv.store.asv_files import Machine, write_json
from torchrl_asv.store.findings import findings
from torchrl_asv.store.merge import Merge
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import FORMAT, parse, read_json, read_records, write_records
from torchrl_asv.store.runs import Run, result_files
from torchrl_asv.store.wheels import Matches, extend_wheels


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "findings.jsonl").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(UserError, match="Upgrade torchrl-asv"):
        read_records(path)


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
    for path in result_files(results):
        text, notes = path.read_text(), vars(Notes.beside(path))
        Run.read(path).save()
        assert (path.read_text(), vars(Notes.beside(path))) == (text, notes)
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


def test_a_model_is_typed_and_still_a_json_object():
    stored = read_records(STORED / "findings.jsonl")
    models = findings(STORED).read()
    assert models[0].calls.functions[0].function == "TensorDict.batch_size"
    assert models[0].bridge is None
    assert json.loads(json.dumps(models)) == models == stored


def test_a_field_of_the_wrong_type_is_named_with_its_line(results):
    first, second, *_ = read_records(path := results / "findings.jsonl")
    write_records(path, [first, second | {"ratio": "large"}])
    with pytest.raises(DamagedError, match=r"Line 2 of .*Finding\.ratio"):
        findings(results).read()


def test_only_the_untrusted_mode_refuses_markup():
    record = read_json(next(STORED.glob("*/machine.json"))) | {"cpu": "<b>Fast</b>"}
    assert parse(Machine, record, "it").cpu == "<b>Fast</b>"
    with pytest.raises(DamagedError, match=r"Machine\.cpu"):
        parse(Machine, record, "it", untrusted=True)
