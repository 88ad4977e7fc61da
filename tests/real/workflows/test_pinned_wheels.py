import subprocess
import sys

import pytest
from helpers import ROOT
from packaging.requirements import Requirement


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_every_pin_has_a_wheel(python, tmp_path):
    lines = (ROOT / ".github/constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    # pip would judge the markers by the Python that it runs on.
    pins = [p for p in pins if not p.marker or p.marker.evaluate({"python_version": python})]
    platforms = ["manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(17, 29))]
    command = [
        *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
        *(f"--dest={tmp_path}", f"--python-version={python}"),
        *(f"--platform={platform}" for platform in platforms),
        *(f"{pin.name}{pin.specifier}" for pin in pins),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1000:]
