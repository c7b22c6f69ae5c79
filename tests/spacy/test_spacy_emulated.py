"""A few steps on part of each real data set, here and on an emulated CPU without AVX or FMA."""

import csv
import json
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SAMEBITS_DATA", ""))
EMULATOR = ["--emulator", "qemu-x86_64-static -cpu Nehalem"]
STEPS = ["--training.max_steps", 3, "--training.eval_frequency", 3]
pytestmark = pytest.mark.skipif(not DATA.parts, reason="SAMEBITS_DATA is not set")


def entities(path):
    texts = (DATA / "wnut17" / "emerging.dev.conll").read_text(encoding="utf-8").split("\n\n")
    path.write_text("\n\n".join(texts[:30]), encoding="utf-8")


def intents(path):
    with open(DATA / "banking77" / "train.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows[:600:15])


def several_intents(path):
    path.write_text(json.dumps(json.loads((DATA / "nlupp-banking/fold0.json").read_bytes())[:12]))


@pytest.mark.parametrize(
    ("component", "write", "name"),
    [
        ("ner", entities, "data.conll"),
        ("textcat", intents, "data.csv"),
        ("textcat_multilabel", several_intents, "data.json"),
    ],
)
def test_stock_differs_on_an_older_cpu_and_ours_does_not(component, write, name, script, tmp_path):
    write(data := tmp_path / name)
    run = ["spacy_models.py", component, "--train", data, "--dev", data, *STEPS]
    # As in the fleet, each kernel is compiled in one form only.
    old = script(*run, *EMULATOR, POCL_WORK_GROUP_SPECIALIZATION="0")
    assert old["digest"] == script(*run)["digest"]
    stock = [script(*run, "--stock", *more) for more in ([], EMULATOR)]
    assert stock[0]["digest"] != stock[1]["digest"]
