"""Tests device memory, warnings and errors, as Python sees them."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import samebits as sb

MIB = 2**20


def test_the_pool_can_be_read_and_trimmed():
    sb.trim_memory()
    before = sb.memory_info()["in_use"]
    x = sb.to_device(np.zeros(MIB, np.float32))
    assert sb.memory_info() == {
        "in_use": before + 4 * MIB,
        "idle": 0,
        "peak_in_use": before + 4 * MIB,
    }
    del x
    assert sb.memory_info() == {"in_use": before, "idle": 4 * MIB, "peak_in_use": before + 4 * MIB}
    sb.trim_memory()
    assert sb.memory_info() == {"in_use": before, "idle": 0, "peak_in_use": before}


def run(program, **variables):
    command = [sys.executable, "-c", f"import samebits as sb; {program}"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_soft_arithmetic_is_warned_of():
    result = run(
        "print(sb.device_info()['arithmetic'])", POCL_EXTRA_BUILD_FLAGS="-cl-denorms-are-zero"
    )
    assert result.stdout == "soft\n"
    assert "runs on soft arithmetic" in result.stderr


def test_lost_work_raises():
    shim = os.path.join(os.path.dirname(os.environ["SAMEBITS"]), "libdriver_shim.so")
    result = run("print(sb.add(7.0, 8.0))", LD_PRELOAD=shim, SHIM_LOSE="map_add_kernel")
    assert result.stdout == ""
    assert "the device lost work" in result.stderr


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sb.matmul(np.ones((2, 3), "f"), np.ones((2, 3), "f")), sb.Cause.SHAPE),
        (lambda: sb.add([1, 2], [1, 2, 3]), sb.Cause.SHAPE),
        (lambda: sb.where([1], 2, 3), sb.Cause.DTYPE),
        (lambda: sb.exp([0.5]), sb.Cause.DTYPE),
        (lambda: sb.sum([1], axis=1), sb.Cause.AXIS),
        (lambda: sb.take_along_axis([1], [0], axis=1), sb.Cause.AXIS),
        (lambda: sb.dropout(1.0, 2, seed=0), sb.Cause.VALUE),
        (lambda: sb.var(np.ones(2, "f"), ddof=2**64), sb.Cause.VALUE),
        (lambda: sb.index([1], [1]), sb.Cause.NONE),
    ],
)
def test_an_error_has_its_cause_also_after_pickling(call, cause):
    with pytest.raises(sb.Error) as caught:
        call()
    assert caught.value.cause is pickle.loads(pickle.dumps(caught.value)).cause is cause
