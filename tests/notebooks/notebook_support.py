"""Writes notebooks, and runs them under samebits run or cell by cell in a real kernel."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import ROOT

# They come last, so that NumPy and the others are those that PyTorch's tests use.
sys.path.append(os.environ["NOTEBOOK_LIBRARIES"])
LIBRARIES = {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{os.environ['NOTEBOOK_LIBRARIES']}"}
TRAIN = ROOT / "docs" / "train.py"
EXECUTE = [sys.executable, "-c", "from nbclient.cli import main; main()"]  # jupyter execute
DATA = """import torch
class Points(torch.utils.data.Dataset):
    def __len__(self): return 8
    def __getitem__(self, index): return torch.rand(2)
class Net(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x)
model = Net(2, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
"""
LOOP = """
%%time
for points in torch.utils.data.DataLoader(Points(), 2, num_workers=1):
    (model(points) * {}).sum().backward()
    optimizer.step()
    print("stepped")
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)


def code_cell(source, **metadata):
    members = {"execution_count": None, "outputs": [], "source": source.splitlines(keepends=True)}
    return {"cell_type": "code", "metadata": metadata, **members}


def notebook(*cells, name="train.ipynb", encoding="utf-8", **metadata):
    """Saves a notebook, and returns its name. A cell is its code, or all its members."""
    cells = [code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    contents = {"cells": cells, "metadata": kernel | metadata, "nbformat": 4, "nbformat_minor": 0}
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(contents, indent=1), encoding=encoding)
    return name


def samebits(*arguments, status=0, **variables):
    command = [sys.executable, "-m", "samebits", *map(str, arguments)]
    variables = os.environ | LIBRARIES | variables
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, (done.stdout + done.stderr)[-3000:]
    return done


def run(*arguments, **options):
    return samebits("run", *arguments, **options)


def digest_in(text):
    (digest,) = re.findall(r"samebits: digest (\w{64})", text)
    return digest


class Kernel:
    def __init__(self, manager, client):
        self._manager, self._client = manager, client

    def __call__(self, cell, error=None, interrupts_at=None):
        """Runs a cell, which must raise that error, and returns what it has shown."""
        parts = []

        def note(message):
            content = message["content"]
            text = content.get("text") or content.get("data", {}).get("text/plain", "")
            parts.append(text + "\n".join(content.get("traceback", ())))
            if interrupts_at and interrupts_at in content.get("text", ""):
                self._manager.interrupt_kernel()

        reply = self._client.execute_interactive(
            cell, output_hook=note, timeout=600, stop_on_error=False
        )
        assert reply["content"].get("ename") == error, "".join(parts)[-3000:]
        return "".join(parts)


@contextmanager
def live_kernel():
    from jupyter_client import KernelManager

    manager = KernelManager(transport="ipc", ip="kernel")
    manager.start_kernel(env=os.environ | LIBRARIES)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        yield Kernel(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
