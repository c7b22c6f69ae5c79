"""What the two scripts that fine-tune models from Hugging Face share."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path

import corpora
from transformers import BertTokenizer, TrainingArguments

Table = list[tuple[str, str]]


def add_options(parser: ArgumentParser, **defaults: object) -> None:
    parser.add_argument("data", type=Path, help="a CSV file with the column text")
    for name, default in {"label": "label", "seed": 60, **defaults}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)


def word_tokenizer(texts: Iterable[str]) -> BertTokenizer:
    """Its vocabulary is the texts' own words, so that a tiny model needs no download."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set(" ".join(texts).lower().split()))]
    return BertTokenizer({word: i for i, word in enumerate(words)})


def training_arguments(folder: str, options: Namespace, batch: int) -> TrainingArguments:
    return TrainingArguments(
        folder,
        max_steps=options.steps,
        learning_rate=options.rate,
        per_device_train_batch_size=batch,
        seed=options.seed,
        disable_tqdm=True,
    )


def print_result(work: Callable[[Table, Namespace], object], options: Namespace) -> None:
    """Runs the work on the texts and labels. Only its result goes to standard output, as JSON."""
    table = [(row["text"], row[options.label]) for row in corpora.read_csv(options.data)]
    with redirect_stdout(sys.stderr):
        result = work(table, options)
    print(json.dumps(result))
