"""samebits run, on programs that need neither PyTorch nor spaCy."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from samebits._run.traces.records import FAILED, FINISHED, End, Header, Step, Writer

RUN = [os.environ["SAMEBITS"], "run"]
DRAWS = """import multiprocessing, random, numpy as np
def draws(number): return random.random(), np.random.default_rng().random()
print(hash("a"), np.random.rand(), random.Random().random(), np.random.RandomState().rand())
print(*draws(0), *draws(0))
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool: print(*pool.map(draws, [0])[0])
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMEBITS_PYTHON", sys.executable)


def run(*arguments, script=None, **options):
    if script:
        Path("script.py").write_text(script)
    return subprocess.run([*RUN, *arguments], capture_output=True, text=True, timeout=60, **options)


def a_trace(name="t", end=FINISHED, **members):
    writer = Writer(Path(name).open("wb"), Header())  # noqa: SIM115
    writer.step(Step("start"))
    writer.close(End(end, **members))
    return Path(name).read_bytes()


@pytest.mark.parametrize("form", [["script.py"], ["-m", "script"], [sys.executable, "script.py"]])
def test_arguments_streams_and_the_status_pass_through(form):
    script = "import sys; print(sys.argv[1:], input(), 'numpy' in sys.modules); sys.exit(7)"
    done = run(*form, "--steps", "-m", "a b", "--", script=script, input="typed\n")
    assert (done.returncode, done.stdout) == (7, "['--steps', '-m', 'a b', '--'] typed False\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_reaches_the_program_and_its_death_is_passed_on(number):
    script = "import time; print(flush=True); time.sleep(50)"
    with subprocess.Popen(
        [*RUN, sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(number)
        assert launcher.wait(20) == -number


def test_a_seed_repeats_every_generator_and_keeps_them_apart():
    first, again, other = (run("--seed", seed, "script.py", script=DRAWS) for seed in "112")
    numbers = first.stdout.split()
    assert first.stdout == again.stdout and "warning" not in first.stderr
    assert len(set(numbers)) == len(numbers) == 12
    assert set(numbers) & set(other.stdout.split()) == {numbers[0]}


def test_what_is_left_unseeded_is_seeded_as_by_0_but_for_temporary_names():
    script = DRAWS + "import sys, tempfile; print(tempfile.mktemp(), file=sys.stderr)"
    plain, seeded = run("script.py", script=script), run("--seed=0", "script.py")
    assert plain.stdout == seeded.stdout and "warning" not in plain.stderr
    assert plain.stdout.split()[1] == str(np.random.RandomState(0).rand())
    assert plain.stderr != seeded.stderr


def test_listings_are_sorted_and_new_arrays_are_zero():
    names = [f"{number * 7 % 20:02}.txt" for number in range(20)]
    Path("data").mkdir()
    for name in names:
        Path("data", name).touch()
    script = """import glob, os, pathlib, pickle, shutil, numpy as np
print(*os.listdir("data"))
print(*next(os.walk("data"))[2])
print(*glob.glob("*.txt", root_dir="data"))
print(*(path.name for path in pathlib.Path("data").rglob("*")))
assert shutil.rmtree.avoids_symlink_attacks and pickle.loads(pickle.dumps(os.listdir)) is os.listdir
for size in (9, 9000):
    np.full(size, 7.0)
    assert not np.empty(size).any() and not np.empty_like(np.full(size, 7.0) + 1).any()
assert np.empty(1, object)[0] is None
"""
    done = run("script.py", script=script)
    assert done.returncode == 0 and done.stdout.splitlines() == [" ".join(sorted(names))] * 4


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="glibc chooses by the CPU only there")
def test_the_math_library_computes_as_on_a_cpu_without_fused_multiply_adds():
    script = """import math
print(hash(tuple(f(i / 977) for i in range(1, 60000) for f in (math.exp, math.log, math.sin))))"""
    old_cpu = os.environ | {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-AVX,-FMA,-FMA4"}
    expected = subprocess.check_output([sys.executable, "-c", script], env=old_cpu, text=True)
    assert run("script.py", script=script).stdout == expected


def test_a_child_with_an_environment_of_its_own_stays_under_samebits():
    Path("child.py").write_text("import random; print(random.random(), hash('a'), flush=True)")
    script = """import os, subprocess, sys
import child
command = [sys.executable, "child.py"]
subprocess.run(command, env={"PYTHONPATH": "."})
subprocess.run("PYTHONPATH=. python3 child.py", shell=True)
os.environ["PYTHONPATH"] = "."
subprocess.run(command)
os.environ.clear()
subprocess.run(command)
os.execve(command[0], command, {})
"""
    first, *others = run("script.py", script=script).stdout.splitlines()
    assert others == [first] * 5


def test_questions_about_the_machine_are_answered_from_the_trace(monkeypatch):
    folder = Path("long" * 50).absolute()  # far beyond what a socket's path may have
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    script = """import multiprocessing, os
print(multiprocessing.cpu_count(), len(os.sched_getaffinity(0)), os.sysconf("SC_PAGESIZE"))"""
    a_trace(machine={"os.cpu_count()": "96", "os.sched_getaffinity()": "[1, 2, 3]"})
    done = run("--expect=t", "script.py", script=script)
    assert done.stdout.split() == ["96", "3", str(os.sysconf("SC_PAGESIZE"))]


def test_saved_arrays_are_traced_and_compared():
    script = """import sys, numpy as np
from safetensors.numpy import save_file
save_file({"w": np.full(2, float(sys.argv[1]))}, "w.safetensors")"""
    a_trace()
    assert run("--trace=t", "script.py", "0", script=script).returncode == 0
    assert "equal in all results" in run("--expect=t", "script.py", "0").stderr
    done = run("--expect=t", "script.py", "-0")
    assert done.returncode == 1 and "saved tensors differ, first in w.safetensors" in done.stderr


def test_the_device_is_named_first_and_passed_on():
    script = (
        "import os, samebits; print(samebits.device_info()['name'], os.getenv('SAMEBITS_DEVICE'))"
    )
    done = run("--device=cpu", "script.py", script=script)
    name, chosen = done.stdout.strip().rsplit(" ", 1)
    assert done.stderr.startswith(f"samebits: device: {name} (CPU)") and chosen == "cpu"


def test_numpy_keeps_to_its_baseline_and_the_interpreters_own_startup_runs(monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('own')")
    monkeypatch.setenv("PYTHONPATH", f"{Path('site').absolute()}:{os.environ['PYTHONPATH']}")
    script = "import numpy; print(numpy.show_config('dicts')['SIMD Extensions'].get('found', []))"
    assert run("script.py", script=script).stdout.split()[-2:] == ["own", "[]"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "name a script"),
        (["--steps", "0", "true"], 2, "must be from 1"),
        (["no-such-command"], 127, "cannot run no-such-command"),
        (["--trace", "t", "true"], 2, "no optimiser step"),
        (["--trace", "missing/t", "true"], 2, "missing/t"),
        (["--device", "no such device", "true"], 2, "no such device"),
        (["--expect", "crashed", "true"], 2, "crashed or was killed"),
        (["--expect", "t", "false"], 2, "failed with status 1"),
        (["--expect", "t", "sh", "-c", "kill -SEGV $$"], 2, "failed with signal 11"),
        (["--expect", "t", "no-such-command"], 2, "cannot run"),
        (["true", "--expect", "t"], 2, "stands after the program's name"),
        (["-m", "this", "--expect=t"], 2, "stands after the program's name"),
        (["--", "true", "--expect", "t"], 0, "no digest"),
        (["true", "--expect", __file__], 0, "no digest"),
        (["--expect", "absent", "true"], 2, "absent"),
        (["--expect", __file__, "true"], 2, "no trace of samebits run"),
    ],
)
def test_what_cannot_run_is_named(arguments, status, cause):
    a_trace()
    a_trace("crashed", FAILED)
    done = run(*arguments)
    assert done.returncode == status and cause in done.stderr and "Traceback" not in done.stderr


def test_a_trace_replaces_only_a_trace_and_only_with_results():
    assert "is no trace" in run("--trace", "script.py", "true", script="kept").stderr
    assert Path("script.py").read_text() == "kept"
    kept = a_trace()
    for program in ("true", "no_such_script.py"):
        assert run("--trace", "t", program).returncode == 2 and Path("t").read_bytes() == kept
