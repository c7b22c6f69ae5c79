"""The cases behind tests/data/torch_digests.txt and spacy_digests.txt. See docs/contributing.md.

A case's inputs are seeded by its name. A released case must stay as it is; add another beside it.

The digests count all NaNs as one, and hold for PyTorch 2.11 to 2.16 and Thinc 8.3.14 and 10.0.0.
The tests run every case on PoCL, and on Intel's runtime under the GPU schedule, with tensors on the
cpu and on the device, and with PyTorch 2.11 and 2.16. One run is under a dispatch mode, which must
change nothing.
"""
