"""CLBlast's own test programs and pyclblast, unchanged, on the preloaded drop-in."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from clblast_calls import DROP_IN
from processes import ROOT, shell

# The float32 cases that pass with CLBlast 1.5.3 itself. The programs count a refused call as
# skipped, so only these numbers show that every valid case ran. The others have too short a stride.
PASSED = {
    "amax": 12,
    "asum": 12,
    "axpy": 36,
    "axpybatched": 72,
    "col2im": 4096,
    "convgemm": 16384,
    "copy": 36,
    "dot": 36,
    "gbmv": 1152,
    "gemm": 234,
    "gemmbatched": 468,
    "gemmstridedbatched": 468,
    "gemv": 216,
    "ger": 108,
    "had": 18,
    "im2col": 4096,
    "nrm2": 12,
    "omatcopy": 26,
    "sbmv": 288,
    "scal": 12,
    "spmv": 72,
    "spr": 24,
    "spr2": 72,
    "swap": 36,
    "symm": 114,
    "symv": 108,
    "syr": 36,
    "syr2": 108,
    "syr2k": 132,
    "syrk": 76,
    "tbmv": 384,
    "tpmv": 96,
    "trmm": 304,
    "trmv": 144,
    "trsm": 304,
    "trsv": 144,
}


def float32_report(routine, *options, **variables):
    """Returns what the program prints before it goes on to other precisions."""
    (program,) = Path(os.environ["CLBLAST_TESTS"]).rglob(f"clblast_test_x{routine}")
    with subprocess.Popen(
        [program, *options],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        report = ""
        for line in process.stdout:
            report += line
            if "test(s) failed" in line:
                break
        process.kill()
    return report


def count(report, outcome):
    return int(re.search(rf"(\d+) test\(s\) {outcome}", report)[1])


@pytest.mark.parametrize("routine", PASSED)
def test_clblasts_own_test_passes(routine, tmp_path):
    bindings = tmp_path / "bindings"
    report = float32_report(
        routine, LD_PRELOAD=DROP_IN, LD_DEBUG="bindings", LD_DEBUG_OUTPUT=str(bindings)
    )
    assert (count(report, "passed"), count(report, "failed")) == (PASSED[routine], 0), report
    assert "samebits" not in report
    served = (
        rf"clblast_test_x{routine} .* to {re.escape(DROP_IN)} .*_ZN7clblast\d+(?i:{routine})IfE"
    )
    assert any(re.search(served, log.read_text()) for log in tmp_path.iterdir())


def run_pyclblast(**variables):
    program = f"{sys.executable} {ROOT}/tests/programs/pyclblast_user.py 2>&1"
    return shell(program, PYTHONPATH=os.environ["PYCLBLAST"], LD_PRELOAD=DROP_IN, **variables)


def test_pyclblast_is_served_in_float32_and_refused_in_float64():
    printed = run_pyclblast()
    assert "float32 agrees" in printed and "pairwise" in printed
    assert (
        "samebits: CLBlastDscal is not implemented" in printed and "float64 agrees" not in printed
    )


def test_pyclblast_reaches_clblast_with_the_fallback():
    printed = run_pyclblast(SAMEBITS_CLBLAST_FALLBACK="1")
    assert "float32 agrees" in printed and "pairwise" in printed
    assert "float64 agrees" in printed and "samebits" not in printed
