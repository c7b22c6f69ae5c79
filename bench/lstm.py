"""The LSTM of `samebits train` against PyTorch: the same initial weights, the same batches."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

ROUNDS = 31


@dataclass
class Answer:
    seconds: float
    loss: float
    accuracy: float
    labels: torch.Tensor
    tokens: torch.Tensor  # [steps, rows]


class Samebits:
    """A bench_trainer process."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        assert process.stdin and process.stdout
        self.requests, self.answers = process.stdin, process.stdout
        greeting = self.answers.readline().split()
        if not greeting:
            sys.exit("bench_trainer did not start")
        self.steps_per_epoch, self.threads = map(int, greeting)
        self.weights = load_file(folder / "model.safetensors")

    def ask(self, request: str) -> Answer:
        print(request, file=self.requests, flush=True)
        seconds, loss, accuracy = map(float, self.answers.readline().split())
        labels, tokens = (
            torch.tensor([int(word) for word in self.answers.readline().split()]) for _ in range(2)
        )
        return Answer(seconds, loss, accuracy, labels, tokens.view(-1, len(labels)))


@contextmanager
def start(program: Path, arguments: list[str], trace: bool = False) -> Iterator[Samebits]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), *arguments, "--out", folder]
        command += ["--trace", f"{folder}/trace"] if trace else []
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
            yield Samebits(process, Path(folder))


class Classifier(torch.nn.Module):
    def __init__(self, ours: Samebits) -> None:
        super().__init__()
        torch.set_num_threads(ours.threads)
        words, width = ours.weights["embedding.weight"].shape
        classes, units = ours.weights["output.weight"].shape
        self.embedding = torch.nn.Embedding(words, width, padding_idx=0)
        self.lstm = torch.nn.LSTM(width, units)
        self.output = torch.nn.Linear(units, classes)
        self.load_state_dict(ours.weights)
        self.optimizer = torch.optim.Adam(self.parameters(), lr=0.01, fused=True)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        _, (hidden, _) = self.lstm(self.embedding(tokens))
        logits: torch.Tensor = self.output(hidden[0])
        return logits

    def step(self, batch: Answer) -> float:
        self.optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(self(batch.tokens), batch.labels)
        torch.autograd.backward(loss)
        self.optimizer.step()
        return float(loss.item())


def report(name: str, peer: str, pairs: list[tuple[float, float]], as_json: bool) -> None:
    low, ratio, high = statistics.quantiles([theirs / ours for ours, theirs in pairs], n=4)
    ours, theirs = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    if as_json:
        spread = [round(low, 3), round(high, 3)]
        print(json.dumps({"name": name, "peer": peer, "ratio": round(ratio, 3), "spread": spread}))
    else:
        times = f"{ours:.0f} against {theirs:.0f} ms"
        print(f"{name:26} {peer:16} {ratio:6.2f}x ({low:.2f} to {high:.2f})  {times}")


def reviews(data: Path) -> list[str]:
    path = data / "clothing-reviews" / "reviews.csv"
    return [str(path), "--text", "Title,Review Text", "--label", "Rating"]


def time_step(program: Path, data: Path, as_json: bool) -> None:
    pairs = []
    with start(program, reviews(data)) as ours:
        peer = Classifier(ours)
        for step in range(ROUNDS + 3):
            time.sleep(0.05)  # lets PyTorch's threads stop spinning
            batch = ours.ask("step")
            began = time.perf_counter()
            loss = peer.step(batch)
            pairs.append((batch.seconds, time.perf_counter() - began))
            # Rounding makes the two runs drift apart later.
            if step < 5 and abs(loss - batch.loss) > 1e-4:
                sys.exit(f"step {step + 1}: PyTorch's loss is {loss}, and ours {batch.loss}")
    report("lstm step", f"PyTorch {torch.__version__.split('+')[0]}", pairs[3:], as_json)


def time_trace(program: Path, data: Path, as_json: bool) -> None:
    with (
        start(program, reviews(data), trace=True) as traced,
        start(program, reviews(data)) as plain,
    ):
        pairs = [(traced.ask("step").seconds, plain.ask("step").seconds) for _ in range(3 * ROUNDS)]
    report("lstm step with a trace", "no trace", pairs[3:], as_json)


def compare_learning(program: Path, data: Path, as_json: bool) -> None:
    folder = data / "banking77"
    arguments = [
        str(folder / "train.csv"),
        "--label",
        "category",
        "--valid",
        str(folder / "test.csv"),
    ]
    with start(program, arguments) as ours:
        peer = Classifier(ours)
        for epoch in (10, 20):
            for _ in range(10 * ours.steps_per_epoch):
                peer.step(ours.ask("step"))
            valid = ours.ask("valid")
            with torch.no_grad():
                theirs = (peer(valid.tokens).argmax(1) == valid.labels).float().mean().item()
            line = f"banking77, epoch {epoch}: {valid.accuracy:.4f}, PyTorch {theirs:.4f}"
            print(line, file=sys.stderr if as_json else sys.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="bench_trainer")
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_intermixed_args()
    tasks: dict[str, Callable[[Path, Path, bool], None]] = {
        "lstm step": time_step,
        "lstm step with a trace": time_trace,
        "banking77": compare_learning,
    }
    for name, task in tasks.items():
        if options.filter not in name:
            continue
        if not os.environ.get("SAMEBITS_DATA"):
            sys.exit(f"{name}: set SAMEBITS_DATA to the folder of data sets (docs/speed.md)")
        task(options.program, Path(os.environ["SAMEBITS_DATA"]), options.json)


if __name__ == "__main__":
    main()
