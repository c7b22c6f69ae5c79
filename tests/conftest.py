"""The defaults, fixtures and process isolation of the Python tests. See docs/contributing.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from processes import ROOT, printed

BUILD = Path(os.environ.get("SAMEBITS_BUILD", ROOT / "build")).absolute()
DEPS = Path(os.environ.get("SAMEBITS_DEPS", ROOT / ".deps")).absolute()


def package_file(path):
    """Returns a file of a Debian package, which is under .deps if it was unpacked without root."""
    return DEPS / "root" / path if (DEPS / "root" / path).exists() else Path("/", path)


# Each variable defaults to where scripts/test builds or installs the thing.
ICDS = [package_file(f"etc/OpenCL/vendors/{name}.icd") for name in ("pocl", "rusticl")]
DEFAULTS = {
    "SAMEBITS": BUILD / "samebits",
    "SAMEBITS_PREFIX": BUILD / "installed",
    "SAMEBITS_BUILD": BUILD,
    "SAMEBITS_TUNING": BUILD / "no-tuning",
    "SAMEBITS_DEVICE": "pocl",
    "EXPORT_CASES": BUILD / "export_cases",
    "OLD_TORCH": DEPS / "python/old_torch",
    "NEW_THINC": DEPS / "python/new_thinc",
    "PINNED_LIBRARIES": DEPS / "python/pinned",
    "NOTEBOOK_LIBRARIES": DEPS / "python/notebooks",
    "ACTIONLINT": DEPS / "conda/actionlint/bin/actionlint",
    "INTEL_ICD": DEPS / "conda/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd",
    "FLEET_ICDS": f"{ICDS[0]}:{DEPS}/conda/pocl7/etc/OpenCL/vendors/pocl.icd:{ICDS[1]}",
    "CLBLAST_HEADER": package_file("usr/include/clblast_c.h"),
    "CLBLAST_LIBRARY": package_file(f"usr/lib/{os.uname().machine}-linux-gnu/libclblast.so.1"),
    "CLBLAST_TESTS": DEPS / "debian/clblast",
    "PYCLBLAST": DEPS / "python/pyclblast",
    "CHROMIUM": package_file("usr/lib/chromium/chromium"),
    "FASHION_MNIST": package_file("usr/share/datasets/fashion-mnist"),
}
for name, value in DEFAULTS.items():
    os.environ.setdefault(name, str(value))

# Child processes start in other folders, and must find this checkout's package too.
paths = [*os.environ.get("PYTHONPATH", "").split(":"), ROOT / "src" / "python"]
os.environ["PYTHONPATH"] = ":".join(dict.fromkeys(os.path.abspath(p) for p in paths if p))
# Otherwise the folders tests/torch and tests/spacy would pass for packages that are missing.
sys.path.remove(str(Path(__file__).parent))


class IsolatedFile(pytest.File):
    """Stands for a file of tests as one test, which runs pytest on it in another process."""

    def collect(self):
        yield pytest.Function.from_parent(self, name="in_its_own_process", callobj=self.run)

    def run(self):
        subprocess.run([sys.executable, "-m", "pytest", "-q", self.path], check=True)


def pytest_pycollect_makemodule(module_path, parent):
    """Enabling samebits lasts until a process ends, so a file that does so shares none."""
    is_alone = {Path(a.split("::")[0]).resolve() for a in parent.config.args} == {module_path}
    if not is_alone and re.search(r"^ *samebits\.\w+\.enable\(", module_path.read_text(), re.M):
        return IsolatedFile.from_parent(parent, path=module_path)
    return None


@pytest.fixture
def script():
    """Returns a function that runs a script of bench, and parses the JSON that it prints."""

    def run(name, *arguments, **variables):
        return json.loads(
            "".join(printed(ROOT / "bench" / name, *map(str, arguments), **variables))
        )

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
    """Returns variables that choose Intel's runtime, its newer C++ library and the GPU schedule."""
    icd = Path(os.environ["INTEL_ICD"])
    return {
        "OCL_ICD_VENDORS": str(icd),
        "LD_PRELOAD": str(icd.parents[3] / "lib" / "libstdc++.so.6"),
        "SAMEBITS_DEVICE": "intel",
        "SAMEBITS_SCHEDULE": "gpu",
    }


@pytest.fixture
def on_emulated_gpu(tmp_path):
    """Returns variables for a machine with the emulated GPU and PoCL, on which no device is named.
    Its programs can import bench/idle_gpu.py."""
    (vendors := tmp_path / "vendors").mkdir()
    for icd in (ICDS[0], BUILD / "emulated_gpu" / "driver.icd"):
        (vendors / icd.name).symlink_to(icd)
    (compiler,) = DEPS.glob("debian/nvidia/usr/lib/*/nvidia/current/libnvidia-nvvm.so.4")
    return {
        "OCL_ICD_VENDORS": f"{vendors}/",
        "EMULATED_GPU_COMPILER": str(compiler.resolve()),
        "EMULATED_GPU_CACHE": str(BUILD / "emulated_gpu" / "ptx"),
        "SAMEBITS_DEVICE": "",
        "PYTHONPATH": f"{os.environ['PYTHONPATH']}:{ROOT / 'bench'}",
    }
