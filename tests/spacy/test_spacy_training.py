import csv
import os
import re
from itertools import pairwise

import pytest
from processes import ROOT, printed

# The other series of Thinc that must give the same digests.
NEW_THINC = {"PYTHONPATH": f"{os.environ['NEW_THINC']}:{os.environ['PYTHONPATH']}"}

SHORT = [
    "--training.max_steps",
    24,
    "--training.eval_frequency",
    24,
    "--training.optimizer.learn_rate",
    0.005,
]


def write_entities(path, sample):
    with open(sample, newline="", encoding="utf-8") as file:
        texts = [re.findall(r"\w+", row["text"]) for row in csv.DictReader(file)]
    lines = (
        "".join(
            f"{w}\t{'B-THING' if before == 'the' else 'O'}\n"
            for before, w in pairwise(["", *words])
        )
        for words in texts
        if words
    )
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("component", ["pipeline", "ner", "textcat", "textcat_multilabel"])
def test_one_digest_everywhere_and_it_learns(
    component, script, sample, on_intel, recorded, tmp_path
):
    data = sample if "textcat" in component else write_entities(tmp_path / "entities", sample)
    run = ["spacy_models.py", component, "--train", data, "--dev", data, *SHORT]
    here = script(*run, *(["--gpu-id", 0] if component == "pipeline" else []))
    assert here["score"] > 0.6
    elsewhere = script(*run, **on_intel, **NEW_THINC)
    assert elsewhere["digest"] == here["digest"] == recorded[component]


def test_the_new_thinc_gives_the_recorded_digests_of_the_optimisers():
    program = "import thinc, pinned.spacy_digests as cases; print(thinc.__version__); cases.main()"
    version, *lines = printed("-c", program, **NEW_THINC)
    assert version.startswith("10.")
    assert lines == (ROOT / "tests" / "data" / "spacy_digests.txt").read_text().splitlines()


UNKNOWN_VERSION = """
import numpy as np, thinc
thinc.__version__ = "10.1.0"
import spacy, samebits.spacy
from thinc.api import Adam, Linear
samebits.spacy.enable()
nlp, x = spacy.blank("en"), np.ones((2, 2), "f")
print(len(nlp("It still tokenises.")))
nlp.add_pipe("ner")
layer = Linear(2, 2)
for compute in (
    nlp.initialize,
    lambda: layer(x, False),
    lambda: layer.predict(x),
    lambda: layer.begin_update(x),
    lambda: Adam()((0, "W"), x, x),
    spacy.require_gpu,
):
    try:
        compute()
    except samebits.NotCoveredError as error:
        print(error)
"""


def test_an_unknown_version_stops_only_at_its_arithmetic():
    tokens, *errors = printed("-c", UNKNOWN_VERSION)
    assert tokens == "4" and len(errors) == 6
    assert all("this is 10.1.0" in x and "pip install 'thinc==10.0.*'" in x for x in errors)
