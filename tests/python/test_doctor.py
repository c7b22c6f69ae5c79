"""samebits doctor, with a planted cause for each problem, and with fake frameworks."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from processes import ROOT, doctor

from samebits import _versions
from samebits._doctor.installation import KNOWN_VARIABLES

SHIM = {"LD_PRELOAD": str(Path(os.environ["SAMEBITS_BUILD"], "libdriver_shim.so"))}
POCL_ICD = os.environ["FLEET_ICDS"].split(":")[0]


@pytest.fixture(autouse=True)
def without_frameworks(tmp_path, monkeypatch):
    """Hides the real PyTorch and spaCy, unless a test has planted its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SAMEBITS_PYTHON", raising=False)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/packages:{os.environ['PYTHONPATH']}")
    plant(
        sitecustomize="import os, sys\n"
        "for name in ('torch', 'spacy'):\n"
        "    if not os.path.exists(f'packages/{name}.py'): sys.modules[name] = None"
    )


def plant(**modules):
    Path("packages").mkdir(exist_ok=True)
    for name, text in modules.items():
        Path("packages", f"{name}.py").write_text(text)


def vendors(**libraries):
    Path("vendors").mkdir()
    for name, library in libraries.items():
        Path("vendors", f"{name}.icd").write_text(f"{library}\n")
    return f"{Path('vendors').absolute()}/"


def pocl():
    return Path(POCL_ICD).read_text().strip()


def test_a_sound_machine_without_frameworks_has_no_problem():
    report = doctor(0)
    assert "6 brief cases give the expected bits" in report["ok verify"]
    assert "every operation passed the probe" in report["ok arithmetic"]
    assert "not installed" in report["skipped PyTorch"] and "skipped spaCy" in report
    assert report["summary"] == "no problems, no warnings"


def test_the_c_program_starts_it_too():
    done = subprocess.run([os.environ["SAMEBITS"], "doctor", "--timeout=0"], capture_output=True)
    assert done.returncode == 2 and b"--timeout is 0, and must be from 1" in done.stderr


def test_wrong_results_are_a_problem():
    fault = {
        "SHIM_FIND": "v_div(get(a), get(b))",
        "SHIM_REPLACE": "get(a) * (1 / get(b))",
        "SHIM_SPARE_PROBE": "1",
    }
    report = doctor(1, **SHIM, **fault)
    assert re.search(
        r"of 6 brief cases give WRONG RESULTS .* Do not train", report["PROBLEM verify"]
    )


def test_a_kernel_that_is_lost_is_a_problem():
    report = doctor(1, **SHIM, SHIM_LOSE="softmax_rows")
    assert "could not run" in report["PROBLEM verify"] and "lost work" in report["PROBLEM verify"]


def test_inexact_arithmetic_is_a_warning():
    report = doctor(0, **SHIM, SHIM_OPTIONS="-cl-fast-relaxed-math")
    assert re.search("times slower: the probe failed .* Remedy", report["warning arithmetic"])
    assert "ok verify" in report and "warning device" not in report


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SAMEBITS_ARITHMETIC": "fast"}, "must be one of: native, own-divide, soft$"),
        ({"SAMEBITS_DEVICE": "absent"}, "no OpenCL device matches .* The devices are 0: "),
        (SHIM | {"SHIM_NO_COMPILER": "1"}, "could not build the kernel .* reinstall the driver"),
        (SHIM | {"SHIM_NO_COMPILER": "1", "SHIM_PTX": "x"}, "Install libnvidia-nvvm.so.4"),
        (SHIM | {"SHIM_GPU": "-", "SHIM_GPU_DEFECT": "busy"}, "not available.* another device"),
        (SHIM | {"SHIM_FULL_DISK": "1"}, "Set POCL_CACHE_DIR to a folder"),
    ],
)
def test_a_device_that_does_not_open_is_a_problem_with_its_remedy(variables, expected):
    assert re.search(expected, doctor(1, **variables)["PROBLEM device"])


def test_a_gpu_without_its_driver_is_a_problem_unless_the_cpu_is_chosen(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    machine = SHIM | {"SHIM_FILE": "/dev/nvidiactl", "SAMEBITS_DEVICE": ""}
    assert "NVIDIA_DRIVER_CAPABILITIES" in doctor(1, **machine)["PROBLEM device"]
    assert "ok verify" in doctor(0, "--device", "cpu", **machine)


def test_without_a_driver_it_says_what_to_install():
    report = doctor(1, OCL_ICD_VENDORS=vendors(gone="libgone.so"), SAMEBITS_CPU_DRIVER="")
    assert "apt install pocl-opencl-icd" in report["PROBLEM drivers"]
    assert re.search("gone.icd does not load: libgone.so: cannot open", report["warning drivers"])


def test_a_driver_that_crashes_is_singled_out():
    source = "#include <stdlib.h>\n__attribute__((constructor)) void crash(void) { abort(); }"
    subprocess.run("cc -shared -fPIC -xc - -o bad.so".split(), input=source.encode(), check=True)  # noqa: SIM905
    problem = doctor(1, OCL_ICD_VENDORS=vendors(bad=Path("bad.so").absolute(), good=pocl()))
    expected = r"OpenCL crashed .*/bad.icd crashed .* OCL_ICD_VENDORS=\S+good.icd"
    assert re.search(expected, problem["PROBLEM drivers"])


def test_a_gpu_that_is_passed_over_is_a_warning():
    machine = SHIM | {"POCL_DEVICES": "basic pthread", "SHIM_GPU": "basic", "SAMEBITS_DEVICE": ""}
    report = doctor(0, **machine, SHIM_GPU_DEFECT="no-subnormals")
    assert re.match("using .* and not .*: it lacks subnormal numbers", report["warning device"])
    report = doctor(0, "--device", "cpu", **machine, SHIM_GPU_DEFECT="busy")
    assert re.search("is not usable: .* not available", report["warning drivers"])


def test_a_kernel_compiler_that_crashes_or_hangs_is_a_problem():
    assert "OpenCL crashed (Aborted)" in doctor(1, **SHIM, SHIM_CRASH="1")["PROBLEM drivers"]
    report = doctor(1, "--timeout", "1", **SHIM, SHIM_AWAIT_FILE="never")
    assert re.search("gave no answer in 1 s.* a larger --timeout", report["PROBLEM drivers"])


def test_an_interrupted_doctor_leaves_no_process():
    plant(torch="import os, time; os.symlink(str(os.getpid()), 'pid'); time.sleep(600)")
    command = [sys.executable, "-m", "samebits", "doctor"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not Path("pid").is_symlink() and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not Path("/proc", os.readlink("pid")).exists()


def test_without_the_opencl_loader_it_says_what_to_install():
    Path("libOpenCL.so.1").touch()
    report = doctor(1, LD_LIBRARY_PATH=os.getcwd())
    assert "apt install ocl-icd-libopencl1" in report["PROBLEM samebits"]


@pytest.mark.parametrize("name", ["SAMEBITS_PREFIX", "SAMEBITS_PYTHON"])
def test_a_variable_that_names_nothing_is_a_problem(name):
    assert f"Unset {name}" in doctor(1, **{name: "/absent"})["PROBLEM samebits"]


@pytest.mark.parametrize("name", ["numpy", "cffi"])
def test_a_broken_dependency_is_a_problem(name):
    plant(**{name: f"raise RuntimeError('{name} is broken')"})
    assert re.search(f"{name} is broken .*--force-reinstall", doctor(1)["PROBLEM samebits"])


def test_a_cache_that_cannot_be_written_and_a_mistyped_variable_are_warnings():
    report = doctor(0, SAMEBITS_CACHE="/dev/null/cache", SAMEBITS_DEVCE="\x1b[2J\udcff")
    assert "set SAMEBITS_CACHE to another folder" in report["warning cache"]
    assert "Rename it to SAMEBITS_DEVICE" in report["warning variables"]
    assert r"\x1b[2J" in report["ok variables"] and report["summary"] == "no problems, 2 warnings"


def test_only_a_variable_that_the_source_reads_is_suggested():
    files = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".c", ".h", ".py")]
    read = {name for path in files for name in re.findall(r'"SAMEBITS_(\w+)"', path.read_text())}
    assert set(KNOWN_VARIABLES) <= read


def test_frameworks_that_fail_or_crash_in_their_import_are_problems():
    plant(torch="raise ImportError('libcudnn.so.9 is missing')", spacy="import os; os.abort()")
    report = doctor(1)
    assert re.search("libcudnn.so.9 is missing .*reinstall 'torch>=", report["PROBLEM PyTorch"])
    assert re.search("crashed .*reinstall 'spacy==", report["PROBLEM spaCy"])
    assert "ok verify" in report and report["summary"] == "2 problems, no warnings"


def test_unsupported_versions_and_a_missing_compiler_are_problems():
    plant(
        torch="__version__ = '1.13.1'", spacy="__version__ = '3.8.2'", thinc="__version__ = '9.1'"
    )
    report = doctor(1, CXX="absent")
    assert re.search("cannot run 1.13.1, .* pip install 'torch>=", report["PROBLEM PyTorch"])
    assert "pip install 'thinc==10.0.*'" in report["PROBLEM spaCy"]
    assert "there is no absent; install g++" in report["PROBLEM compiler"]


def test_the_remedy_installs_the_versions_that_the_package_asks_for():
    assert f'"{_versions.TORCH_REQUIREMENT}"' in (ROOT / "pyproject.toml").read_text()
