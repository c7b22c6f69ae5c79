"""A saved LSTM loads into stock PyTorch, and gives the scores of `samebits predict` there."""

import json
import os
import subprocess
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file

SAMPLE = Path(__file__).parent.parent / "data" / "sample.csv"
TEXTS = ["the lamp", "i was charged twice for the sofa", "return"]


def samebits(*arguments, text=None):
    command = [os.environ["SAMEBITS"], *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_a_stacked_bidirectional_lstm(tmp_path):
    options = "--bidirectional --layers 2 --dropout 0.2 --embedding 6 --hidden 5 --epochs 9"
    samebits("train", SAMPLE, *options.split(), "--out", tmp_path)
    table = "\n".join(["text", *TEXTS])
    rows = samebits("predict", tmp_path, "-", "--format", "jsonl", "--all-scores", text=table)
    with safe_open(tmp_path / "model.safetensors", "pt") as file:
        vocabulary = json.loads(file.metadata()["vocabulary"])
    model = torch.nn.Module()
    model.embedding = torch.nn.Embedding(len(vocabulary), 6)
    model.lstm = torch.nn.LSTM(6, 5, num_layers=2, bidirectional=True)
    model.output = torch.nn.Linear(10, 4)
    model.load_state_dict(load_file(tmp_path / "model.safetensors"))
    for text, row in zip(TEXTS, rows.splitlines(), strict=True):
        tokens = torch.tensor([vocabulary.index(w) if w in vocabulary else 1 for w in text.split()])
        _, (hidden, _) = model.lstm(model.embedding(tokens))
        theirs = model.output(hidden[-2:].flatten()).softmax(0)
        ours = torch.tensor(list(json.loads(row)["scores"].values()))
        assert torch.allclose(ours, theirs, atol=1e-6)
