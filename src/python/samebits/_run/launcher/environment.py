"""Builds the environment that brings samebits into the program, and pins other libraries."""

import argparse
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from ..._library import prefix
from ..process.channel import MARKER

# glibc has versions of exp, log, pow, sin and others that use fused multiply-adds where the CPU has
# them. Before version 2.33 the features had the longer names.
_WITHOUT_FMA = "-FMA,-FMA4,-FMA_Usable,-FMA4_Usable"
_HWCAPS = "glibc.cpu.hwcaps="
_STARTUP = str(Path(__file__).parent.with_name("startup"))
# It stands first on PATH under Python's names, for a shell's `PYTHONPATH=src python train.py`. It
# starts the next Python on PATH that is not such a script.
_INTERPRETER = """#!/bin/sh
startup={startup}
PYTHONPATH=$startup${{PYTHONPATH:+:$PYTHONPATH}}
export PYTHONPATH
set -f
IFS=:
for folder in $PATH; do
    next=${{folder:-.}}/{name}
    if [ -f "$next" ] && [ -x "$next" ] && [ ! -e "$folder/../{marker}" ]; then
        exec "$next" "$@"
    fi
done
echo "{name}: not found" >&2
exit 127
"""


def _plain_numpy() -> dict[str, str]:
    """Disables NumPy's kernels for optional CPU features, each of which rounds differently."""
    core = next(m for name, m in sys.modules.items() if name.endswith("core._multiarray_umath"))
    optional = [name for name in core.__cpu_dispatch__ if core.__cpu_features__.get(name)]
    disabled = [os.environ.get("NPY_DISABLE_CPU_FEATURES", ""), *optional]
    return {"NPY_DISABLE_CPU_FEATURES": " ".join(disabled)}


def _plain_glibc() -> str:
    tunables = list(filter(None, os.environ.get("GLIBC_TUNABLES", "").split(":")))
    masks = [tunable.removeprefix(_HWCAPS) for tunable in tunables if tunable.startswith(_HWCAPS)]
    others = [tunable for tunable in tunables if not tunable.startswith(_HWCAPS)]
    return ":".join([*others, _HWCAPS + ",".join([*masks[-1:], _WITHOUT_FMA])])


def _plain_arithmetic() -> dict[str, str]:
    # scikit-learn and the BLAS libraries add up the shares of their threads.
    variables = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    variables |= _plain_numpy() | {"OPENCV_IPP": "disabled", "OPENCV_OPENCL_DEVICE": "disabled"}
    if os.uname().machine == "x86_64":
        variables |= {"OPENBLAS_CORETYPE": "Nehalem", "GLIBC_TUNABLES": _plain_glibc()}
    return variables


def _path_with_interpreters(folder: str) -> str:
    own = Path(folder, "bin")
    own.mkdir()
    fields = {"marker": MARKER, "startup": shlex.quote(_STARTUP)}
    for name in filter(shutil.which, ("python", "python3", f"python3.{sys.version_info.minor}")):
        (own / name).write_bytes(os.fsencode(_INTERPRETER.format(name=name, **fields)))
        (own / name).chmod(0o700)
    return os.pathsep.join([str(own), *os.get_exec_path()])


def of_program(folder: str, level: str | None, given: argparse.Namespace) -> dict[str, str]:
    pinned = {"PYTHONHASHSEED": "0", "SAMEBITS_PREFIX": str(prefix().absolute())}
    inherited = dict(os.environ)
    if not given.stock:
        inherited.pop("NPY_ENABLE_CPU_FEATURES", None)
        pinned |= _plain_arithmetic()
    if "SAMEBITS_DEVICE" in inherited:
        pinned["SAMEBITS_DEVICE"] = inherited["SAMEBITS_DEVICE"]
    options = {name: getattr(given, name) for name in ("stock", "seed", "padding_invariant")}
    options |= {"folder": folder, "level": level, "pinned": pinned}
    options |= {"marker": os.path.join(folder, MARKER), "is_in_a_block": False}
    paths = [_STARTUP, os.environ.get("PYTHONPATH")]
    own = {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "SAMEBITS_RUN": json.dumps(options)}
    return inherited | pinned | own | {"PATH": _path_with_interpreters(folder)}
