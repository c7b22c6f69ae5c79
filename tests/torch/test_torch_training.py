import os
import subprocess

import pytest
from processes import OLD_CPU


@pytest.mark.parametrize(("model", "epochs"), [("lstm", 12), ("cnn", 1), ("transformer", 3)])
def test_one_digest_everywhere_and_it_learns(
    model, epochs, script, sample, on_intel, recorded, tmp_path
):
    data = os.environ["FASHION_MNIST"] if model == "cnn" else sample
    run = ["torch_models.py", model, data, "--epochs", epochs, "--rows", 1200]
    here = script(*run, "--trace", tmp_path / "a")
    assert here["score"] > (0.4 if model == "cnn" else 0.7)
    there = script(*run, "--trace", tmp_path / "b", "--device", "cuda", **OLD_CPU, **on_intel)
    assert there["digest"] == here["digest"] == recorded[model]
    diff = [os.environ["SAMEBITS"], "diff", tmp_path / "a", tmp_path / "b"]
    assert b"\nequal" in subprocess.run(diff, capture_output=True, check=True).stdout


def test_stock_pytorch_differs_there(script, sample):
    run = ["torch_models.py", "lstm", sample, "--stock"]
    assert script(*run)["digest"] != script(*run, **OLD_CPU)["digest"]
