"""Times whole PyTorch and spaCy programs, on samebits and unmodified, with and without a trace."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import corpora
from timing import ROUNDS, Options, report

HERE = Path(__file__).parent
COMPONENTS = {"ner": "wnut17", "textcat": "banking77", "textcat_multilabel": "nlupp-banking"}
TRACED_MODELS = "DistilBERT step", "ResNet-18 step", "64-wide step"
SCORE_TOLERANCE, WARM_UP_ROUNDS = 0.1, 2
# A training run takes a seed and further arguments, and returns its score and its seconds.
Training = Callable[..., dict[str, float]]


def run(script: str, *arguments: object) -> dict[str, float]:
    command = [sys.executable, str(HERE / script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return dict(json.loads(done.stdout))


def compare_times(options: Options, name: str, baseline: str, train: Training) -> None:
    """Each round has its own seed. The median hides a first round that has to compile kernels."""
    rounds = [(train(seed), train(seed, "--stock")) for seed in range(3)]
    ours, theirs = ([round(r["score"], 3) for r in side] for side in zip(*rounds, strict=True))
    scores = f"{name}: scores {ours}, {baseline} {theirs}"
    if statistics.mean(ours) < statistics.mean(theirs) - SCORE_TOLERANCE:
        sys.exit(scores)
    options.remark(scores)
    report(options, name, baseline, [(a["seconds"], b["seconds"]) for a, b in rounds], "s")


def compare_scores(options: Options, name: str, baseline: str, train: Training) -> None:
    for side, more in (("samebits", []), (baseline, ["--stock"])):
        scores = [train(seed, *more)["score"] for seed in range(10)]
        options.remark(
            f"{name}, {side}: mean {statistics.mean(scores):.3f}, standard deviation "
            f"{statistics.stdev(scores):.3f}, {min(scores):.3f} to {max(scores):.3f}"
        )


def pytorch(model: str, options: Options, name: str, data: Path) -> None:
    arguments = {
        "lstm": [*corpora.reviews(data), "--epochs=5"],
        "cnn": [os.environ["FASHION_MNIST"], "--rows=30000"],
        "transformer": [f"{data}/banking77/train.csv", "--label=category", "--epochs=3"],
    }[model]
    train = partial(run, "torch_models.py", model, *arguments, "--seed")
    compare_times(options, name, "PyTorch", train)


def spacy(
    component: str, compare: Callable[..., None], options: Options, name: str, data: Path
) -> None:
    train, dev = corpora.train_and_test(data, COMPONENTS[component])
    arguments = [component, "--train", *train, "--dev", *dev, "--training.max_steps", 400]
    compare(options, name, "spaCy", partial(run, "spacy_models.py", *arguments, "--system.seed"))


def tracing(model: str, options: Options, name: str, data: Path) -> None:
    def start(*flags: str) -> subprocess.Popen[str]:
        command = [sys.executable, "-m", "samebits", "run", "--seed=0", *flags]
        command += [str(HERE / "timed_steps.py"), model]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def time_step(side: subprocess.Popen[str]) -> float:
        assert side.stdin and side.stdout
        print(file=side.stdin, flush=True)
        return float(side.stdout.readline())

    with tempfile.TemporaryDirectory() as folder, start(f"--trace={folder}/t") as a, start() as b:
        pairs = [(time_step(a), time_step(b)) for _ in range(WARM_UP_ROUNDS + ROUNDS)]
        digests = {side.communicate()[1].splitlines()[-1] for side in (a, b)}
    if len(digests) != 1:
        sys.exit(f"{name}: tracing has changed the run: {digests}")
    report(options, name, "untraced", pairs[WARM_UP_ROUNDS:])


TASKS = {
    **{f"program: PyTorch {m}": partial(pytorch, m) for m in ("lstm", "cnn", "transformer")},
    **{f"program: spaCy {c}": partial(spacy, c, compare_times) for c in COMPONENTS},
    **{f"learning: spaCy {c}": partial(spacy, c, compare_scores) for c in COMPONENTS},
    **{f"program: tracing, {m}": partial(tracing, m) for m in TRACED_MODELS},
}
