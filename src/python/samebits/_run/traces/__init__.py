"""Reads, writes and compares the traces of `samebits run`."""
