"""Three ordinary PyTorch training scripts. Only --stock decides whether they run on samebits.
Prints a JSON object with the weights' digest, the test accuracy and the seconds of training."""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import corpora
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

import samebits.torch

LENGTH = 70


def read_texts(path: Path, columns: list[str], label: str, length: int) -> tuple[Tensor, Tensor]:
    rows = corpora.read_csv(path)
    texts = [
        re.findall(r"[\w']+", " ".join(row[c] for c in columns).lower())[:length] for row in rows
    ]
    counts = Counter(word for text in texts for word in text)
    tokens = {word: 2 + i for i, word in enumerate(w for w in counts if counts[w] > 1)}
    labels = sorted({row[label] for row in rows})
    padded = [[0] * (length - len(text)) + [tokens.get(word, 1) for word in text] for text in texts]
    return torch.tensor(padded), torch.tensor([labels.index(row[label]) for row in rows])


def read_images(folder: Path) -> tuple[Tensor, Tensor]:
    def read(name: str, header: int) -> Tensor:
        content = gzip.decompress((folder / f"train-{name}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(content, np.uint8, offset=header))

    return read("images-idx3", 16).view(-1, 1, 28, 28), read("labels-idx1", 8).long()


class Recurrent(nn.Module):
    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 50, padding_idx=0)
        self.lstm = nn.LSTM(50, 50, batch_first=True)
        self.output = nn.Linear(50, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        _, (hidden, _) = self.lstm(self.embedding(tokens))
        logits: Tensor = self.output(hidden[-1])
        return logits


class Convolutional(nn.Module):
    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        blocks = [
            (nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2))
            for a, b in ((1, 16), (16, 32))
        ]
        self.layers = nn.Sequential(
            *blocks[0], *blocks[1], nn.Flatten(), nn.Dropout(0.2), nn.Linear(32 * 49, classes)
        )

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.layers(images / 255)
        return logits


class Transformer(nn.Module):
    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 64)
        self.places = nn.Parameter(torch.randn(LENGTH, 64) * 0.1)
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), 2
        )
        self.output = nn.Linear(64, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.encoder(
            self.embedding(tokens) + self.places[: tokens.shape[1]],
            src_key_padding_mask=tokens == 0,
        )
        words = (tokens != 0).unsqueeze(-1)
        logits: Tensor = self.output((x * words).sum(1) / words.sum(1))
        return logits


# A recipe is the module, the batch size, the learning rate and the texts' length.
RECIPES: dict[str, tuple[Callable[[int, int], nn.Module], int, float, int]] = {
    "lstm": (Recurrent, 1024, 0.01, LENGTH),
    "cnn": (Convolutional, 128, 0.001, 0),
    "transformer": (Transformer, 64, 0.002, 24),
}


def train(options: argparse.Namespace) -> dict[str, object]:
    kind, batch, rate, length = RECIPES[options.model]
    x, y = (
        read_texts(options.data, options.text.split(","), options.label, length)
        if length
        else read_images(options.data)
    )
    # NumPy shuffles, so that both sides hold out the same rows.
    order = torch.tensor(np.random.RandomState(0).permutation(len(x))[: options.rows])
    test, training = order[: len(order) // 5], order[len(order) // 5 :]
    torch.manual_seed(options.seed)
    model = kind(int(x.max()) + 1, int(y.max()) + 1).to(options.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=rate)
    loader = DataLoader(TensorDataset(x[training], y[training]), batch, shuffle=True)
    start = time.perf_counter()
    with samebits.torch.Trace(options.trace) if options.trace else nullcontext() as trace:
        for epoch in range(options.epochs):
            for inputs, labels in loader:
                optimizer.zero_grad()
                outputs = model(inputs.to(options.device))
                F.cross_entropy(outputs, labels.to(options.device)).backward()
                optimizer.step()
            if trace:
                trace.step(epoch + 1)
                trace.model(model)
    next(model.parameters()).cpu()  # waits for the device
    seconds = time.perf_counter() - start
    with torch.no_grad():
        scores = [model.eval()(x[rows].to(options.device)) for rows in test.split(1024)]
    return {
        "digest": samebits.torch.digest(model),
        "score": (torch.cat(scores).argmax(1).cpu() == y[test]).float().mean().item(),
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("data", type=Path, help="a CSV file, or the folder of Fashion-MNIST")
    texts = {"text": "text", "label": "label", "trace": "", "device": "cpu"}
    for name, default in {**texts, "epochs": 1, "seed": 60, "rows": 10**9}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--stock", action="store_true")
    options = parser.parse_args()
    if options.stock:
        torch.use_deterministic_algorithms(True)
        # PyTorch adds this property to the module at run time.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    else:
        samebits.torch.enable()
    print(json.dumps(train(options)))


if __name__ == "__main__":
    main()
