"""Runs programs for the Python tests, and returns what they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
OLD_CPU = {"OMP_NUM_THREADS": "1", "ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"}


def printed(*arguments, **variables):
    """Returns the lines that Python prints, when it runs in tests/programs."""
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT / "tests" / "programs",
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.splitlines()


def shell(command, status=0, cwd=None, **variables):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert (done.returncode == 0) == (status == 0), (done.stdout + done.stderr)[-3000:]
    return done.stdout + done.stderr * (status != 0)


def doctor(status, *arguments, **variables):
    """Returns the text of each finding of samebits doctor in one line, by its level and subject."""
    done = subprocess.run(
        [sys.executable, "-m", "samebits", "doctor", *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert (done.returncode, done.stderr) == (status, ""), done.stdout + done.stderr
    assert done.stdout.replace("\n", "").isprintable()
    findings, summary = done.stdout.split("\n\n")
    words = (finding.split() for finding in re.split(r"\n(?! )", findings))
    texts = {f"{level} {subject}": " ".join(text) for level, subject, *text in words}
    return texts | {"summary": summary.strip()}
