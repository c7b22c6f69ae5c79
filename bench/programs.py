"""Whole PyTorch and spaCy programs, on samebits and stock in turn. Each round has its own seed."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import trace_cost
from timing import Options, report

COMPONENTS = ("ner", "textcat", "textcat_multilabel")
SEEDS = (0, 1, 2)
MANY_SEEDS = range(10)
SCORE_TOLERANCE = 0.1


def run(script: str, *arguments: object) -> Any:
    command = [sys.executable, str(Path(__file__).parent / script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def compare(options: Options, name: str, peer: str, train: Callable[..., Any]) -> None:
    """`train` takes the seed, and further arguments. The median hides a first round that has to
    compile kernels."""
    rounds = [(train(seed), train(seed, "--stock")) for seed in SEEDS]
    ours, theirs = ([round(r["score"], 3) for r in side] for side in zip(*rounds, strict=True))
    scores = f"{name}: scores {ours}, stock {theirs}"
    if statistics.mean(ours) < statistics.mean(theirs) - SCORE_TOLERANCE:
        sys.exit(scores)
    print(scores, file=sys.stderr if options.as_json else sys.stdout)
    report(options, name, peer, [(a["seconds"], b["seconds"]) for a, b in rounds], "s")


def compare_scores(options: Options, name: str, peer: str, train: Callable[..., Any]) -> None:
    for side, more in (("samebits", []), (peer, ["--stock"])):
        scores = [train(seed, *more)["score"] for seed in MANY_SEEDS]
        spread = f"deviation {statistics.stdev(scores):.3f}, {min(scores):.3f} to {max(scores):.3f}"
        print(f"{name}, {side}: mean {statistics.mean(scores):.3f}, {spread}")


def pytorch(model: str, options: Options, name: str, data: Path) -> None:
    reviews = data / "clothing-reviews" / "reviews.csv"
    arguments = {
        "lstm": [reviews, "--text", "Title,Review Text", "--label", "Rating", "--epochs", 5],
        "cnn": [os.environ["FASHION_MNIST"], "--rows", 30000],
        "transformer": [data / "banking77" / "train.csv", "--label", "category", "--epochs", 3],
    }[model]
    compare(options, name, "PyTorch", partial(run, "torch_models.py", model, *arguments, "--seed"))


def spacy(
    component: str, measure: Callable[..., None], options: Options, name: str, data: Path
) -> None:
    folds = [data / "nlupp-banking" / f"fold{i}.json" for i in range(20)]
    train, dev = {
        "ner": ([data / "wnut17/wnut17train.conll"], [data / "wnut17/emerging.dev.conll"]),
        "textcat": ([data / "banking77/train.csv"], [data / "banking77/test.csv"]),
        "textcat_multilabel": (folds[2:], folds[:2]),
    }[component]
    arguments = [component, "--train", *train, "--dev", *dev, "--training.max_steps", 400]
    measure(options, name, "spaCy", partial(run, "spacy_models.py", *arguments, "--system.seed"))


TASKS = {
    **{f"program: PyTorch {m}": partial(pytorch, m) for m in ("lstm", "cnn", "transformer")},
    **{f"program: spaCy {c}": partial(spacy, c, compare) for c in COMPONENTS},
    **{f"learning: spaCy {c}": partial(spacy, c, compare_scores) for c in COMPONENTS},
    **{f"program: tracing, {m}": partial(trace_cost.compare, m) for m in trace_cost.MODELS},
}
