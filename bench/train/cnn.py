"""`samebits train --model cnn` against spaCy's own text classifier."""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import spacy
from spacy.training import Example
from thinc.api import fix_random_seed
from timing import Options, report

Rows = list[tuple[str, list[str]]]
BATCH, BUCKETS, DROPOUT = 64, 16384, 0.1


def banking(data: Path, part: str) -> Rows:
    with open(data / "banking77" / f"{part}.csv", newline="", encoding="utf-8") as file:
        return [(row["text"], [row["category"]]) for row in csv.DictReader(file)]


def nlupp(data: Path, folds: range) -> Rows:
    files = [data / "nlupp-banking" / f"fold{fold}.json" for fold in folds]
    return [(r["text"], r.get("intents", [])) for f in files for r in json.loads(f.read_bytes())]


class Spacy:
    """The default architecture and optimiser, on texts that are already tokenised."""

    def __init__(
        self, rows: Rows, pipe: str = "textcat", buckets: int | None = None, seed: int = 0
    ) -> None:
        fix_random_seed(seed)
        self.nlp, self.several = spacy.blank("en"), pipe != "textcat"
        config = {"model": {"linear_model": {"length": buckets}}} if buckets else {}
        self.nlp.add_pipe(pipe, config=config)
        labels = sorted({label for _, own in rows for label in own})
        self.examples = [
            Example.from_dict(self.nlp.make_doc(text), {"cats": {c: c in own for c in labels}})
            for text, own in rows
        ]
        self.optimizer = self.nlp.initialize(lambda: self.examples)

    def train_epoch(self) -> None:
        random.shuffle(self.examples)
        for batch in spacy.util.minibatch(self.examples, BATCH):
            self.nlp.update(batch, drop=DROPOUT, sgd=self.optimizer)

    def score(self, rows: Rows) -> float:
        """Micro F1, which for one label is the accuracy."""
        right = named = 0
        for doc, (_, own) in zip(self.nlp.pipe(text for text, _ in rows), rows, strict=True):
            cats: dict[str, Any] = doc.cats
            chosen = (
                {c for c in cats if cats[c] > 0.5}
                if self.several
                else {max(cats, key=cats.__getitem__)}
            )
            right, named = right + 2 * len(chosen & set(own)), named + len(chosen) + len(own)
        return right / named


def command(options: Options, folder: str, *arguments: str, **files: Rows) -> list[str]:
    for name, rows in files.items():
        lines = [json.dumps({"text": text, "label": labels}) for text, labels in rows]
        Path(folder, name).write_text("\n".join(lines))
    valid = ["--valid", f"{folder}/test"] if "test" in files else ["--valid-fraction", "0"]
    return [
        str(options.build / "samebits"),
        "train",
        f"{folder}/train",
        "--model",
        "cnn",
        *valid,
        *arguments,
    ]


def time_epochs(options: Options, name: str, data: Path) -> None:
    """Ours is a whole run of one epoch, with its start and its reading of the file."""
    rows, pairs = banking(data, "train"), []
    peer = Spacy(rows, buckets=BUCKETS)
    with tempfile.TemporaryDirectory() as folder:
        ours = command(options, folder, "--epochs", "1", train=rows)
        for _ in range(6):
            start = time.perf_counter()
            log = subprocess.run(ours, check=True, capture_output=True, text=True).stdout
            middle = time.perf_counter()
            peer.train_epoch()
            pairs.append((middle - start, time.perf_counter() - middle))
    if float(log.split("accuracy")[1].split()[0]) < 0.3 or peer.score(rows[::10]) < 0.3:
        sys.exit(f"{name}: one side did not learn")
    report(options, name, "spaCy", pairs[1:], "s")


def compare_learning(options: Options, name: str, data: Path) -> None:
    several = "nlupp" in name
    train, test = (
        (nlupp(data, range(2, 20)), nlupp(data, range(2)))
        if several
        else (banking(data, "train"), banking(data, "test"))
    )
    epochs, flags = (30, ["--multi-label"]) if several else (10, [])
    peer = Spacy(train, "textcat_multilabel" if several else "textcat")
    for _ in range(epochs):
        peer.train_epoch()
    with tempfile.TemporaryDirectory() as folder:
        ours = command(options, folder, "--epochs", str(epochs), *flags, train=train, test=test)
        log = subprocess.run(ours, check=True, capture_output=True, text=True).stdout
    line = f"{name}: {log.splitlines()[-2].split()[-1]}, spaCy {peer.score(test):.4f}"
    print(line, file=sys.stderr if options.as_json else sys.stdout)


TASKS = {
    "cnn epoch on banking77": time_epochs,
    "learning: cnn on banking77": compare_learning,
    "learning: cnn on nlupp-banking": compare_learning,
}
