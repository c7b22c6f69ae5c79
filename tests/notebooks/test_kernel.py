"""%%samebits and samebits.traced, in a real kernel and in a plain Python session."""

import os
import subprocess
import sys
from pathlib import Path

from notebook_support import (  # noqa: F401
    EXECUTE,
    TRAIN,
    digest_in,
    in_scratch_folder,
    live_kernel,
    notebook,
    run,
    samebits,
)

from samebits._run.traces.records import FAILED, STOPPED, UNPINNED, Reader

IMPORTS = (
    "import copy, random, time\nimport numpy as np, torch\ntorch.manual_seed(3); np.random.seed(4)"
)
MODEL = """torch.manual_seed(5)
model = torch.nn.Sequential(torch.nn.Linear(2, 4), torch.nn.Dropout(0.5))
average, optimizer = copy.deepcopy(model), torch.optim.SGD(model.parameters(), 0.1)
model(torch.ones(2)).sum().backward(); optimizer.step()"""
LOOP = """for step in range(3):
    scale = random.random() + np.random.rand() + np.random.default_rng().random()
    optimizer.zero_grad()
    (model(torch.randn(8, 2)) * scale).sum().backward()
    optimizer.step()
    average[0].bias.data += 1
step * 21"""


def block(options, code=LOOP):
    return f"%%samebits {options}\n{code}"


def saving(number):
    """Returns code with a result that needs no PyTorch, which is slow to import."""
    return f"import numpy, safetensors.numpy as st; st.save({{'x': numpy.array([{number}])}});"


def test_a_kernel_and_samebits_run_check_each_other_on_one_notebook():
    cells = [IMPORTS, "%load_ext samebits", MODEL, block("--trace t --trace-level ops"), MODEL]
    with live_kernel() as kernel:
        shown = [kernel(cell) for cell in cells][3]
        assert "not pinned" in shown and shown.endswith("42")
        recorded = Path("t").read_bytes()
        assert "the traced cell, line 5" in {
            op.source for op in next(Reader(Path("t")).steps()).ops
        }

        # The cell repeats, whatever else the kernel has done.
        kernel("torch.rand(1), random.random(), np.random.default_rng(), torch.nn.Linear(1, 1)")
        kernel(MODEL)
        kernel(cells[3])
        assert Path("t").read_bytes() == recorded

        checked = run("--expect=t", name := notebook(*cells)).stderr
        assert "equal in steps 1 to 3" in checked and digest_in(checked) == digest_in(shown)
        run("--trace=u", name)
        assert Path("t").read_bytes() == recorded and UNPINNED not in Reader(Path("u")).header.about

        def check(options, code=LOOP, **expected):
            kernel(MODEL)
            return kernel(block(options, code), **expected)

        assert "equal in steps 1 to 3" in check("--expect u")
        verdict = check(
            "--expect u --html page.html", LOOP.replace("+= 1", "+= 2"), error="DifferenceError"
        )
        assert "step 2: parameters or buffers outside the optimiser differ" in verdict
        assert "likely cause" not in verdict and "note: a run was in a live kernel" in verdict
        assert "outside the optimiser" in Path("page.html").read_text()
        assert "seed of Python's generator is 1" in check(
            "--expect u --seed 1", error="DifferenceError"
        )
        assert "equal in steps 1 to 2" in check("--expect u --steps 2 --trace part")
        assert kernel("step") == "1" and Reader(Path("part")).end.end == STOPPED

        waiting = f"{LOOP}\nprint('waiting', flush=True); time.sleep(500)"
        for code, expected in [
            (waiting, {"error": "KeyboardInterrupt", "interrupts_at": "waiting"}),
            (f"{LOOP}\n1 / 0", {"error": "ZeroDivisionError"}),
            (f"%%capture\n{LOOP}\n1 / 0", {"error": "ZeroDivisionError"}),
        ]:
            assert "equal" not in check("--expect u --trace broken", code, **expected)
            assert Reader(Path("broken")).end.end == FAILED
            samebits("diff", "broken", "u", status=2)
        assert "equal in steps 1 to 3" in check("--expect u")

        assert "nothing was traced" in check("--trace v", "pass", error="Error")
        assert "restart the kernel" in check("--stock", error="Error")
        assert "restart the kernel" in check("--device other", error="Error")
        check("--expect none", error="FileNotFoundError")
        check("--no-such-option", error="ArgumentError")
        check("train.py", error="ArgumentError")
        assert "--expect is for a block" in kernel("%samebits --expect u", error="ArgumentError")


def test_a_script_gives_the_same_trace_in_a_cell_and_as_a_command():
    digest = digest_in(run("--trace=t", TRAIN, "--steps=2").stderr)
    code = TRAIN.read_text().replace("parse_args()", "parse_args(['--steps=2'])")
    assert digest_in(run("--expect=t", notebook(code)).stderr) == digest
    with live_kernel() as kernel:
        kernel("%load_ext samebits")
        for cell in (code, code, f"!{sys.executable} {TRAIN} --steps 2"):
            assert digest_in(kernel(block("--expect t", cell))) == digest


def test_a_difference_that_the_hash_seed_makes_is_put_down_to_the_kernel():
    cells = ["%load_ext samebits", block("--trace t", saving("hash('a')"))]
    with live_kernel() as kernel:
        for cell in cells:
            kernel(cell)
    verdict = run("--expect=t", name := notebook(*cells), status=1).stderr
    assert "likely cause is a live kernel, which did not pin Python's hash seed" in verdict
    # A kernel that samebits run has started lacks no pin.
    run(*EXECUTE, name)
    assert UNPINNED not in Reader(Path("t")).header.about
    run("--expect=t", name)


def test_samebits_run_lets_blocks_check_themselves_unless_it_traces():
    checks = block("--expect t", saving(1)), block("--expect t", saving(2))
    name = notebook("%load_ext samebits", block("--trace t", saving(1)), *checks)
    for options in ([], ["--steps=1"]):
        verdicts = run(*options, name, status=1).stderr
        assert "equal in all results" in verdicts and "the saved tensors differ" in verdicts
        name = notebook("%load_ext samebits", *checks)
    assert "several traced blocks" in run("--expect=t", name, status=2).stderr


SPACY = """nlp = spacy.blank("en")
nlp.add_pipe("textcat", config={"model": {
    "@architectures": "spacy.TextCatBOW.v3", "exclusive_classes": True, "length": 64,
    "ngram_size": 1, "no_output_layer": False}})
pairs = [("good day", 1), ("bad night", 0)]
examples = [Example.from_dict(nlp.make_doc(t), {"cats": {"A": y, "B": 1 - y}}) for t, y in pairs]
optimizer = nlp.initialize(lambda: examples)
for _ in range(3):
    random.shuffle(examples)
    nlp.update(examples, sgd=optimizer)
nlp("good night").cats"""


def test_spacy_repeats_in_a_kernel_and_under_samebits_run():
    imports = "import random, spacy\nfrom spacy.training import Example"
    cells = [imports, "%load_ext samebits", block("--trace t --trace-level ops", SPACY)]
    with live_kernel() as kernel:
        digest = digest_in([kernel(cell) for cell in cells][-1])
        assert digest_in(kernel(block("--expect t", SPACY))) == digest
        assert "equal in steps 1 to 2" in kernel(block("--expect t --steps 2", SPACY))
    assert "equal in steps 1 to 3" in run("--expect=t", notebook(*cells)).stderr


SESSION = """import samebits, torch
early = torch.ones(2)

class OnCuda(torch.Tensor):
    device = torch.device("cuda")

on_cuda = early.as_subclass(OnCuda)
try:
    samebits.start()
except samebits.Error as error:
    print(error)
del on_cuda

with samebits.traced("--trace", "t"):
    y = torch.rand(3)
    x = y + 1
unrelated = torch.rand(1)
with samebits.traced("--expect", "t"):
    y = torch.rand(3)
    x = y + 1
with samebits.traced("--expect", "t"):
    y = torch.rand(3)
    x = y + 2
"""


def test_a_plain_session_refuses_cudas_tensors_and_compares_what_a_block_assigns():
    done = subprocess.run([sys.executable, "-c", SESSION], capture_output=True, text=True)
    assert done.returncode == 1 and "some tensors are on a CUDA device" in done.stdout
    assert "equal in all results" in done.stderr and "DifferenceError" in done.stderr
    assert "did not pin the tensors and models made before samebits started" in done.stderr


STOCK = """import samebits, torch
samebits.start("--stock")
for option in ("--trace", "--expect"):
    with samebits.traced(option, "t"):
        parameters = {torch.nn.Parameter(torch.rand(1)) for _ in range(3)}
        x = torch.cat([*parameters])
    others = [torch.nn.Parameter(torch.rand(1)) for _ in range(3)]
"""


def test_a_block_of_unmodified_pytorch_repeats_with_the_order_of_its_sets():
    done = subprocess.run([sys.executable, "-c", STOCK], capture_output=True, text=True)
    assert done.returncode == 0 and "equal in all results" in done.stderr, done.stderr[-3000:]
    assert Reader(Path("t")).header.stock


def test_a_block_that_raises_is_no_reference_even_if_the_program_goes_on():
    Path("script.py").write_text(
        "import contextlib, samebits, numpy, safetensors.numpy\n"
        "with contextlib.suppress(ZeroDivisionError), samebits.traced():\n"
        "    safetensors.numpy.save({'x': numpy.ones(1)}); 1 / 0"
    )
    assert "block raised ZeroDivisionError" in run("--trace=t", "script.py", status=2).stderr
    assert not os.path.exists("t")
