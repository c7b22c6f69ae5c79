"""Models and trainers of other libraries, unchanged."""

import json
import os
from pathlib import Path

import pytest
from processes import OLD_CPU, ROOT, printed

TINY = ["--model", "tiny", "--steps", 60, "--rate", 0.003]


def test_a_steady_step_neither_waits_nor_copies():
    (line,) = printed(
        "count_steps.py",
        PYTHONPATH=f"{os.environ['PYTHONPATH']}:{ROOT / 'bench'}",
        LD_PRELOAD=str(Path(os.environ["SAMEBITS"]).with_name("libdriver_shim.so")),
        SHIM_GPU="pthread",
        SAMEBITS_SCHEDULE="cpu",
    )
    counts = json.loads(line)
    for model in ("distilbert", "resnet"):
        assert counts[model]["launches"] > 100
        assert [counts[model][kind] for kind in ("waits", "copies", "host_buffers")] == [0, 0, 0]
    for other in ("a step that prints", "a tensor on the cpu"):
        assert counts[other]["waits"] > 0 and counts[other]["copies"] > 0


@pytest.mark.parametrize(
    ("trainer", "flags", "device"),
    [
        ("trainer", [], "samebits:0"),
        ("lightning", [], "samebits:0"),
        ("trainer", ["--no-cuda"], "cpu"),
    ],
)
def test_trainers_choose_the_device_and_give_one_digest(
    trainer, flags, device, script, sample, on_intel, recorded
):
    elsewhere = on_intel | OLD_CPU if device == "cpu" else {}
    run = script(
        "torch_trainers.py", trainer, sample, *TINY, *flags, CUDA_VISIBLE_DEVICES="", **elsewhere
    )
    assert (run["device"], run["digest"]) == (device, recorded[trainer]) and run["score"] > 0.9


@pytest.mark.parametrize("model", ["tiny", "tiny-t5"])
def test_lora_resumes_and_samples_alike_everywhere(model, script, sample, on_intel, recorded):
    arguments = "torch_language.py", sample, f"--model={model}", "--rate=0.02"
    here, there = script(*arguments), script(*arguments, **on_intel)
    assert here["digest"] == here["resumed"] == there["resumed"] == recorded[f"lora-{model}"]
    assert here["text"] == there["text"] and here["losses"][1] < here["losses"][0]
