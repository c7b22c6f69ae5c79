"""Compares `samebits train --model cnn` with spaCy's own text classifier."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import spacy
from corpora import Labelled, read_labelled, train_and_test
from spacy.training import Example
from thinc.api import fix_random_seed
from timing import Options, report

BATCH, BUCKETS, DROPOUT = 64, 16384, 0.1


class Spacy:
    """Trains the default architecture with the default optimiser, on tokenised texts."""

    def __init__(self, rows: Labelled, pipe: str = "textcat", buckets: int | None = None) -> None:
        fix_random_seed(0)
        self.nlp, self.multi_label = spacy.blank("en"), pipe != "textcat"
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
        for i in range(0, len(self.examples), BATCH):
            self.nlp.update(self.examples[i : i + BATCH], drop=DROPOUT, sgd=self.optimizer)

    def score(self, rows: Labelled) -> float:
        """Returns the micro F1, which for one label is the accuracy."""
        right = named = 0
        for doc, (_, own) in zip(self.nlp.pipe(text for text, _ in rows), rows, strict=True):
            best = max(doc.cats, key=doc.cats.__getitem__)
            chosen = {c for c, p in doc.cats.items() if p > 0.5} if self.multi_label else {best}
            right, named = right + 2 * len(chosen & set(own)), named + len(chosen) + len(own)
        return right / named


def train_ours(options: Options, *arguments: str, **files: Labelled) -> tuple[str, float]:
    """Returns the log and the seconds of a whole run, with its start and its reading of files."""
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in files.items():
            lines = [json.dumps({"text": text, "label": labels}) for text, labels in rows]
            Path(folder, name).write_text("\n".join(lines))
        command = [f"{options.build}/samebits", "train", f"{folder}/train", "--model=cnn"]
        command += [f"--valid={folder}/test" if "test" in files else "--valid-fraction=0"]
        start = time.perf_counter()
        done = subprocess.run([*command, *arguments], check=True, capture_output=True, text=True)
        return done.stdout, time.perf_counter() - start


def time_epochs(options: Options, name: str, data: Path) -> None:
    rows, pairs = read_labelled(train_and_test(data, "banking77")[0]), []
    baseline = Spacy(rows, buckets=BUCKETS)
    for _ in range(6):
        log, seconds = train_ours(options, "--epochs=1", train=rows)
        start = time.perf_counter()
        baseline.train_epoch()
        pairs.append((seconds, time.perf_counter() - start))
    if float(log.split("accuracy")[1].split()[0]) < 0.3 or baseline.score(rows[::10]) < 0.3:
        sys.exit(f"{name}: one side did not learn")
    report(options, name, "spaCy", pairs[1:], "s")


def compare_learning(options: Options, name: str, data: Path) -> None:
    multi_label = "nlupp" in name
    train, test = map(read_labelled, train_and_test(data, name.split()[-1]))
    epochs, flags = (30, ["--multi-label"]) if multi_label else (10, [])
    baseline = Spacy(train, "textcat_multilabel" if multi_label else "textcat")
    for _ in range(epochs):
        baseline.train_epoch()
    log, _ = train_ours(options, f"--epochs={epochs}", *flags, train=train, test=test)
    options.remark(f"{name}: {log.splitlines()[-2].split()[-1]}, spaCy {baseline.score(test):.4f}")


TASKS = {
    "cnn epoch on banking77": time_epochs,
    "learning: cnn on banking77": compare_learning,
    "learning: cnn on nlupp-banking": compare_learning,
}
