"""Reads the data sets of docs/reference/speed.md, in the folder that SAMEBITS_DATA names."""

import csv
import json
from pathlib import Path

Labelled = list[tuple[str, list[str]]]


def read_csv(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_labelled(paths: list[Path]) -> Labelled:
    """Reads texts and their labels, from CSV files with those two columns or from NLU++'s JSON."""
    if paths[0].suffix == ".json":
        rows = [row for path in paths for row in json.loads(path.read_bytes())]
        return [(row["text"], row.get("intents", [])) for row in rows]
    return [(text, [label]) for p in paths for text, label in map(dict.values, read_csv(p))]


def train_and_test(data: Path, name: str) -> tuple[list[Path], list[Path]]:
    folds = [data / f"nlupp-banking/fold{i}.json" for i in range(20)]
    return {
        "banking77": ([data / "banking77/train.csv"], [data / "banking77/test.csv"]),
        "nlupp-banking": (folds[2:], folds[:2]),
        "wnut17": ([data / "wnut17/wnut17train.conll"], [data / "wnut17/emerging.dev.conll"]),
    }[name]


def reviews(data: Path) -> list[str]:
    """Returns the arguments with which `samebits train` and torch_models.py read the reviews."""
    return [f"{data}/clothing-reviews/reviews.csv", "--text=Title,Review Text", "--label=Rating"]
