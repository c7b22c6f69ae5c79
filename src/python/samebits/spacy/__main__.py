"""Runs spaCy's command line on samebits, with one more command: `digest PIPELINE`."""

import sys

import spacy
from spacy.cli import setup_cli

from ..errors import Error
from . import digest, enable


def main() -> None:
    if len(sys.argv) == 3 and sys.argv[1] == "digest":
        print(digest(spacy.load(sys.argv[2])))
        return
    try:
        enable()
        setup_cli()
    except Error as error:
        sys.exit(f"samebits: {error}")


main()
