"""Tests that the Python entry point starts `run` itself, as safely as the C program does."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def test_run_ignores_the_working_folders_modules_and_passes_a_signal_on(tmp_path):
    (tmp_path / "socketserver.py").write_text("raise SystemExit('imported')")
    script = "import os, time; print(open(f'/proc/{os.getppid()}/cmdline').read()); time.sleep(50)"
    command = [sys.executable, "-m", "samebits", "run", "--stock", sys.executable, "-uc", script]
    variables = os.environ | {"SAMEBITS_PYTHON": sys.executable}
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE) as launcher:
        assert launcher.stdout.readline().decode().split("\0")[:-1] == command
        # Only the main thread may take a signal, as only it can tell who sent one.
        for task in Path(f"/proc/{launcher.pid}/task").iterdir():
            blocked = int((task / "status").read_text().split("SigBlk:")[1].split()[0], 16)
            assert task.name == str(launcher.pid) or blocked >> (signal.SIGINT - 1) & 1
        launcher.terminate()
        assert launcher.wait(20) == -signal.SIGTERM
