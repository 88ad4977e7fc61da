"""The error that a job tells is the one that its user needs to see."""

import sys
from pathlib import Path

import pytest

from torchrl_asv_runtime.errors import describe


def exit_after(error, code):
    with pytest.raises(SystemExit) as caught:
        try:
            raise error
        except Exception:
            sys.exit(code)
    return describe(caught.value)


def test_a_bare_exit_is_told_by_the_error_that_led_to_it():
    told = exit_after(ModuleNotFoundError("No module named 'wandb'"), 1)
    assert told["error"] == "ModuleNotFoundError: No module named 'wandb'"
    assert "ImportError" in told["types"]


def test_an_exit_with_a_message_keeps_it():
    assert exit_after(KeyError("a"), "Set DATA first")["error"] == "SystemExit: Set DATA first"


def test_an_error_names_no_folder_of_the_machine(monkeypatch):
    monkeypatch.setattr(sys, "path", ["", "/home/a", "/home/a/build-1", *sys.path])
    told = describe(ImportError("cannot import name 'X' (/home/a/build-1/torchrl/modules.py)"))
    assert told["error"] == "ImportError: cannot import name 'X' (torchrl/modules.py)"


def test_what_a_script_adds_to_the_path_does_not_spoil_its_error(monkeypatch):
    monkeypatch.setattr(sys, "path", [".", "..", Path("/home/a"), *sys.path])
    told = describe(OSError("no ../data.pt or /home/a/data.pt"))
    assert told["error"] == "OSError: no ../data.pt or data.pt"
