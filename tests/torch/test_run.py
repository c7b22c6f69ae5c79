"""samebits run, on programs of PyTorch and spaCy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from action_runner import ARTIFACT_URL, WORKFLOW, Runner
from processes import OLD_CPU, ROOT

from samebits._run.traces.comparison import diff
from samebits._run.traces.records import End, Reader, Writer

PROGRAMS, TRAIN = ROOT / "tests" / "programs", ROOT / "docs" / "train.py"
MISTAKES = {
    "rate": "step 3: the learning rate is 0.002 against 0.001",
    "draw": "step 3: an extra random draw from PyTorch's generator",
    "eval": "step 3: dropout is in eval mode against train mode, at DistilBert",
    "frozen": "step 3: the number of parameters with gradients is 23 against 24",
    "data": ": the batch differs, first in input_ids of DistilBert",
    "unseeded": ": the batch differs",
    "version": "step 1: another version of a library: losses 1.1 against 1.0",
    "seed": "step 1: the initial weights differ\n  the seed of PyTorch's generator is 2 and then",
    "dropout": "embeddings.dropout.p is 0.2 against 0.1",
    "stale": "step 2: zero_grad, which clears the gradients, is missing against done",
    "decay": "step 1: the weight decay is 0.1 and 0.0 against 0.0",
    "clipping": "step 1: the limit for clipping gradients is 0.01 against 1.0",
    "accumulation": "the number of backward passes is 2 against 1",
    "optimiser": "step 1: the optimiser is SGD against AdamW",
    "constant": "to find the op, record both runs with --trace-level ops",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMEBITS_PYTHON", sys.executable)


def samebits(*arguments, status=0, **variables):
    command = [os.environ["SAMEBITS"], *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=500
    )
    assert done.returncode == status, done.stderr[-3000:]
    return done.stdout + done.stderr


def digest_in(output):
    return re.fullmatch(r"samebits: digest (\w{64})", output.splitlines()[-1])[1]


def trainings_with(*mistakes, level):
    """The program's one trace, cut where each training starts."""
    samebits("run", "--trace=all", f"--trace-level={level}", PROGRAMS / "mistakes.py", *mistakes)
    whole, names, writers = Reader(Path("all")), iter(mistakes), []
    for step in whole.steps():
        if step.start:
            writers.append(Writer(Path(next(names)).open("wb"), whole.header))  # noqa: SIM115
        writers[-1].step(step)
    for writer in writers:
        writer.close(End())
    return {name: Reader(Path(name)) for name in mistakes}


def test_each_mistake_in_a_trainer_script_is_named():
    traces = trainings_with("none", "again", *MISTAKES, level="steps")
    assert diff(traces["again"], traces["none"]).status == 0
    for name, words in MISTAKES.items():
        verdict = diff(traces[name], traces["none"])
        text = "\n".join(verdict.lines)
        assert verdict.status == 1 and words in text and "arithmetic" not in text, text


def test_at_the_level_of_ops_the_module_and_the_line_are_named():
    trainings_with("none", "constant", "rate", level="ops")
    lines = (PROGRAMS / "mistakes.py").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(lines) if "1.001" in text)
    found = samebits("diff", "constant", "none", status=1)
    assert re.search(
        rf"step 3: .*aten.mul in \w+.pre_classifier, at .*mistakes.py, line {line}", found
    )
    ops = diff(Reader(Path("constant")), Reader(Path("none"))).ops
    assert "1.001" in next(op["code"] for op in ops if op["outputs_differ"])
    found = samebits("diff", "rate", "none", status=1)
    assert "the learning rate" in found and "at fault" not in found


def follow_the_tutorial(elsewhere):
    """What is to be the GPU's run is another implementation's."""
    text = "".join(
        re.findall(r"```console\n(.*?)```", (ROOT / "docs/getting-started.md").read_text(), re.S)
    )
    parts = re.findall(r"\$ (\w+=\w+ )?samebits (.*)\n([^$]*)", text)
    for assignment, command, shown in parts:
        variables = dict([assignment.strip().split("=")]) if assignment else {}
        variables |= elsewhere if "--trace gpu.trace" in command else {}
        output = samebits(*command.split(), status=int(": step " in shown), **variables)
        assert shown.strip() in output and "warning" not in output
        assert ("last loss" in output) == ("digest" in shown)


def test_the_tutorial_checks_another_devices_run(on_intel, recorded):
    shutil.copy(TRAIN, "train.py")
    follow_the_tutorial(on_intel | OLD_CPU)

    stored = ROOT / "tests" / "data" / "stored" / "run.trace"
    samebits("run", "--expect", stored, "train.py", "--steps", 3, "--save", "checkpoint")
    output = samebits("run", "--expect", "gpu.trace", "train.py", "--resume", "checkpoint")
    assert "equal in steps 4 to 20" in output and digest_in(output) == recorded["run"]


def test_the_readmes_transcript_is_whole_apart_from_the_devices(on_intel):
    def without_devices(text):
        return sorted(re.sub("(samebits: devices?:).*", r"\1", text).splitlines())

    Path("docs").mkdir()
    shutil.copy(TRAIN, "docs")
    (transcript,) = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    parts = re.findall(r"\$ samebits (.*)\n([^$]*)", transcript)
    assert len(parts) == 3
    for command, shown in parts:
        variables = on_intel if "--expect" in command else {}
        output = samebits(*command.split(), status=int("different" in shown), **variables)
        assert without_devices(output) == without_devices(shown)


def test_the_workflows_action_passes_an_equal_run_and_fails_a_different_one(tmp_path):
    """The Action starts with an empty cache of kernels, so --stock saves a minute of compiling."""
    shutil.copy(TRAIN, "train.py")
    samebits("run", "--stock", "--trace-level=steps", "--trace=gpu.trace", "train.py")
    inputs, runner = WORKFLOW["jobs"]["check"]["steps"][-1]["with"], Runner(tmp_path / "runner")
    job = runner.run(inputs | {"run": f"--stock {inputs['run']}"}, skip=["install"])
    assert not job.has_failed and job.outputs["status"] == "0", job.log
    assert "equal in steps 1 to 10" in job.summary and "::error" not in job.log

    changed = {"run": "--stock train.py --rate 0.02", "artifact-name": "red"}
    job = runner.run(inputs | changed, skip=["install"])
    assert job.has_failed and job.outputs["status"] == "1", job.log
    assert "the learning rate is 0.02 against 0.01" in job.summary
    assert job.outputs["artifact-url"] == ARTIFACT_URL and ARTIFACT_URL in job.summary
    assert job.artifacts == {"red": ["ci.trace", "report.html", "summary.md"]}
    assert "learning rate" in Path(job.outputs["report"]).read_text()
    assert "learning rate" in samebits("diff", job.outputs["trace"], "gpu.trace", status=1)


def test_stock_pytorch_shows_the_op_that_follows_the_number_of_threads():
    samebits("run", "--stock", "--trace=one", PROGRAMS / "long_sum.py", 1, SAMEBITS_DEVICE="none")
    assert Reader(Path("one")).lengths == {0: 3}
    found = samebits("run", "--stock", "--expect=one", PROGRAMS / "long_sum.py", 2, status=1)
    assert re.search(
        r"equal inputs give different outputs in aten.\w+ in .*Sequential.\d, at", found
    )
    assert "long_sum.py, line" in found and "number of threads is 2 against 1" in found
    assert "--stock" in samebits("run", "--expect=one", "true", status=2)


def test_a_job_behind_torchrun_names_the_rank():
    job = (
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    )
    assert digest_in(
        samebits("run", "--trace=job", *job, PROGRAMS / "job.py", GLOO_SOCKET_IFNAME="lo")
    )
    assert Reader(Path("job")).lengths == {0: 3, 1: 3}
    found = samebits(
        "run", "--expect=job", *job, PROGRAMS / "job.py", "shift", status=1, GLOO_SOCKET_IFNAME="lo"
    )
    assert "step 2, rank 1: the batch differs" in found


def test_spacy_train_is_traced_and_checked(sample):
    sys.path.insert(0, str(ROOT / "bench"))
    from spacy_models import prepare

    prepare(Path.cwd(), "textcat", [sample], [sample])
    train = "-m", "spacy", "train", "config.cfg", "--training.max_steps=3"
    output = samebits("run", "--trace=a", "--trace-level=ops", *train)
    assert digest_in(output) and Reader(Path("a")).lengths == {0: 4}
    found = samebits("run", "--expect=a", *train, "--training.optimizer.learn_rate=0.002", status=1)
    assert "step 1: the learning rate is 0.002 against 0.001" in found


def test_the_fixture_keeps_a_snapshot():
    def pytest_says(rate, *flags):
        call = f"samebits_snapshot('--steps=2', {str(TRAIN)!r}, '--rate={rate}')"
        Path("test_it.py").write_text(f"def test_it(samebits_snapshot): {call}")
        command = [sys.executable, "-B", "-m", "pytest", "-p", "samebits.pytest_plugin", *flags]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert "record it with --samebits-update" in pytest_says(0.1)
    assert "1 passed" in pytest_says(0.1, "--samebits-update")
    assert Reader(Path("traces/test_it/test_it.trace")).lengths == {0: 2}
    assert "the learning rate is 0.2 against 0.1" in pytest_says(0.2)


class Unsafe:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_files_of_torch_save_are_compared_and_never_run():
    import torch

    state = {
        "model": {"w": torch.ones(2, 2, dtype=torch.bfloat16).T},
        "groups": [{"lr": 0.1}, None],
    }
    torch.save(state, "a.pt")
    state["model"]["w"][1, 0] = 2
    torch.save(state, "b.pt")
    torch.save(Unsafe(), "unsafe.pt")
    found = samebits("diff", "a.pt", "b.pt", status=1)
    assert (
        "model.w: 1 of 4 elements differ; first at index 2" in found and "1 of 3 tensors" in found
    )
    assert "cannot be loaded safely" in samebits("diff", "unsafe.pt", "a.pt", status=2)
    assert not Path("ran").exists()
