"""Compares the LSTM of `samebits train` with PyTorch's, on the same initial weights and batches."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import torch
from corpora import reviews
from safetensors.torch import load_file
from timing import Options, report

from .scaling import measure

ROUNDS = 31


@dataclass
class Answer:
    seconds: float
    loss: float
    accuracy: float
    labels: torch.Tensor
    tokens: torch.Tensor  # [steps, rows]


class Samebits:
    """Talks to a process of bench_trainer."""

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
def start(options: Options, arguments: list[str], trace: bool = False) -> Iterator[Samebits]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(options.build / "bench_trainer"), *arguments, "--out", folder]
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


def time_step(options: Options, name: str, data: Path) -> None:
    pairs = []
    with start(options, reviews(data)) as ours:
        baseline = Classifier(ours)
        for step in range(ROUNDS + 3):
            time.sleep(0.05)  # lets PyTorch's threads stop spinning
            batch = ours.ask("step")
            began = time.perf_counter()
            loss = baseline.step(batch)
            pairs.append((batch.seconds, time.perf_counter() - began))
            # Rounding makes the two runs drift apart later.
            if step < 5 and abs(loss - batch.loss) > 1e-4:
                sys.exit(f"step {step + 1}: PyTorch's loss is {loss}, and ours {batch.loss}")
    report(options, name, "PyTorch", pairs[3:])


def time_trace(options: Options, name: str, data: Path) -> None:
    with (
        start(options, reviews(data), trace=True) as traced,
        start(options, reviews(data)) as plain,
    ):
        pairs = [(traced.ask("step").seconds, plain.ask("step").seconds) for _ in range(3 * ROUNDS)]
    report(options, name, "no trace", pairs[3:])


def compare_learning(options: Options, name: str, data: Path) -> None:
    folder = data / "banking77"
    arguments = [f"{folder}/train.csv", "--label=category", f"--valid={folder}/test.csv"]
    with start(options, arguments) as ours:
        baseline = Classifier(ours)
        for epoch in (10, 20):
            for _ in range(10 * ours.steps_per_epoch):
                baseline.step(ours.ask("step"))
            valid = ours.ask("valid")
            with torch.no_grad():
                theirs = (baseline(valid.tokens).argmax(1) == valid.labels).float().mean().item()
            options.remark(f"banking77, epoch {epoch}: {valid.accuracy:.4f}, PyTorch {theirs:.4f}")


def baseline_peak(options: Options, data: Path) -> float:
    """Returns the peak MB of this process, which holds PyTorch, the model and one batch."""
    with start(options, reviews(data)) as ours:
        baseline = Classifier(ours)
        for _ in range(5):
            baseline.step(ours.ask("step"))
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def compare_memory(options: Options, name: str, data: Path) -> None:
    pairs = []
    for _ in range(3):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            theirs = process.submit(baseline_peak, options, data).result()
        pairs.append((measure(options, [*reviews(data), "--max-steps", "5"])[1], theirs))
    report(options, name, "PyTorch", pairs, "MB")


TASKS = {
    "lstm step": time_step,
    "lstm peak memory": compare_memory,
    "lstm step with a trace": time_trace,
    "learning: lstm on banking77": compare_learning,
}
