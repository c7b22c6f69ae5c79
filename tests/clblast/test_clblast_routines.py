"""The routines that the drop-in serves: their results, bits, statuses and place in the queue."""

import copy
import os
import sys
import threading
from ctypes import byref, c_size_t

import numpy as np
import pytest
from clblast_calls import DROP_IN, ENUMS, PARAMETERS, check, cpp_symbol, create, opencl
from clblast_cases import FIRST_CASES, LAYOUTS, Case, Operand, matrix, random
from processes import ROOT, shell

each_routine = pytest.mark.parametrize("case", FIRST_CASES.values(), ids=FIRST_CASES)


@pytest.mark.parametrize("schedule", ["cpu", "gpu"])
@pytest.mark.parametrize("driver", ["pocl", "intel"])
def test_results_agree_with_numpy_and_have_the_recorded_bits(driver, schedule, on_intel):
    variables = (on_intel if driver == "intel" else {}) | {"SAMEBITS_SCHEDULE": schedule}
    paths = f"{ROOT}/tests/support:{os.environ['PYTHONPATH']}"
    printed = shell(
        f"{sys.executable} tests/clblast/clblast_cases.py", cwd=ROOT, PYTHONPATH=paths, **variables
    )
    recorded = (ROOT / "tests/data/clblast_digests.txt").read_text()
    assert printed.splitlines() == recorded.splitlines()


@each_routine
def test_the_cpp_api_has_the_bits_of_the_c_api(queue, case):
    from_cpp = case.verify(*queue.run(case, symbol=cpp_symbol(case.routine)))
    assert from_cpp == case.verify(*queue.run(case))


def test_symm_and_syrk_have_the_bits_of_gemm(queue):
    n, layout = 300, LAYOUTS[0]
    a = np.tril(random(1, n, n)) + np.tril(random(1, n, n), -1).T
    options = {
        "layout": layout,
        "side": "SideLeft",
        "triangle": "TriangleLower",
        "alpha": 0.75,
        "beta": 0.5,
    }
    options |= dict.fromkeys("mnk", n) | dict.fromkeys(
        ("a_transpose", "b_transpose"), "TransposeNo"
    )
    operands = dict.fromkeys("abc", matrix(a, layout))
    lower = matrix(a, layout, np.tri(n, dtype=bool)).indices
    results = {
        queue.run(Case(routine, options, operands, {}))[1]["c"][lower].tobytes()
        for routine in ("Sgemm", "Ssymm", "Ssyrk")
    }
    assert len(results) == 1


def test_a_panel_updates_the_trailing_part_of_its_own_matrix(queue):
    """This is a step of a blocked Cholesky factorisation, whose operands share one buffer."""
    n, k, a = 20, 3, random(1, 20, 20)
    whole = Operand(a, np.arange(n * n).reshape(n, n))
    panel, trailing = (whole.indices[k * n + column] for column in (0, k))
    options = {
        "layout": LAYOUTS[0],
        "triangle": "TriangleLower",
        "a_transpose": "TransposeNo",
        "n": n - k,
        "k": 1,
        "alpha": -1,
        "beta": 1,
    }
    expected = a.copy()
    expected[k:, k:] -= np.tril(np.outer(a[k:, 0], a[k:, 0]))
    for routine, source, step, target in (("Ssyrk", "a", "ld", "c"), ("Ssyr", "x", "inc", "a")):
        buffer = queue.upload(whole.memory)
        operands = {
            f"{source}_buffer": buffer,
            f"{source}_offset": panel,
            f"{source}_{step}": n,
            f"{target}_buffer": buffer,
            f"{target}_offset": trailing,
            f"{target}_ld": n,
        }
        status, event = queue.call(DROP_IN, routine, options | operands)
        memory = queue.take(buffer, whole.memory, event)
        Case(routine, {}, {"a": whole}, {"a": expected}).verify(status, {"a": memory})


@each_routine
def test_a_routine_follows_the_queue_without_waiting_for_it(queue, case):
    expected = case.verify(*queue.run(case))
    gate = create(opencl.clCreateUserEvent, queue.context)
    buffers = {name: queue.upload(np.zeros_like(x.memory)) for name, x in case.operands.items()}
    for name, operand in case.operands.items():
        queue.write_after(gate, buffers[name], operand.memory)
    # If the call does wait, this frees it, and the gate then cannot be opened a second time.
    rescue = threading.Timer(120, opencl.clSetUserEventStatus, (gate, 0))
    rescue.start()
    status, event = queue.call(DROP_IN, case.routine, case.arguments(buffers))
    rescue.cancel()
    check(opencl.clSetUserEventStatus(gate, 0))
    assert case.verify(status, queue.collect(case, buffers, event)) == expected


def mistakes(case):
    """Yields a wrong call as a case and the arguments to change, and then its status."""
    names = {name for _, _, name in PARAMETERS[case.routine]}
    has_band = case.routine.endswith("bmv")
    for size in names & {
        "m",
        "n",
        "channels",
        "height",
        "width",
        "num_kernels",
        "" if has_band else "k",
    }:
        yield case, {size: 0}, "InvalidDimension"
    if "batch_count" in names:
        yield case, {"batch_count": 0}, "InvalidBatchCount"
    letters = {"ap": "A", "im": "A", "col": "B", "kernel": "B", "result": "C", "z": "Y"}
    for name, operand in case.operands.items():
        letter = letters.get(name, name.upper() if len(name) == 1 else "Scalar")
        kind = "Matrix" if letter in "ABC" else "Vector"
        yield case, {f"{name}_buffer": None}, f"Invalid{kind}{letter}"
        if f"{name}_ld" in names:
            yield case, {f"{name}_ld": 2}, f"InvalidLeadDim{letter}"
        if f"{name}_inc" in names:
            yield case, {f"{name}_inc": 0}, f"InvalidIncrement{letter}"
        short = copy.deepcopy(case)
        short.operands[name].memory = operand.memory[:-1]
        yield short, {}, f"InsufficientMemory{letter}"


@each_routine
def test_a_bad_argument_gets_its_status_and_nothing_is_written(queue, case):
    for wrong, changes, name in mistakes(case):
        status, memories = queue.run(wrong, **changes)
        assert status == ENUMS[name], (changes, name)
        assert all(memories[x].tobytes() == wrong.operands[x].memory.tobytes() for x in memories)


@each_routine
def test_a_size_that_overflows_is_refused(queue, case):
    for type_name, is_pointer, name in PARAMETERS[case.routine]:
        if type_name == "size_t" and not is_pointer and name != "batch_count":
            for size in (2**64 - 1, 2**63, 2**62):
                assert queue.run(case, **{name: size})[0] < -1000, name


def test_an_output_that_overlaps_an_input_is_refused_with_a_message(queue, capfd):
    case = FIRST_CASES["Scopy"]
    memory = case.operands["x"].memory
    buffer = queue.upload(memory)
    arguments = case.arguments({"x": buffer, "y": buffer}) | {"n": 9, "y_inc": 1}
    assert queue.call(DROP_IN, "Scopy", arguments)[0] == ENUMS["InvalidValue"]
    assert queue.take(buffer, memory, None).tobytes() == memory.tobytes()
    assert capfd.readouterr().err.startswith("samebits: sb_copy: ")


def test_the_temporary_buffer_has_a_size_that_opencl_accepts(queue):
    routine = "SGemmTempBufferSize"
    for symbol in (None, cpp_symbol(routine)):
        size = c_size_t()
        arguments = FIRST_CASES["Sgemm"].arguments({}) | {"temp_buffer_size": byref(size)}
        assert queue.call(DROP_IN, routine, arguments, symbol)[0] == 0 and size.value == 4
