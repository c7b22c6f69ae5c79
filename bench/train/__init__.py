"""The models of `samebits train`, against PyTorch, spaCy and themselves."""
