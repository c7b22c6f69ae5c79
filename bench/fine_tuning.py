"""What the two scripts that fine-tune models from Hugging Face share."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path

import corpora
import transformers

Table = list[tuple[str, str]]


def add_options(parser: argparse.ArgumentParser, **defaults: object) -> None:
    parser.add_argument("data", type=Path, help="a CSV file with the column text")
    for name, default in {"label": "label", "seed": 60, **defaults}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)


def word_tokenizer(texts: Iterable[str]) -> transformers.BertTokenizer:
    """Its vocabulary is the texts' own words, so that a tiny model needs no download."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set(" ".join(texts).lower().split()))]
    return transformers.BertTokenizer({word: i for i, word in enumerate(words)})


def print_result(
    work: Callable[[Table, argparse.Namespace], object], options: argparse.Namespace
) -> None:
    """Runs the work on the texts and labels. Only its result goes to standard output, as JSON."""
    table = [(row["text"], row[options.label]) for row in corpora.read_csv(options.data)]
    with redirect_stdout(sys.stderr):
        result = work(table, options)
    print(json.dumps(result))
