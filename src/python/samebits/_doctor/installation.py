"""Checks the package, its environment variables and its cache, and describes the machine."""

import difflib
import os
import platform
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from .._cache import cache_folder, warning_about_cache
from .child import findings_of, python, run, start_check
from .findings import Finding, Level

_PREFIX = "SAMEBITS_"
KNOWN_VARIABLES = """ARITHMETIC CACHE CLBLAST_FALLBACK COMPILE_WORKERS CPU_DRIVER DEVICE
    DIRECT_CALLS GROUP_SIZE LANES LOCAL_RANK PREFIX PROGRESS PYTHON SCHEDULE
    TUNING""".split()  # noqa: SIM905
# Variables that begin with one of these bear on the drivers, the devices or the compiler.
_SHOWN = (
    *(_PREFIX, "OCL_ICD_", "OPENCL_", "POCL_", "CL_CONFIG_", "AMD_OCL_", "RUSTICL_", "LD_PRELOAD"),
    *("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "CXX"),
)
_REINSTALL = "Install samebits again with pip."
_INSTALL_LOADER = (
    "Install the OpenCL loader (Debian and Ubuntu: apt install ocl-icd-libopencl1; Fedora: "
    "dnf install ocl-icd; conda-forge: ocl-icd)."
)


def system() -> Finding:
    name = platform.system()
    with suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    cores = len(os.sched_getaffinity(0))
    text = f"{name}, kernel {platform.release()}, {platform.machine()}, {cores} cores"
    return Finding(Level.OK, "system", text)


def variables() -> Iterator[Finding]:
    """Finds mistyped names. The C library judges the values, when it opens the device."""
    given = {name: os.environ[name] for name in sorted(os.environ) if name.startswith(_SHOWN)}
    if given.get("SAMEBITS_PYTHON") == sys.executable:  # The command sets this one itself.
        del given["SAMEBITS_PYTHON"]
    text = "\n".join(f"{name}={shlex.quote(value)}" for name, value in given.items())
    yield Finding(Level.OK, "variables", text or "none is set")
    for name in os.environ:
        suffix = name.upper().removeprefix(_PREFIX)
        if name.upper().startswith(_PREFIX) and name.removeprefix(_PREFIX) not in KNOWN_VARIABLES:
            for known in difflib.get_close_matches(suffix, KNOWN_VARIABLES, n=1, cutoff=0.8):
                text = f"samebits does not read {name}"
                yield Finding(Level.WARNING, "variables", text, f"Rename it to {_PREFIX}{known}.")


def _remedy_for_import(error: Exception) -> str:
    if "libOpenCL" in str(error):
        return _INSTALL_LOADER
    if os.environ.get("SAMEBITS_PREFIX"):
        return "Unset SAMEBITS_PREFIX, or set it to the folder in which this version is installed."
    return _REINSTALL


def describe_package() -> Iterator[Finding]:
    """Runs in a child."""
    numpy, cffi = import_module("numpy"), import_module("cffi")
    try:
        library = import_module("samebits._library")
    except Exception as error:
        text = f"the C library does not load: {error}"
        yield Finding(Level.PROBLEM, "samebits", text, _remedy_for_import(error))
        return
    version = run([str(library.prefix() / "bin" / "samebits"), "--version"], seconds=60)
    if version.status != 0:
        text = version.with_last_errors(f"the C program {version.accident or 'failed'}")
        yield Finding(Level.PROBLEM, "samebits", text, _REINSTALL)
        return
    yield Finding(
        Level.OK,
        "samebits",
        f"{version.output.removeprefix('samebits ')}in {Path(__file__).parents[1]}",
    )
    libraries = f"NumPy {numpy.__version__} and cffi {cffi.__version__}"
    text = f"{platform.python_version()} with {libraries}, at {sys.executable}"
    yield Finding(Level.OK, "Python", text)


def package(seconds: float) -> Iterator[Finding]:
    remedy = "Install the package that the error names again, with pip install --force-reinstall."
    if python() != sys.executable:
        remedy = "Unset SAMEBITS_PYTHON, or set it to a Python that has samebits."
    with start_check(describe_package, seconds) as child:
        yield from findings_of(child, "samebits", remedy)


def cache() -> Finding:
    if (folder := cache_folder()) is None:
        text = "it is off or has no folder, so each process compiles anew"
        return Finding(Level.WARNING, "cache", text, "Set SAMEBITS_CACHE to a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return Finding(Level.WARNING, "cache", warning_about_cache(folder, error))
    return Finding(Level.OK, "cache", str(folder))
