"""Runs `spacy train` on spaCy's default config for a component, or for a pipeline of tagger,
parser and entity recogniser, unmodified or on samebits. Prints a JSON object with the last
parameters' digest, the best score and the seconds."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import spacy
from corpora import read_labelled
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc, DocBin

import samebits.spacy


def entities(nlp: Language, path: Path) -> Iterator[Doc]:
    """Reads a word and its tag from each line, with a blank line after each text."""
    text = "\n".join(line.strip() for line in path.read_text(encoding="utf-8").split("\n"))
    for block in text.strip().split("\n\n"):
        words, tags = zip(
            *(line.split("\t")[:2] for line in block.strip().split("\n")), strict=True
        )
        yield Doc(nlp.vocab, words=list(words), ents=[tag.split(",")[0] for tag in tags])


def with_made_up_grammar(doc: Doc) -> Doc:
    """Sets tags and heads by rule, as there is no treebank among the data sets. A short word
    depends on the next, and any other on the long word before it."""
    root = next((token for token in doc if len(token) > 3), doc[-1])
    before = root
    for token in doc:
        token.tag_ = token.shape_[0] + str(min(len(token), 4))
        if token == root:
            token.dep_ = "ROOT"
        elif len(token) <= 3 and token.i + 1 < len(doc):
            token.head, token.dep_ = doc[token.i + 1], "short"
        else:
            token.head, token.dep_, before = before, "long", token
    return doc


def classes(nlp: Language, paths: list[Path], known: list[Path]) -> Iterator[Doc]:
    labels = sorted({label for _, own in read_labelled(known) for label in own})
    for text, own in read_labelled(paths):
        doc = nlp.make_doc(text)
        doc.cats = {label: float(label in own) for label in labels}
        yield doc


def prepare(folder: Path, component: str, train: list[Path], dev: list[Path]) -> None:
    nlp = spacy.blank("en")
    for name, paths in (("train", train), ("dev", dev)):
        docs = classes(nlp, paths, train) if "textcat" in component else entities(nlp, paths[0])
        docs = map(with_made_up_grammar, docs) if component == "pipeline" else docs
        DocBin(docs=docs).to_disk(folder / f"{name}.spacy")
    if component == "pipeline":
        config = init_config(pipeline=["tagger", "parser", "ner"], silent=True)
    else:
        nlp.add_pipe(component)
        config = nlp.config
    config["paths"].update(train=str(folder / "train.spacy"), dev=str(folder / "dev.spacy"))
    config.to_disk(folder / "config.cfg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to spacy train.")
    parser.add_argument("component", choices=["pipeline", "ner", "textcat", "textcat_multilabel"])
    parser.add_argument("--train", type=Path, nargs="+", required=True)
    parser.add_argument("--dev", type=Path, nargs="+", required=True)
    parser.add_argument("--stock", action="store_true")
    parser.add_argument("--emulator", default="", help="a command to put in front of Python")
    options, overrides = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, options.component, options.train, options.dev)
        python = [*shlex.split(options.emulator), sys.executable]
        command = [*python, "-m", "spacy" if options.stock else "samebits.spacy", "train"]
        start = time.perf_counter()
        subprocess.run(
            [*command, f"{name}/config.cfg", "-o", name, *overrides], check=True, stdout=sys.stderr
        )
        seconds = time.perf_counter() - start
        # This process never enables samebits, so unmodified spaCy loads the pipeline and runs it.
        nlp = spacy.load(folder / "model-last")
        nlp("A text to label.")
        scores = spacy.util.load_meta(folder / "model-best" / "meta.json")["performance"]
    score = scores["cats_micro_f" if "textcat" in options.component else "ents_f"]
    print(json.dumps({"digest": samebits.spacy.digest(nlp), "score": score, "seconds": seconds}))


if __name__ == "__main__":
    main()
