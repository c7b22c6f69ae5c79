"""Each run is a process of its own, because enabling samebits lasts until a process ends."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from processes import ROOT


@pytest.fixture
def script():
    def run(name, *arguments, **variables):
        command = [sys.executable, ROOT / "bench" / name, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout)

    return run


@pytest.fixture
def sample():
    return ROOT / "tests" / "data" / "sample.csv"


@pytest.fixture
def recorded():
    lines = (ROOT / "tests" / "data" / "programs.txt").read_text().splitlines()
    return dict(line.split() for line in lines)


@pytest.fixture
def on_intel():
    """Another implementation, and the other schedule. It needs its own, newer C++ library."""
    icd = Path(os.environ["INTEL_ICD"])
    return {
        "OCL_ICD_VENDORS": str(icd),
        "LD_PRELOAD": str(icd.parents[3] / "lib" / "libstdc++.so.6"),
        "SAMEBITS_DEVICE": "intel",
        "SAMEBITS_SCHEDULE": "gpu",
    }
