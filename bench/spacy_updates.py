"""Counts what one update of a spaCy pipeline asks of a GPU's driver, or times it.

The batch has 50 made-up texts and about 1,000 words. Counting needs the emulated GPU of
idle_gpu.py: run `scripts/bench "counts: spaCy"`.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable

import idle_gpu
import spacy
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy_models import with_made_up_grammar

import samebits.spacy

TEXTS, WARM_UP_UPDATES = 50, 3
LABELS = "person", "place"
WORDS = [letter * length for letter in "abcdefghij" for length in range(1, 8)]
# The components of a pipeline that has several listen to one tok2vec.
PIPELINES = {
    **{name: [name] for name in samebits.spacy.COMPONENTS if name != "tok2vec"},
    "tagger+ner": ["tagger", "ner"],
    "tagger+parser+ner": ["tagger", "parser", "ner"],
}


def example(nlp: Language, choices: random.Random) -> Example:
    words = choices.choices(WORDS, k=choices.randint(8, 32))
    doc = Doc(nlp.vocab, words=words, lemmas=[w[:3] for w in words], pos=["X"] * len(words))
    with_made_up_grammar(doc)
    label, start = choices.choice(LABELS), choices.randrange(len(words) - 3)
    doc.ents = doc.spans["sc"] = [Span(doc, start, start + choices.randint(1, 3), label)]
    doc.cats = {name: float(name == label) for name in LABELS}
    return Example(Doc(nlp.vocab, words=words), doc)


def update_of(components: list[str]) -> Callable[[], object]:
    spacy.util.fix_random_seed(0)
    if len(components) > 1:
        config = init_config(pipeline=components, silent=True)
        nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    else:
        nlp = spacy.blank("en")
        nlp.add_pipe(components[0])
    choices = random.Random(0)
    examples = [example(nlp, choices) for _ in range(TEXTS)]
    optimizer = nlp.initialize(lambda: examples)
    return lambda: nlp.update(examples, sgd=optimizer, drop=0.1)


def counts_of(update: Callable[[], object]) -> dict[str, float]:
    with idle_gpu.logged() as log:
        update()
    if not log.requests:
        raise SystemExit("the device is not the emulated GPU")
    megabytes = round(log.bytes_of("upload", "download") / 1e6, 2)
    return {"launches": log.count("launch"), "waits": log.count("wait"), "megabytes": megabytes}


def milliseconds(update: Callable[[], object], rounds: int) -> float:
    def timed() -> float:
        start = time.perf_counter()
        update()
        return 1e3 * (time.perf_counter() - start)

    return round(statistics.median(timed() for _ in range(rounds)), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", help=f"some of {', '.join(PIPELINES)}")
    parser.add_argument("--time", type=int, metavar="ROUNDS", help="times updates, on any device")
    options = parser.parse_args()
    if unknown := set(options.pipelines) - set(PIPELINES):
        parser.error(f"there is no pipeline {min(unknown)}")
    samebits.spacy.enable()
    for name in options.pipelines or PIPELINES:
        update = update_of(PIPELINES[name])
        for _ in range(WARM_UP_UPDATES):
            update()
        figures = {"ms": milliseconds(update, options.time)} if options.time else counts_of(update)
        print(json.dumps({"pipeline": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
