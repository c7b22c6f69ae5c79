"""Composes from the device's ops those that only move or compare values, or compute with integers.

On the cpu PyTorch's kernels run these, and each handler gives their results. One that returns
LEFT_TO_PYTORCH leaves the call to that kernel, mostly so that it raises its own error.
"""

from . import floats, integers, lists, moves, other_types, search

__all__ = ["floats", "integers", "lists", "moves", "other_types", "search"]
