"""samebits run on a notebook's file."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from notebook_support import DATA, LOOP, TRAIN, code_cell, in_scratch_folder, notebook, run  # noqa: F401

from samebits._run.traces.records import FAILED, STOPPED, Reader

MARKDOWN = {"cell_type": "markdown", "metadata": {"id": "a1"}, "source": "# Größe\nraise it"}
RAW = {"cell_type": "raw", "metadata": {}, "source": ["raise it"]}
SAVE = "from safetensors.numpy import save_file; save_file({'x': np.ones(2)}, 'x.safetensors')"


def test_a_notebook_as_people_save_it_runs_in_its_folder_and_stays_as_it_is():
    cells = [
        MARKDOWN,
        "%matplotlib inline\n%load_ext autoreload\n%autoreload 2\n%pip --version",
        "import asyncio, sys, neighbour, matplotlib.pyplot as plt\nplt.plot([1]); plt.show()",
        RAW,
        "\n%%time\nfrom tqdm import auto, notebook\nn=sum([*auto.trange(3), *notebook.trange(3)])",
        "!exit 3\ndef greet(name):\n    !echo hello {name} '{{n}}'\ngreet('you')",
        "await asyncio.sleep(0)\ndisplay([n])\n6 * 7",
        code_cell("raise SystemExit(9)", tags=["skip-execution"]),
        "print('got', _, Out[5], sys.argv[1:], __name__, neighbour.VALUE, open('data').read())",
    ]
    colab = {"colab": {"provenance": [], "gpuType": "T4"}, "accelerator": "GPU", "widgets": {}}
    path = Path(notebook(*cells, name="in here/a.ipynb", encoding="utf-8-sig", **colab))
    path.with_name("neighbour.py").write_text("VALUE = 5")
    path.with_name("data").write_text("text")
    before = path.read_bytes()
    output = run(path, "--epochs").stdout
    assert "got 42 42 ['--epochs'] __main__ 5 text" in output
    assert all(text in output for text in ("pip ", "Wall time", "hello you {n}", "[6]", "<Figure"))
    assert path.read_bytes() == before and not Path("jupyter").exists()


def test_a_notebook_of_format_3_runs():
    cell = {"cell_type": "code", "input": ["print(6 * 7)"], "language": "python", "outputs": []}
    contents = {"metadata": {}, "nbformat": 3, "worksheets": [{"cells": [cell]}]}
    Path("old.ipynb").write_text(json.dumps(contents))
    assert run("old.ipynb").stdout == "42\n"


@pytest.mark.parametrize(
    ("cell", "status", "message"),
    [
        ("\n\n1 / 0", 1, "train.ipynb, cell 3 raised ZeroDivisionError"),
        ("%%capture\n1 / 0", 1, "ZeroDivisionError: division by zero"),
        ("%no_such_magic", 1, "no_such_magic"),
        ("if (", 1, "SyntaxError"),
        ("raise SystemExit(7)", 7, ""),
        ("raise KeyboardInterrupt", -signal.SIGINT, "KeyboardInterrupt"),
    ],
)
def test_a_cell_that_raises_ends_the_run_as_it_would_a_script(cell, status, message):
    name = notebook(MARKDOWN, f"import numpy as np; {SAVE}", cell, "print('too far')")
    done = run("--trace", "t", name, status=status)
    assert message in done.stderr and "too far" not in done.stdout
    assert not Path("t").exists()


def test_a_file_that_cannot_run_is_named_with_the_cause():
    Path("cut.ipynb").write_text(Path(notebook("1")).read_text()[:-20])
    assert "cut.ipynb is damaged" in run("cut.ipynb", status=2).stderr
    assert "none.ipynb" in run("none.ipynb", status=2).stderr
    assert "is in R" in run(notebook("1", kernelspec={"language": "R"}), status=2).stderr
    Path("hidden").mkdir()
    Path("hidden/nbformat.py").write_text("raise ImportError('it is missing')")
    without = {"PYTHONPATH": f"{os.path.abspath('hidden')}:{os.environ['PYTHONPATH']}"}
    assert "pip install ipython nbformat" in run(notebook("1"), status=2, **without).stderr


@pytest.mark.parametrize("stock", [[], ["--stock"]])
def test_steps_stop_within_a_cell_and_a_verdict_names_the_cell_and_line(stock):
    name = notebook(MARKDOWN, DATA, LOOP.format(2), "print('too far')")
    done = run(*stock, "--trace-level=ops", "--steps=2", "--trace=t", name)
    assert done.stdout.count("stepped") == 1 and "too far" not in done.stdout
    assert "Traceback" not in done.stderr and (trace := Reader(Path("t"))).end.end == STOPPED
    assert "train.ipynb, cell 2, line 7" in {op.source for op in next(trace.steps()).ops}
    notebook(MARKDOWN, DATA, LOOP.format(3))
    verdict = run(*stock, "--expect=t", name, status=1).stderr
    assert "in aten.mul, at train.ipynb, cell 3, line 4\n" in verdict


def test_what_ipython_keeps_of_outputs_is_not_compared():
    Path("script.py").write_text("import torch\nx = torch.ones(2) * 3")
    run("--trace=t", "script.py")
    run("--expect=t", notebook("import torch\ntorch.ones(2)", "x = _ * 3\nx + 1"))


def test_a_command_that_trains_is_traced_and_ends_the_notebook_if_it_stops_or_fails():
    command = f"!{sys.executable} {TRAIN} --steps 2"
    name = notebook(f"{command}\nprint('too far')")
    assert "too far" not in run("--steps=1", "--trace=t", name).stdout
    assert Reader(Path("t")).lengths == {0: 1}
    done = run("--trace=t", notebook(f"{command} --save none/weights"), status=1)
    assert "CalledProcessError" in done.stderr and Reader(Path("t")).end.end == FAILED
