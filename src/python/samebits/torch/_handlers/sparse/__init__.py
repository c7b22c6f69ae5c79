"""Handles sparse tensors. Those of integers are left to PyTorch, once their indices are checked."""

from . import arithmetic, layouts, products, segments

__all__ = ["arithmetic", "layouts", "products", "segments"]
