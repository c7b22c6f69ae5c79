"""Tests the help and the suggestions for mistyped words, through both entry points."""

import os
import re
import subprocess
import sys

import pytest
from processes import ROOT

ENTRY_POINTS = {"C": [os.environ["SAMEBITS"]], "pip": [sys.executable, "-m", "samebits"]}


def samebits(*arguments, status=0, entry="C"):
    done = subprocess.run(
        [*ENTRY_POINTS[entry], *arguments],
        env=os.environ | {"SAMEBITS_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_every_command_has_help_and_the_man_page_names_it():
    page = (ROOT / "docs" / "samebits.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  ", samebits("help"), re.M)
    assert {"run", "show", "doctor", "verify", "completion", "help"} <= set(commands)
    for command in commands:
        text = samebits("help", command)
        assert text.startswith(f"usage: samebits {command}")
        assert f"example:\n  samebits {command}" in text
        assert text == samebits(command, "--help", entry="pip")
        (section,) = re.findall(rf'^\.SS "?{command}\b(.*?)^\.S[SH] ', page, re.M | re.S)
        # The trainer's many options are left to its help.
        if command not in ("train", "predict"):
            assert set(re.findall(r"--[\w-]+", section)) >= set(
                re.findall(r"^  (--[\w-]+)", text, re.M)
            )


@pytest.mark.parametrize(
    "words, ending",
    [
        ("trian", "did you mean train?"),
        ("rnu train.py", "did you mean run?"),
        ("version", "did you mean --version?"),
        ("help veriffy", "did you mean verify?"),
        ("fly", "see samebits help"),
        ("train.py --epochs 3", "use samebits run train.py"),
        ("python train.py", "use samebits run train.py"),
        ("--expect gpu.trace colab.ipynb", "use samebits run colab.ipynb"),
        ("verify --qick", "did you mean --quick?"),
        ("verify -json", "did you mean --json?"),
        ("verify --zebra", "see samebits help verify"),
        (f"verify --{'q' * 5000}", "see samebits help verify"),
        ("verify --only sofmax", "did you mean softmax?"),
        ("train x --epoch=3", "did you mean --epochs?"),
        ("train x --model LSTM", "did you mean lstm?"),
        ("train x --trace-level op", "did you mean ops?"),
        ("completion fish", "must be one of bash|zsh"),
        ("run --expct gpu.trace train.py", "did you mean --expect?"),
        ("show --rnak=1 gpu.trace", "did you mean --rank?"),
        ("doctor --devcie cpu", "did you mean --device?"),
        ("run --pad train.py", "did you mean --padding-invariant?"),
        ("run --trace-level op train.py", "did you mean ops?"),
        ("run --zebra\x1b train.py", r"--zebra\x1b; see samebits help run"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistyped_word_gets_a_suggestion_if_one_is_close(words, ending):
    assert samebits(*words.split(), status=2).splitlines()[0].endswith(ending)
