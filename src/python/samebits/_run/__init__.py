"""Implements `samebits run` and its traces. docs/architecture.md describes the parts."""
