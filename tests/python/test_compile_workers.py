"""Tests the processes in which PoCL makes machine code during a first run."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from processes import shell

from samebits._library import NATIVE_FOLDER, shared_object_path

# The forked child holds copies of the workers' sockets until they have ended. The last op is still
# compiling when the program ends.
PROGRAM = """
import os, time
import numpy as np, samebits as sb
x = sb.to_device(np.arange(4, dtype=np.float32))
y = sb.add(sb.multiply(x, x), x)
reading, writing = os.pipe()
if os.fork() == 0:
    os.close(writing)
    os._exit(len(os.read(reading, 1)))
print("result", np.asarray(y).tolist())
while any(os.path.exists(f"/proc/{pid}") for pid in open("workers").read().split()):
    time.sleep(0.05)
sb.subtract(x, y)
"""
# Nothing could go on while the probe and the copy of NumPy's array compile.
WAITED_FOR, ALL = 2, 5
REAL_WORKER = f'exec {NATIVE_FOLDER}/compile-worker "$@"'

pytestmark = pytest.mark.skipif(os.cpu_count() == 1, reason="one core gets no workers")


def install(folder: Path, worker: str) -> None:
    """Copies the library, beside a worker that notes its process number."""
    shutil.copytree(NATIVE_FOLDER, folder / "lib/samebits")
    shutil.copy(shared_object_path(), folder / "lib/libsamebits.so.1")
    (folder / "lib/samebits/compile-worker").write_text(f"#!/bin/sh\necho $$ >>workers\n{worker}\n")
    (folder / "program.py").write_text(PROGRAM)


def run(folder: Path, **variables: str) -> tuple[int, int]:
    """Returns how many workers started, and how many kernels the program compiled itself."""
    (folder / "workers").write_text("")
    output = shell(
        f"timeout 120 {sys.executable} program.py 2>&1",
        cwd=folder,
        SAMEBITS_PREFIX=folder,
        SAMEBITS_CACHE="off",
        POCL_CACHE_DIR=folder / "pocl",
        POCL_DEBUG="general",
        POCL_WORK_GROUP_SPECIALIZATION=1,
        **variables,
    )
    assert "result [0.0, 2.0, 6.0, 12.0]" in output
    workers = (folder / "workers").read_text().split()
    assert not any(Path("/proc", pid).exists() for pid in workers)
    return len(workers), output.count("Built a specialized")


def test_workers_compile_the_kernels_of_device_arrays_and_a_second_run_needs_none(tmp_path):
    install(tmp_path, REAL_WORKER)
    workers, own_kernels = run(tmp_path)
    assert workers > 0 and own_kernels == WAITED_FOR
    assert run(tmp_path) == (0, 0)


def test_the_program_compiles_what_a_failed_worker_has_not(tmp_path):
    install(tmp_path, "exit 1")
    workers, own_kernels = run(tmp_path)
    assert workers > 0 and own_kernels == ALL


def test_workers_can_be_switched_off(tmp_path):
    install(tmp_path, REAL_WORKER)
    assert run(tmp_path, SAMEBITS_COMPILE_WORKERS="off") == (0, ALL)
