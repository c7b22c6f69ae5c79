"""The cases behind tests/data/torch_digests.txt and spacy_digests.txt. See docs/promises.md.

A case's inputs are seeded by its name. A released case must stay as it is; add another beside it.
"""
